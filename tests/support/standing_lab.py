"""A lab that stays up, so that tests can use its servers and converge it again."""

import json
import re
import sys

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from tests.support import ROOT

_SMALL = {
    "instance_seed": "{{ server_flavour }}",
    "instance_settings": {"innodb_buffer_pool_size": "16M", "innodb_log_file_size": "8M"},
}


class StandingLab:
    def __init__(self, labkit):
        self._labkit = labkit
        self.directory = labkit.labs / "lab"
        self.output = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        directory.remove_lab(self.directory)

    def converge(self, instances, *arguments, **environment):
        """Run lab.yml, which requires every proof to pass. Return each host's count of changed tasks."""
        inventory = self._labkit.directory / "inventory.json"
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        groups = {"machines": {"hosts": {"localhost": {}}}, "instances": {"hosts": instances, "vars": _SMALL}}
        inventory.write_text(json.dumps({**groups, "all": {"vars": local}}))
        argv = ["ansible-playbook", "playbooks/lab.yml", "-i", inventory, *arguments]
        process = self._labkit.run_command(*argv, cwd=ROOT, **environment)
        self.output = process.stdout + process.stderr
        assert process.returncode == 0, self.output[-6000:]
        return {
            host: int(count) for host, count in re.findall(r"^(\S+) +: ok=\d+ +changed=(\d+)", process.stdout, re.M)
        }

    def __getitem__(self, instance):
        return Server.load_from_directory(self.directory / instance)

    def prove(self, module, instance, **arguments):
        proof = Proof()
        module.probe_server(proof, self[instance], arguments)
        return proof.build_outcome()
