"""A matrix whose variants each need a reboot: a complete run, and restoration of the host after SIGINT."""

import json
import signal

from tests.kernel.guests import SYSTEM
from tests.support.waiting import wait_until

MATRIX = """
variants: {none: {lsm: none}, yama: {lsm: [yama]}, smack: {lsm: [smack]}}
workloads: {name: syscalls, calls: [open/close, exec]}
laps: 2
time_limit: 1s
"""
# Prints the LSM stack, the kernel command line and the boot loader's configuration for the next boot.
HOST_STATE_COMMAND = (
    "cat /sys/kernel/security/lsm /proc/cmdline; grep -c lsm= /boot/grub/grub.cfg || :; ls /etc/default/grub.d"
)


def read_records(run_directory, kind):
    path = run_directory / "records.jsonl"
    records = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
    return [record for record in records if record["kind"] == kind]


def test_matrix_run_measures_each_stack_in_separate_boots(labkit):
    labkit.write_matrix(MATRIX)
    process = labkit.start("matrix", "run", "--vm", SYSTEM, "--vm-memory", "1G", "--out", "run")
    output, progress = process.communicate(timeout=3600)
    assert process.returncode == 0, output + progress
    run = labkit.directory / "run"
    report = json.loads(labkit("report", run, "--format", "json").stdout)
    blocks = read_records(run, "block")
    assert [name for block in blocks for name in block["cells"][0]["visits"]] == [
        *("none", "(twin)", "yama"),
        *("yama", "(twin)", "none"),
    ]
    boots = [block["boot_ids"] for block in blocks]
    assert all(boots.count(boot) == 1 for boot in boots)
    for boot in boots:
        proofs = [record for record in read_records(run, "proofs") if record["boot_ids"] == boot]
        assert [(proof["phase"], proof["proofs"]["lsm"]["status"]) for proof in proofs] == [
            ("before", "pass"),
            ("after", "pass"),
        ]
    rates = [result for result in report["results"] if result["metric"] == "throughput"]
    assert [(result["variant"], result["params"]["call"], result["blocks"]) for result in rates] == [
        ("yama", call, 2) for call in ("open/close", "exec", "geometric mean")
    ]
    assert [skip["variant"] for skip in report["skipped"]] == ["smack"]


def test_matrix_run_restores_host_after_sigint(labkit, bare_guest):
    original_state = bare_guest.run_shell(HOST_STATE_COMMAND)
    labkit.write_matrix(MATRIX)
    process = labkit.start("matrix", "run", "-i", bare_guest.inventory, "--out", "run")
    wait_until(lambda: process.poll() is not None or read_records(labkit.directory / "run", "proofs"), timeout=1200)
    assert process.poll() is None, process.communicate(timeout=60)
    changed_state = bare_guest.run_shell(HOST_STATE_COMMAND)
    process.send_signal(signal.SIGINT)
    output, progress = process.communicate(timeout=1200)
    assert process.returncode == 130, output + progress
    assert changed_state != original_state == bare_guest.run_shell(HOST_STATE_COMMAND)
    assert not bare_guest.run_shell("ls /var/lib/labkit/labs")
