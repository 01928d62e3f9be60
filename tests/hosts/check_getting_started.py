"""The last step of docs/getting-started.md. tests/packaging/test_getting_started.py runs the steps before it."""

import json

from tests.support import ROOT
from tests.support.manual import read_code_blocks


def test_guide_playbook_requires_tls_and_audit_passes(managed_host, labkit):
    _, playbook = read_code_blocks("getting-started.md")[-1]
    (labkit.directory / "site.yml").write_text(playbook)
    inventory = managed_host.fleet.inventory

    def run_playbook(*options):
        result = labkit.run_command(
            "ansible-playbook", "-i", inventory, labkit.directory / "site.yml", *options, cwd=ROOT
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def get_audit_status():
        findings = json.loads(labkit("audit", "-i", inventory, "--format", "json").stdout)["findings"]
        return next(finding["status"] for finding in findings if finding["id"] == "tls.required")

    assert '+require_secure_transport = "ON"' in run_playbook("--check", "--diff")
    assert (managed_host.database.try_login("--skip-ssl").succeeded, get_audit_status()) == (True, "fail")
    run_playbook()
    assert (managed_host.database.try_login("--skip-ssl").succeeded, get_audit_status()) == (False, "pass")
