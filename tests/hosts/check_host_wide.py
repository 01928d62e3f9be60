"""A host-wide control that needs no VM: repetitions over SSH, and restoration of the host however the run ends."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.hosts.fleet import SYSTEMS, Fleet
from tests.support import ROOT
from tests.support.cli import Labkit
from tests.support.waiting import wait_until

MATRIX = """
variants: {lax: {mode: lax}, strict: {mode: strict}, absent: {mode: absent}}
workloads: {name: oltp_read_write, tables: 1, rows: 1000, threads: 1}
laps: 2
time_limit: 1s
"""


@pytest.fixture(scope="module")
def fleet(request):
    fleet = Fleet(f"host-wide-{os.getpid()}")
    request.addfinalizer(fleet.down)
    fleet.up(SYSTEMS[-1:])
    fleet.run_ssh("db1", "echo found | sudo tee /etc/mode").check_returncode()
    return fleet


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = Labkit(tmp_path_factory.mktemp("user"))
    user.environment["LABKIT_CONTROLS"] = str(ROOT / "tests/data/host-controls")
    user.write_matrix(MATRIX)
    return user


def is_host_restored(fleet):
    return fleet.run_ssh("db1", "cat /etc/mode /etc/mode.found; sudo ls /var/lib/labkit/labs").stdout == "found\n"


@contextmanager
def run_concurrent_user_task(user, fleet):
    """Run an unrelated Ansible task on db1 during the block, and assert that labkit's exit does not disconnect it."""
    wait_script = "touch waiting; while [ -e waiting ]; do sleep 0.2; done"
    argv = ["ansible", "db1", "-i", fleet.inventory, "-m", "raw", "-a", wait_script]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    task = subprocess.Popen(argv, cwd=user.directory, text=True, **pipes)
    try:
        wait_until(lambda: task.poll() is not None or fleet.run_ssh("db1", "test -e waiting").returncode == 0)
        yield
    finally:
        fleet.run_ssh("db1", "rm waiting")
        output = task.communicate(timeout=600)[0]
    assert task.returncode == 0, output


def interrupt_run(user, fleet, mode, signal_number, *options):
    """Send `signal_number` to a run once the host is in `mode`. Return whether the host is then restored."""
    process = user.start("matrix", "run", "-i", fleet.inventory, "--out", "run", *options)
    wait_until(lambda: process.poll() is not None or fleet.run_ssh("db1", "sudo ls /var/lib/labkit/labs").stdout)
    with run_concurrent_user_task(user, fleet):
        wait_until(lambda: process.poll() is not None or fleet.run_ssh("db1", "cat /etc/mode").stdout.strip() == mode)
        process.send_signal(signal_number)
        output = process.communicate(timeout=600)
        assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[signal_number], output
        if signal_number == signal.SIGKILL:
            wait_until(lambda: is_host_restored(fleet))
    return is_host_restored(fleet)


@pytest.fixture(scope="module")
def is_restored_after_sigkill(user, fleet):
    return interrupt_run(user, fleet, "lax", signal.SIGKILL)


@pytest.fixture(scope="module")
def is_restored_after_sigint(user, fleet, is_restored_after_sigkill):
    return interrupt_run(user, fleet, "strict", signal.SIGINT, "--resume")


def test_matrix_run_restores_host_after_sigkill(is_restored_after_sigkill):
    assert is_restored_after_sigkill


def test_resumed_run_restores_host_after_sigint(is_restored_after_sigint):
    assert is_restored_after_sigint


def test_resumed_run_completes_remaining_repetitions(user, fleet, is_restored_after_sigint):
    fleet.run_ssh("db1", "sudo rm /etc/mode.log")
    result = user("matrix", "run", "-i", fleet.inventory, "--out", "run", "--resume")
    assert result.returncode == 0, result.stdout + result.stderr
    assert fleet.run_ssh("db1", "cat /etc/mode.log").stdout.split() == ["strict", "strict", "lax", "lax"]
    assert is_host_restored(fleet)
    report = json.loads(user("report", "run", "--format", "json").stdout)
    assert {(result["variant"], result["blocks"]) for result in report["results"]} == {("strict", 2)}
    evidence = [
        proof["evidence"] for proof in report["proofs"] if (proof["variant"], proof["control"]) == ("strict", "mode")
    ]
    assert evidence == ["strict"] * 4
    (skipped,) = report["skipped"]
    assert skipped["variant"] == "absent"
    assert "does not set labkit_allow_reboot: true for db1" in skipped["reason"]
