"""Lets the administrator write to a replica that has super_read_only, while other accounts stay read-only."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..server import Server
from ..sql import Session, SqlError
from ..system.files import write_atomic

_MARKER_FILE = "super-read-only-lifted"


@contextmanager
def allow_admin_writes(server: Server, admin: Session) -> Iterator[None]:
    """Turn super_read_only off within the context. read_only stays on.

    A marker file lets `restore_super_read_only` turn it on again if this process is killed.
    """
    must_lift = admin.get_variables("super_read_only").get("super_read_only") == "ON"
    if must_lift:
        write_atomic(server.home / _MARKER_FILE, "", fsync=True)
        admin.run("SET GLOBAL super_read_only = OFF")
    try:
        yield
    finally:
        if must_lift:
            with suppress(SqlError):  # the server may have exited, and that error must be the one reported
                restore_super_read_only(server, admin)


def restore_super_read_only(server: Server, admin: Session) -> None:
    """Turn super_read_only on if `allow_admin_writes` left it off, unless the server has been made writable since."""
    marker_file = server.home / _MARKER_FILE
    if marker_file.exists():
        if admin.fetch_value("SELECT @@read_only"):
            admin.run("SET GLOBAL super_read_only = ON")
        marker_file.unlink()
