"""The control `audit` on a managed server."""

from __future__ import annotations

import os
import pwd
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Callable

from ...errors import TargetError
from ...managed.control import ManagedControl
from ...managed.probe_account import PROBE_USER, create_probe_account
from ...preflight.context import Preflight
from ...proofs import Proof
from ...sql import Session
from ...system.files import has_wrong_mode_or_owner
from ...system.logs import LogTail
from ...system.polling import wait_until
from ...system.processes import run_command
from .probes import expect_logged_events, generate_marked_events, list_expected_events

_DELIVERY_TIMEOUT_SECONDS = 5
_SYSLOG_FILES = (Path("/var/log/syslog"), Path("/var/log/messages"))


class AuditControl(ManagedControl):
    name = "audit"
    option_files = ("50-audit.cnf",)

    def check_options(self, preflight: Preflight) -> None:
        """Record a file system that the log would fill. Auditing refuses no client."""
        if not self.is_on:
            return
        if self.settings["unsupported_reason"]:
            raise TargetError(self.settings["unsupported_reason"])
        variables, directory = preflight.variables, self.server.log_dir
        log = directory / "audit/audit.log"
        has_own_log = variables.get("server_audit_logging") == "ON" and variables["server_audit_file_path"] != str(log)
        if self.settings["output"] == "syslog" or has_own_log:
            return
        used_bytes = sum(path.stat().st_size for path in log.parent.glob(f"{log.name}*"))
        needed_bytes = (self.settings["file_megabytes"] << 20) * (self.settings["old_files"] + 1) - used_bytes
        free_bytes = shutil.disk_usage(directory if directory.exists() else directory.parent).free
        limits = {
            "server_audit_file_rotate_size": str(self.settings["file_megabytes"] << 20),
            "server_audit_file_rotations": str(self.settings["old_files"]),
        }
        if needed_bytes > free_bytes and not limits.items() <= variables.items():
            evidence = f"the log can grow by {needed_bytes >> 20:,} MiB, and {free_bytes >> 20:,} MiB are free"
            preflight.add_breakage(self.name, str(directory), "its file system would fill", evidence)

    def stage_files(self, check_mode: bool) -> list[str]:
        """Create the log's directory. The plugin makes its files group-readable, so this mode must restrict access."""
        directory = self.server.log_dir / "audit"
        if not self.is_on or (directory.exists() and not has_wrong_mode_or_owner(directory, 0o700, self.server.user)):
            return []
        if not check_mode:
            directory.mkdir(mode=0o700, exist_ok=True)
            # By descriptor, because the server's user could replace the directory with a symbolic link.
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                os.fchmod(descriptor, 0o700)
                os.fchown(descriptor, pwd.getpwnam(self.server.user).pw_uid, -1)
            finally:
                os.close(descriptor)
        return [f"make {directory} private to {self.server.user}"]

    def verify_options(self, proof: Proof, admin: Session) -> None:
        variables = admin.get_all_variables()
        if "server_audit_logging" not in variables:
            proof.expect(False, "the plugin server_audit is not loaded")
            return
        read_log = self._open_log(variables)
        expected = list_expected_events(self.settings["level"], self.settings["events"])
        with create_probe_account(self.server, admin) as account, _include_probe_user(admin, variables):
            patterns = generate_marked_events(account.connect, PROBE_USER, admin, self.settings["events"])
        patterns = {event: patterns[event] for event in expected}  # the server's own options may add other events
        text = ""

        def has_every_event() -> bool:
            nonlocal text
            text = read_log()
            return all(re.search(pattern, text) for pattern in patterns.values())

        wait_until(has_every_event, _DELIVERY_TIMEOUT_SECONDS, interval=0.05)
        expect_logged_events(proof, text, patterns, expected)
        if self.settings["output"] == "syslog":
            output = variables["server_audit_output_type"]
            proof.expect(output == "syslog", f"the log goes to {output}")

    def _open_log(self, variables: Mapping[str, str]) -> Callable[[], str]:
        """Return a function that reads what has been logged since this call."""
        if variables["server_audit_output_type"] != "syslog":
            path = self.server.datadir / variables["server_audit_file_path"]
            return LogTail(path / "server_audit.log" if path.is_dir() else path).read_new_text
        since, identifier = f"--since=@{time.time():.6f}", f"--identifier={variables['server_audit_syslog_ident']}"
        tails = [LogTail(path) for path in _SYSLOG_FILES]  # for a syslog daemon that bypasses the journal
        return lambda: (
            run_command(["journalctl", "--quiet", "--output=cat", since, identifier])
            + "".join(tail.read_new_text() for tail in tails)
        )


@contextmanager
def _include_probe_user(admin: Session, variables: Mapping[str, str]) -> Iterator[None]:
    """Within the context, add the probe's user to the server's list of audited users, if it has one."""
    users = variables["server_audit_incl_users"]
    if users:
        admin.run("SET GLOBAL server_audit_incl_users = %s", f"{users},{PROBE_USER}")
    try:
        yield
    finally:
        if users:
            admin.run("SET GLOBAL server_audit_incl_users = %s", users)
