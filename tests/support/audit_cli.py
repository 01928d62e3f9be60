"""Running `labkit audit` in this process."""

import json

from click.testing import CliRunner

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.audit.context import AuditContext
from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import RULES
from labkit.commands import main

HOSTILE_NAME = "<b>|{{ 7*7 }}\x1b[2J"


def run_audit(*arguments, status=None, **invoke):
    result = CliRunner().invoke(main, ["audit", *map(str, arguments)], catch_exceptions=False, **invoke)
    assert result.exit_code == status or (status is None and result.exit_code in (0, 1)), result.output
    return result


def get_findings(server, *arguments):
    output = run_audit("--defaults-file", server.admin_file, "--format", "json", *arguments).stdout
    return {finding["id"]: finding for finding in json.loads(output)["findings"]}


def select_by_status(findings_by_id, status):
    return {name for name, finding in findings_by_id.items() if finding["status"] == status}


def evaluate_rule(server, rule, **context_options):
    login = ClientLogin.from_options({}, server.admin_file)
    with login.connect() as session:
        return RULES[rule].evaluate(AuditContext(login, session, **context_options))
