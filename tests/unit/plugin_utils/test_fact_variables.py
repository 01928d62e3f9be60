"""Facts are readable as variables, with no deprecation warning, whatever the value of INJECT_FACTS_AS_VARS."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT

EXTERNAL_PROOF_MODULE = """
from ansible.module_utils.basic import AnsibleModule

AnsibleModule({}).exit_json(ansible_facts={"first_proof": "from module", "second_proof": "from module"})
"""


def test_runtime_yml_routes_every_module_that_returns_facts_to_run_module():
    routing = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    returns_facts = re.compile(r'"ansible_facts"|\brun_(host_)?proof\(')
    names = [path.stem for path in (ROOT / "plugins/modules").glob("*.py") if returns_facts.search(path.read_text())]
    assert routing == {name: {"action_plugin": "labkit.lab.run_module"} for name in (*routing, *names)}


# Ansible warns only while the setting is at its default.
@pytest.mark.parametrize("environment", [{}, {"ANSIBLE_INJECT_FACT_VARS": "false"}], ids=["default", "disabled"])
def test_play_reads_facts_and_external_proofs_without_a_deprecation_warning(tmp_path, environment):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/external_proof.py").write_text(EXTERNAL_PROOF_MODULE)
    conditions = [
        "labkit_host.kernel == ansible_facts.labkit_host.kernel",
        "lookup('labkit.lab.control_proofs', 'first', 'second') == {'first': 'from module', 'second': 'overridden'}",
    ]
    tasks = [
        {"labkit.lab.lab_directory": {"path": str(tmp_path / "labs/lab")}},
        {"external_proof": {}},
        {"set_fact": {"second_proof": "overridden"}},
        {"assert": {"that": conditions}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    inherited = {name: value for name, value in os.environ.items() if name != "ANSIBLE_INJECT_FACT_VARS"}
    result = subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", tmp_path / "play.yml"],
        env=inherited | environment | {"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[DEPRECATION WARNING]" not in result.stderr
