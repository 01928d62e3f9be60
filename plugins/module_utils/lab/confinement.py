"""Confining a lab's server with SELinux or AppArmor.

Its files are labelled at each start, because its data is copied and the kernel's configuration may have changed.
"""

from __future__ import annotations

import os
import time
from pathlib import Path

from ..lsm import selinux_labels, selinux_policy
from ..lsm.apparmor import LAB_PROFILE
from ..lsm.state import LsmState
from ..server import Server
from ..system.files import read_text_or_empty, write_atomic

_REQUEST_DIRECTORY = "confined-by"  # holds an empty file for each security module that should confine the server
_STARTS_FILE = "confined-starts"  # holds a line "UNIX_TIME PID" for each confined start
_RUNTIME_TYPE = "mysqld_var_run_t"
_SELINUX_TYPES_BY_NAME = {
    **dict.fromkeys(("data", "tmp", "keys", "pam"), "mysqld_db_t"),
    **dict.fromkeys(("log", "audit"), "mysqld_log_t"),
    **dict.fromkeys(("my.cnf", "conf.d", "tls", "first-start.sql"), "mysqld_etc_t"),
    **dict.fromkeys(("server.pid", "server.sock", "server.sock.lock"), _RUNTIME_TYPE),
}


def set_confinement(server: Server, module: str, is_confined: bool) -> bool:
    """Set whether the security `module` confines `server` whenever it is active. Return whether that is a change."""
    marker_file = server.home / _REQUEST_DIRECTORY / module
    if is_confined:
        marker_file.parent.mkdir(mode=0o700, exist_ok=True)
        return write_atomic(marker_file, "")
    was_confined = marker_file.exists()
    marker_file.unlink(missing_ok=True)
    return was_confined


def build_command_prefix(server: Server) -> list[str]:
    """Return the command that goes directly before the server's own to confine it, or [] if it runs unconfined."""
    requested_modules = {path.name for path in (server.home / _REQUEST_DIRECTORY).glob("*")}
    if "selinux" in requested_modules and LsmState.from_running_kernel().has_policy:
        return ["runcon", f"--type={selinux_policy.SERVER_DOMAIN}", "--"]
    if "apparmor" in requested_modules and "apparmor" in LsmState.from_running_kernel().stack:
        return ["aa-exec", f"--profile={LAB_PROFILE}", "--"]
    return []


def label_files(server: Server) -> None:
    """Set the SELinux type of each file of `server`. No-op unless SELinux will confine it."""
    if build_command_prefix(server)[:1] != ["runcon"]:
        return
    server.error_log.touch(mode=0o600)
    for directory in (server.home, server.socket.parent):
        selinux_labels.set_file_type(directory, _RUNTIME_TYPE)
    for entry in server.home.iterdir():
        if entry.name in _SELINUX_TYPES_BY_NAME:
            for path in (entry, *(entry.rglob("*") if entry.is_dir() else ())):
                selinux_labels.set_file_type(path, _get_selinux_type(path.relative_to(server.home)))
        elif not entry.name.startswith((".", "load-")):
            # Such as the administrator's password, and the wrappers.
            selinux_labels.set_file_type(entry, selinux_policy.SECRET_TYPE)
    # Programs and libraries that were unpacked or copied for the lab lack the types of installed ones.
    libraries = [*server.plugin_dir.glob("*.so"), *(path.resolve() for path in server.home.glob("pam/*.so*"))]
    for path, file_type in {server.executable: "mysqld_exec_t", **dict.fromkeys(libraries, "lib_t")}.items():
        if path.stat().st_uid == os.geteuid():
            selinux_labels.set_file_type(path, file_type)


def record_start(server: Server, pid: int, start_time: float) -> None:
    """Record that `server` started as `pid` at the Unix time `start_time`, if it is confined."""
    if build_command_prefix(server):
        with (server.home / _STARTS_FILE).open("a") as starts_file:
            starts_file.write(f"{start_time} {pid}\n")


def read_confined_starts(home: Path) -> tuple[float, set[int]]:
    """Return the Unix time of the first confined start of the instance `home`, and the pids of all such starts.

    With no such start, the time is the present.
    """
    rows = [line.split() for line in read_text_or_empty(home / _STARTS_FILE).splitlines()]
    return float(rows[0][0]) if rows else time.time(), {int(pid) for _unused, pid in rows}


def _get_selinux_type(relative_path: Path) -> str:
    # The instance's account files replace the machine's, and PAM's helper must be able to read them.
    if relative_path in (Path("pam/passwd"), Path("pam/shadow")):
        return selinux_labels.get_file_type(Path("/etc", relative_path.name))
    return _SELINUX_TYPES_BY_NAME[relative_path.parts[0]]
