import itertools
import json
import os
import subprocess
from dataclasses import dataclass

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.system.processes import (
    OWNER_VARIABLE,
    list_owned_pids,
    stop_processes,
)
from tests.hosts.database import DatabaseHost
from tests.hosts.fleet import SYSTEMS, Fleet
from tests.hosts.replication import ReplicatedServers
from tests.support import ROOT


@dataclass
class PlayResult:
    """The exit status of ansible-playbook, and its output with whitespace collapsed."""

    exit_status: int
    output: str

    @property
    def changed(self):
        return "changed=0" not in self.output


class ManagedHost:
    """Applies roles to the `hosts` of `fleet`, from a playbook written to `directory` as a user would write it."""

    def __init__(self, fleet, directory, hosts="db1"):
        self.fleet, self.directory, self.hosts = fleet, directory, hosts
        self.database = DatabaseHost(fleet, "db1")

    def start_role(self, role, *options, play_keywords=(), **variables):
        """Start a play with `role`, or with each role of that list."""
        roles = (
            [{"role": f"labkit.lab.{name}"} for name in role]
            if isinstance(role, list)
            else [{"role": f"labkit.lab.{role}", **variables}]
        )
        play = {"hosts": self.hosts, "become": True, "gather_facts": False, "roles": roles, **dict(play_keywords)}
        playbook = self.directory / "site.yml"
        playbook.write_text(json.dumps([play | {"vars": variables if isinstance(role, list) else {}}]))
        return subprocess.Popen(
            ["ansible-playbook", "-i", self.fleet.inventory, playbook, *options],
            env=os.environ | {"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), OWNER_VARIABLE: str(self.directory)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def kill_play_at_task(self, task_number, role, **variables):
        """Kill a play of `role`, with Ansible's workers and SSH, when task `task_number` (from 1) starts.

        Return that task's heading, or None if the play has fewer tasks.
        """
        with self.start_role(role, **variables) as process:
            tasks = (line for line in process.stdout if line.startswith("TASK ["))
            task = next(itertools.islice(tasks, task_number - 1, None), None)
            while pids := list_owned_pids(self.directory):
                stop_processes(pids)
        assert task or process.returncode == 0
        return task

    def try_role(self, role, *options, **variables):
        """Run a play with `role`, ansible-playbook's `options` and the role's `variables`. The play may fail."""
        process = self.start_role(role, *options, **variables)
        output = " ".join(process.communicate(timeout=900)[0].split())
        return PlayResult(process.returncode, output)

    def apply_role(self, role, *options, **variables):
        """Like `try_role`, but assert that the play succeeds."""
        play = self.try_role(role, *options, **variables)
        assert play.exit_status == 0, play.output
        return play


@pytest.fixture(scope="module")
def managed_host(request, tmp_path_factory):
    """One host, shared by a module's tests, which run in order. Fixtures set up each state that a test needs."""
    fleet = Fleet(f"managed-{os.getpid()}")
    request.addfinalizer(fleet.down)
    fleet.up(SYSTEMS[-1:])
    managed_host = ManagedHost(fleet, tmp_path_factory.mktemp("controller"))
    if not managed_host.database.host.exists("mariadb"):
        managed_host.apply_role("server")
    managed_host.database.run_sql((ROOT / "tests/hosts/shop.sql").read_text().partition("\n")[2])
    return managed_host


def start_replicated_servers(request, flavour, systems=SYSTEMS[-1:] * 2):
    """Start a primary and a replica, or one server for each of `systems`, until the fixture of `request` ends."""
    fleet = Fleet(f"replicated-{os.getpid()}")
    request.addfinalizer(fleet.down)
    fleet.up(systems, bare=flavour == "mysql")
    return ReplicatedServers(fleet, flavour)
