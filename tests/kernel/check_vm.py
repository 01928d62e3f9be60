"""`labkit matrix run --vm`: a complete run, and cleanup of the guest when a run is interrupted."""

import json
import signal
import time

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from labkit.vm import qemu
from tests.kernel.guests import SYSTEM
from tests.support import QUICK
from tests.support.cli import Labkit
from tests.support.waiting import wait_until

MATRIX = f"variants: {{baseline: {{}}, tls: {{tls: required, budget: 0.001%}}}}\n{QUICK}"
VM_OPTIONS = ("--vm", SYSTEM, "--vm-memory", "2G")


@pytest.fixture
def labkit(tmp_path):
    """The guest's paths go through SSH's configuration, an inventory and QEMU's options, each with its own quoting."""
    return Labkit(tmp_path / "it's 100% here")


def get_guests_directory(labkit):
    return labkit.labs.parent / "guests"


def start_run_until_guest_exists(labkit, *arguments):
    labkit.write_matrix(MATRIX)
    process = labkit.start("matrix", "run", *VM_OPTIONS, *arguments)
    wait_until(lambda: process.poll() is not None or list(get_guests_directory(labkit).glob("*/inventory.ini")))
    assert processes.list_owned_pids(get_guests_directory(labkit)), process.communicate()
    return process


def test_vm_run_removes_guest_when_interrupted_and_resumes_on_new_guest(labkit):
    process = start_run_until_guest_exists(labkit, "--out", "run")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[1] and process.returncode == 130
    assert not processes.list_owned_pids(get_guests_directory(labkit)) and not list(
        get_guests_directory(labkit).iterdir()
    )

    for other_options in ([], ["--vm", SYSTEM, "--vm-memory", "3G"]):
        rejected = labkit("matrix", "run", "--out", "run", "--resume", *other_options)
        assert rejected.returncode == 2 and "began with --vm" in rejected.stderr

    result = labkit("matrix", "run", "--out", "run", "--resume", *VM_OPTIONS)
    report = json.loads(labkit("report", "run", "--format", "json").stdout)
    assert report["finished"] and not report["failures"], result.stdout + result.stderr
    assert {(proof["status"], proof["phase"]) for proof in report["proofs"]} == {("pass", "before"), ("pass", "after")}
    assert {result["variant"] for result in report["results"]} == {"tls"}
    assert "cloud" in report["host"]["kernel"] and report["guest"]["image"].startswith(SYSTEM)
    is_emulated = bool(qemu.get_kvm_unavailable_reason())
    assert report["emulated"] == report["host"].get("emulated", False) == is_emulated
    if is_emulated:
        assert result.returncode == 0 and result.stdout.startswith("This run was emulated")
        assert {entry["verdict"] for entry in report["results"]} == {report["budgets"][0]["status"]} == {"undecided"}
    assert not processes.list_owned_pids(get_guests_directory(labkit)) and not list(
        get_guests_directory(labkit).iterdir()
    )


def test_guest_exits_when_labkit_is_killed_and_clean_removes_its_disk(labkit):
    process = start_run_until_guest_exists(labkit)
    (directory,) = get_guests_directory(labkit).iterdir()
    assert f"Left {directory}" in labkit("clean").stdout
    process.kill()
    process.communicate()
    wait_until(lambda: not processes.list_owned_pids(directory), timeout=60)
    assert (directory / qemu.DISK_FILE).exists()
    assert f"Removed {directory}" in labkit("clean").stdout and not directory.exists()


def test_vm_run_exits_2_when_image_is_truncated(labkit):
    (labkit.directory / "cut short.qcow2").write_bytes(b"QFI\xfb\0\0")
    result = labkit("matrix", "run", "--vm", "cut short.qcow2")
    assert result.returncode == 2 and "cut short.qcow2" in result.stderr


def test_kvm_probe_distinguishes_running_guest_from_hung_guest():
    assert qemu.can_run_boot_sector("tcg", timeout=120)
    assert not qemu.can_run_boot_sector("tcg", b"\xeb\xfe".ljust(510) + b"\x55\xaa", timeout=2)


def test_guest_ssh_fails_when_host_key_differs(bare_guest):
    known_hosts = bare_guest.directory / "known_hosts"
    original_text = known_hosts.read_text()
    known_hosts.write_text(f"labkit-guest {(bare_guest.directory / 'login_key.pub').read_text()}")
    rejected = bare_guest.run_ssh("true")
    known_hosts.write_text(original_text)
    assert "Host key verification failed" in rejected.stderr and bare_guest.run_shell("id -u") == "0"


def test_snapshot_restore_reverts_changes_and_keeps_clock_current(bare_guest):
    bare_guest.run_shell("touch /root/change")
    bare_guest.start("booted")
    before = time.time()
    assert before - 60 < int(bare_guest.run_shell("test ! -e /root/change; date +%s")) < time.time() + 60
