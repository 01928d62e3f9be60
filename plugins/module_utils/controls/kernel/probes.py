"""The probes that the proofs of `selinux` and `lsm` share."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import TargetError
from ...lsm import selinux_labels, selinux_policy
from ...lsm.denials import format_denials
from ...lsm.state import LsmState
from ...proofs import Proof
from ...server import Server
from ...sql import Session, SqlError
from ...system.files import write_atomic

DENIED_FILE_NAME = "labkit-denied-probe"
_SCHEMA = "labkit_denied_probe"


def expect_denied_file_access(proof: Proof, server: Server, *, is_refused: bool) -> None:
    """Record whether `server` can read a file that its policy denies. `is_refused` is the expected outcome."""
    was_read = can_read_denied_file(server)
    verb = "read" if was_read else "was refused"
    proof.expect(
        was_read != is_refused, f"the server {verb} a file that Unix permissions allow and its policy does not"
    )


def can_read_denied_file(server: Server) -> bool:
    """Return whether `server` can read a file that Unix permissions allow and its policy denies.

    The server reads it as a CSV table whose data file is a symbolic link, which `secure_file_priv` does not restrict.
    """
    # A managed server's policy lets it read its state directory, which is among its option files.
    directories = (server.tmpdir, server.home) if server.is_lab else (server.datadir, Path("/var/lib"))
    allowed_file, denied_file = (directory / DENIED_FILE_NAME for directory in directories)
    secret = secrets.token_hex(16)
    with server.admin() as admin:
        admin.recreate_unencrypted_schema(_SCHEMA)
        try:
            admin.run(f"CREATE TABLE {_SCHEMA}.t (secret CHAR(32) NOT NULL) ENGINE = CSV")
            admin.run(f"INSERT INTO {_SCHEMA}.t VALUES (%s)", secret)
            for path in (allowed_file, denied_file):
                write_atomic(path, f'"{secret}"\n', owner=None if server.is_lab else server.user)
            if LsmState.from_running_kernel().has_policy:
                selinux_labels.set_file_type(denied_file, selinux_policy.SECRET_TYPE)
            if _read_through_table(admin, server, allowed_file) != secret:
                raise TargetError("the server could not read even a file in its own directory")
            return _read_through_table(admin, server, denied_file) == secret
        finally:
            for path in (allowed_file, denied_file, _get_table_path(server)):
                path.unlink(missing_ok=True)
            admin.run(f"DROP DATABASE {_SCHEMA}")


def report_denials(proof: Proof, module: str, denials_info: Mapping[str, Any], verb: str = "refused") -> None:
    """Add the denials in `denials_info`, a result of lsm_denials_info, to `proof` and to the report's notes."""
    denials: Sequence[str] = denials_info.get("denials", [])
    proof.details["denials"] = list(denials)
    proof.add_evidence(
        f"{len(denials) or 'no'} other {'denial' if len(denials) == 1 else 'denials'} concerned the server"
    )
    if denials:
        proof.tell_reader(f"{module} {verb} the server: {format_denials(denials)}.")


def _read_through_table(admin: Session, server: Server, path: Path) -> str | None:
    """Link the CSV table's data file to `path`, and return its content, or None if the query fails."""
    admin.run(f"FLUSH TABLES {_SCHEMA}.t")
    _get_table_path(server).unlink()
    _get_table_path(server).symlink_to(path)
    try:
        return "".join(row[0] for row in admin.run(f"SELECT secret FROM {_SCHEMA}.t"))
    except SqlError:
        return None


def _get_table_path(server: Server) -> Path:
    return server.datadir / _SCHEMA / "t.CSV"
