"""A module runs inside Ansible's worker only where that is equivalent, and gives the same results there."""

import json
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize(
    ("keywords", "is_in_process"),
    [({}, True), ({"environment": {"NAME": "value"}}, False), ({"delegate_to": "localhost"}, False)],
    ids=["plain", "environment", "delegated"],
)
def test_module_handles_check_mode_changes_and_failures_in_either_process(labkit, tmp_path, keywords, is_in_process):
    path = tmp_path / "options.cnf"
    write = {"labkit.lab.server_options": {"files": {str(path): "[mysqld]\n"}}, **keywords}
    tasks = [
        {**write, "check_mode": True, "register": "checked"},
        {**write, "register": "first"},
        {**write, "register": "second"},
        {"labkit.lab.lab_directory": {"path": str(tmp_path)}, **keywords, "register": "refused", "ignore_errors": True},
        {
            "assert": {
                "that": ["checked.changed and first.changed and not second.changed", "'holds files' in refused.msg"]
            }
        },
    ]
    variables = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    result = labkit.run_command(sys.executable, "-m", "ansible", "playbook", "-vvv", tmp_path / "play.yml", cwd=ROOT)
    assert result.returncode == 0, result.stdout + result.stderr
    assert path.read_text() == "[mysqld]\n"
    assert ("Using module file" not in result.stdout) == is_in_process
