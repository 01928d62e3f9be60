"""`ansible-playbook playbooks/lab.yml`, as the README gives it."""

import re
import shlex

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from tests.support import ROOT


def test_the_lab_comes_up_twice_alike_and_goes_down_as_it_says(labkit):
    def run_lab_playbook():
        process = labkit.run_command("ansible-playbook", "playbooks/lab.yml", cwd=ROOT)
        assert process.returncode == 0, process.stdout[-3000:]
        return process.stdout

    def parse_printed_commands(key, output):
        return [
            shlex.split(matches)
            for matches in re.findall(rf'"?{key}"?: "?(.*(?:\n {{12,}}.*)*?)"?,?\n(?! {{12}})', output)
        ]

    try:
        first = run_lab_playbook()
        ciphers = [
            labkit.run_command(*connect, "-Nse", "SHOW SESSION STATUS LIKE 'Ssl_version'").stdout.split()
            for connect in parse_printed_commands("connect", first)
        ]
        assert sorted(ciphers) == [["Ssl_version"]] * 2 + [["Ssl_version", "TLSv1.3"]] * 2
        assert set(re.findall(r"changed=(\d+)", run_lab_playbook())) == {"0"}
        assert labkit.run_command(*parse_printed_commands("take down", first)[0], cwd=ROOT).returncode == 0
        assert labkit.list_orphans() == []
    finally:
        directory.remove_lab(labkit.labs / "lab")
