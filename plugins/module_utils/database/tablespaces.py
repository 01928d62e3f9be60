"""Which tablespaces are encrypted, according to the server and according to their files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..sql import Session
from ..system.files import find_bytes
from . import schemas
from .flavours.registry import get_flavour

_INDEX_PAGE_MARKER = b"infimum\0"  # in every index page that is neither encrypted nor compressed


@dataclass(frozen=True)
class Tablespace:
    name: str
    path: Path
    is_encrypted: bool  # as the server reports it

    @property
    def holds_user_table(self) -> bool:
        schema, slash, _unused = self.name.partition("/")
        return bool(slash) and schema not in schemas.SYSTEM_SCHEMAS

    def is_readable_on_disk(self) -> bool:
        """Return whether the file has an index page in plaintext."""
        return find_bytes(self.path, _INDEX_PAGE_MARKER) is not None


def read_tablespaces(session: Session, flavour: str) -> list[Tablespace]:
    """Return the InnoDB tablespaces of a server of `flavour`."""
    datadir = Path(session.fetch_value("SELECT @@datadir"))
    traits = get_flavour(flavour)
    # Joined here, since MariaDB would join the two views with a nested loop.
    rows = session.run(traits.tablespaces_query)
    encrypted_ids = {space_id for (space_id,) in session.run(traits.encrypted_tablespaces_query)}
    return [Tablespace(name, datadir / path, space_id in encrypted_ids) for space_id, name, path in rows]


def list_non_innodb_tables(session: Session) -> list[tuple[str, str]]:
    """Return (schema/table, engine) for each user table that is stored on disk outside InnoDB."""
    rows = session.run(
        """SELECT CONCAT(TABLE_SCHEMA, '/', TABLE_NAME), ENGINE FROM information_schema.TABLES
        WHERE ENGINE NOT IN ('InnoDB', 'MEMORY', 'BLACKHOLE') AND TABLE_SCHEMA NOT IN %s""",
        schemas.SYSTEM_SCHEMAS,
    )
    return [(row[0], row[1]) for row in rows]
