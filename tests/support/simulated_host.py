"""A fake of Ansible and its hosts: it sends the playbooks' messages, based on the inventory that labkit wrote."""

import json
import os
import signal
import tempfile
from contextlib import contextmanager
from multiprocessing.connection import Client
from pathlib import Path

import yaml

from labkit.executor import playbook
from labkit.matrix.loader import read_matrix
from labkit.orchestration import run
from labkit.orchestration.input_files import InputFiles
from labkit.orchestration.resume import build_header
from labkit.planning.environment import TargetEnvironment
from labkit.planning.host_configurations import NO_RESTRICTIONS, HostRestrictions
from labkit.planning.plan import Plan, build_plan
from labkit.planning.resources import AvailableResources
from labkit.reports.report import Report
from labkit.results.records import ResumedRecord
from labkit.results.run_directory import RunDirectory
from tests.support.synthetic import HOST

# By SELinux mode. A change between a mode that is listed and one that is not takes a reboot.
RELATIVE_SPEEDS = {"permissive": 0.9, "enforcing": 0.8}


def build_plan_from_yaml(directory: Path, matrix: str, restrictions: HostRestrictions = NO_RESTRICTIONS) -> Plan:
    """Write the YAML text `matrix` into `directory`, and return its plan for a host with ample memory."""
    (directory / "matrix.yml").write_text(matrix)
    return build_plan(read_matrix(directory / "matrix.yml")[0], 1 << 40, restrictions)


def build_block_result(job, event_count):
    """Return the result of benchmark_block for `job`, in which each instance served `event_count` events in 1 s."""
    samples = {"counts": [event_count], "seconds": [1], "errors": 0, "latency": {"1400": 5}, "counters": {}}
    cells = [
        {
            "cell": cell["id"],
            "pace": {"warm_up": 0.5, "slice": 1.0, "settled": True},
            "host_cpu": {"busy": 1, "ours": 1, "stolen": 0, "capacity": 2},
            "visits": dict.fromkeys(cell["instances"], samples),
        }
        for cell in job["cells"]
    ]
    return {"layout": {"server": [0], "client": [1]}, "restart_seconds": 0, "load_seconds": 0, "cells": cells}


class SimulatedHost:
    """Replaces `run_playbook`. All simulated machines share one boot count and one SELinux mode."""

    def __init__(self, directory, monkeypatch):
        self._directory = directory
        self.run = RunDirectory(directory / "run")
        self.boot, self.mode = 0, None  # the mode None is the host's original state
        self.measured_states = []  # the boot and the SELinux mode of each group run
        self.unsupported_mode = None
        self.failing_boot = None  # the boot in which every proof fails
        self.interrupted_boot = None  # the boot in which SIGINT arrives before the final proofs
        monkeypatch.setattr(playbook, "run_playbook", self._run_playbook)
        monkeypatch.setattr(run, "open_workspace", _open_temporary_workspace)

    def run_matrix(self, matrix, machines=("db1",)) -> Report:
        """Run the YAML text `matrix` on `machines`, resuming the earlier run if there is one, and return the report."""
        plan = build_plan_from_yaml(self._directory, matrix)
        if self.run.path.exists():
            self.run.append_record(ResumedRecord())
        else:
            self.run.create(build_header(plan, 1))
        run.run_plan(
            plan,
            self.run,
            TargetEnvironment(AvailableResources(0, 0, ""), [self._directory], machines),
            InputFiles(plan),
        )
        return Report.from_run_directory(self.run)

    def _run_playbook(self, name, workspace, *_, **__):
        machines = yaml.safe_load((workspace / playbook.INVENTORY_FILE).read_text())["machines"]["hosts"]
        variables = yaml.safe_load((workspace / playbook.VARIABLES_FILE).read_text())
        mode = machines["db1"]["selinux_level"]
        if name == "lab.yml":
            return None
        with Client(variables["labkit_callback_socket"], "AF_UNIX") as self._connection:
            if name == "internal_configure_hosts.yml":
                return self._set_mode(mode, variables["labkit_require_new_boot"], machines)
            self.measured_states.append((self.boot, self.mode))
            self._send_proofs(machines)
            for machine in machines:
                self._send_blocks(machine)
            if self.boot == self.interrupted_boot:
                os.kill(os.getpid(), signal.SIGINT)
            else:
                self._send_proofs(machines)
        return None

    def _set_mode(self, mode, requires_new_boot, machines):
        if self.unsupported_mode and mode == self.unsupported_mode:
            return f"db1: cannot run here: it has no {mode}"
        self.boot += requires_new_boot or (mode in RELATIVE_SPEEDS) != (self.mode in RELATIVE_SPEEDS)
        self.mode = mode
        for machine in machines:
            self._send_message(machine, boot_id=f"{machine}-{self.boot}")
        return None

    def _send_proofs(self, machines):
        for machine, host_variables in machines.items():
            for instance, levels in host_variables["labkit_instances"].items():
                status = "pass" if levels["selinux_level"] == self.mode and self.boot != self.failing_boot else "fail"
                proof = {"level": str(self.mode), "status": status, "evidence": "", "details": {}}
                self._send_message(machine, kind="proofs", instance=instance, version="1", proofs={"selinux": proof})

    def _send_blocks(self, machine):
        job = self._send_message(machine, kind="ready", host=HOST, tools={})
        while job:
            event_count = 1000 * RELATIVE_SPEEDS.get(self.mode, 1) * (1 + self.boot % 5 / 100)
            job = self._send_message(machine, kind="measured", block=build_block_result(job, event_count))

    def _send_message(self, machine, **message):
        """Send `message` from `machine`, and return the reply."""
        self._connection.send_bytes(json.dumps({**message, "machine": machine}).encode())
        return json.loads(self._connection.recv_bytes())


@contextmanager
def _open_temporary_workspace(*_):
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # a socket's path must be short
        yield Path(directory)
