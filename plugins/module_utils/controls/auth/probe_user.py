"""The temporary Unix user with whose password verification logs in through PAM."""

from __future__ import annotations

import pwd
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...database.passwords import generate_password
from ...errors import TargetError
from ...managed.probe_account import PROBE_USER
from ...system.processes import run_command

_COMMENT = "labkit verification"
_BACKUP_FILES = (Path("/etc/passwd-"), Path("/etc/shadow-"))  # userdel leaves the user in these


@contextmanager
def create_probe_user() -> Iterator[str]:
    """Create PROBE_USER with no home and no shell, yield its random password, and delete it on exit."""
    remove_probe_user()
    backups = {path: path.read_bytes() for path in _BACKUP_FILES if path.exists()}
    options = "--system --no-create-home --no-log-init --no-user-group --home-dir / --shell /usr/sbin/nologin"
    run_command(["useradd", *options.split(), "--comment", _COMMENT, PROBE_USER])
    try:
        password = generate_password()
        run_command(["chpasswd"], stdin_text=f"{PROBE_USER}:{password}\n")
        yield password
    finally:
        remove_probe_user()
        for path, content in backups.items():
            path.write_bytes(content)


def remove_probe_user() -> None:
    """Delete PROBE_USER if `create_probe_user` made it. Raise TargetError if another user has that name."""
    try:
        comment = pwd.getpwnam(PROBE_USER).pw_gecos
    except KeyError:
        return
    if comment != _COMMENT:
        raise TargetError(f"the Unix user {PROBE_USER} exists, and verification needs that name", remedy="rename it")
    run_command(["userdel", PROBE_USER])
