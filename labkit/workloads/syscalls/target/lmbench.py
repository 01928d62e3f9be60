"""Runs lmbench's unmodified programs, for one measurement each."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError

_STAT_FILE = "/etc/passwd"  # stat'ed and opened, never read: every host has it, at the same depth
COMMANDS = {
    "null": ("lat_syscall", "null"),
    "read": ("lat_syscall", "read"),
    "write": ("lat_syscall", "write"),
    "stat": ("lat_syscall", "stat", _STAT_FILE),
    "open/close": ("lat_syscall", "open", _STAT_FILE),
    "pipe": ("lat_pipe",),
    "socket": ("lat_unix",),  # a pair of Unix sockets
    "fork": ("lat_proc", "fork"),
    "exec": ("lat_proc", "exec"),
}
_SLICE_MICROSECONDS = 20_000  # lat_pipe takes a second regardless
# By default, each program spends seconds estimating its own overheads, and subtracts them. That estimate's noise
# is far greater than the overheads.
_CALIBRATION = {"ENOUGH": str(_SLICE_MICROSECONDS), "TIMING_O": "0", "LOOP_O": "0"}
_RESULT = re.compile(r"[^\n]*: (\d+\.\d+) microseconds\n")
_BIND_MOUNT_SCRIPT = 'mount --bind "$1" "$2" && "$3" >/dev/null && shift 3 && exec "$@"'


def build_command(directory: Path, call: str) -> list[str]:
    """Return the argv that measures `call` with the programs in `directory`.

    It requests one repetition: lmbench's default, the median of eleven, would hide stalls.
    """
    program, *arguments = COMMANDS[call]
    if call == "exec":
        return [*_prepare_exec_namespace(directory), "./lat_proc", "-N", "1", *arguments]
    return [str(directory / program), "-N", "1", *arguments]


def measure_call_latency(argv: list[str]) -> float:
    """Run `argv`, and return the latency of one call in seconds. Raise TargetError if it prints anything else."""
    environment = {**os.environ, **_CALIBRATION}
    process = subprocess.run(argv, env=environment, capture_output=True, text=True, errors="replace", check=False)
    # For a failing call, lmbench prints an error and then the latency of the failure.
    match = _RESULT.fullmatch(process.stderr)
    if process.returncode or not match or not float(match[1]):
        error_line = process.stderr.strip().partition("\n")[0] or "it printed no latency"
        remedy = "exec needs user namespaces, or else omit it from `calls`" if argv[0] == "unshare" else ""
        raise TargetError(f"lmbench: {error_line}", remedy=remedy)
    return float(match[1]) / 1e6


def _prepare_exec_namespace(directory: Path) -> list[str]:
    """Return an argv prefix that bind-mounts lmbench's `hello`, from `directory`, where lat_proc expects it.

    lat_proc executes a fixed path in a shared directory, and times the failure if nothing is there. The mount is in a
    private namespace, so no other process sees it.
    """
    match = re.search(rb"((?:/var)?/tmp)/([\w/]*hello)\0", (directory / "lat_proc").read_bytes())
    if not match:
        raise TargetError(f"{directory}/lat_proc executes no `hello` under /tmp or /var/tmp, as lmbench 3's does")
    shared_directory, hello_path = match[1].decode(), match[2].decode()
    Path("private", hello_path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(directory / "hello", Path("private", hello_path))
    shutil.copy(directory / "lat_proc", ".")  # the mount may hide the original
    return [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        _BIND_MOUNT_SCRIPT,
        "sh",
        "private",
        shared_directory,
        f"{shared_directory}/{hello_path}",
    ]
