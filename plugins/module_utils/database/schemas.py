"""Which schemas are the server's own, and which hold users' data."""

from __future__ import annotations

from ..sql import Session

PROBE_PREFIX = "labkit_probe"  # of the schemas and accounts that verification creates and removes
SYSTEM_SCHEMAS = ("mysql", "sys", "information_schema", "performance_schema")


def list_user_schemas(session: Session) -> list[str]:
    return sorted(name for (name,) in session.run("SHOW DATABASES") if name not in SYSTEM_SCHEMAS)
