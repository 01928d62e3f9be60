import re
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import RULES
from tests.support import ROOT


def test_audit_docs_list_every_rule_with_its_severity():
    listed = dict(re.findall(r"^\| `([a-z-]+\.[a-z-]+)` \| (\w+) \|", Path(ROOT, "docs/audit.md").read_text(), re.M))
    assert listed == {name: rule.severity for name, rule in RULES.items()} | {"version.vulnerabilities": "high"}
