"""Filling the buffer pool of a newly started server by scanning its tables.

InnoDB's own buffer pool load is unsuitable: MariaDB omits encrypted tablespaces from it, so they would start cold.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress

from ..database.schemas import list_user_schemas
from ..sql import Session, SqlError, quote_identifier

_INITIAL_ROW_COUNT = 5000
_TARGET_FILL_FRACTION = 0.95


def fill_buffer_pool(admin: Session, databases: Collection[str]) -> None:
    """Scan the workloads' `databases`, and any that a user's dump created, until the buffer pool is full."""
    total_pages = int(admin.get_status("Innodb_buffer_pool_pages_total")["Innodb_buffer_pool_pages_total"])
    target_pages = _TARGET_FILL_FRACTION * total_pages
    for table_reference in _list_table_references(admin, databases):
        with suppress(SqlError):  # a hint cannot name an invisible index
            _scan_index(admin, table_reference, target_pages)
        if _fetch_pages_read(admin) >= target_pages:
            return


def _list_table_references(admin: Session, databases: Collection[str]) -> Iterator[str]:
    """Yield a table's name with an index hint, for each B-tree index of each InnoDB table to scan."""
    for schema in (name for name in list_user_schemas(admin) if name in databases or not name.startswith("lab_")):
        secondary_indexes = admin.run(
            """SELECT DISTINCT TABLE_NAME, INDEX_NAME FROM information_schema.STATISTICS
            WHERE TABLE_SCHEMA = %s AND INDEX_TYPE = 'BTREE' AND INDEX_NAME != 'PRIMARY'""",
            schema,
        )
        tables = admin.run(
            "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s AND ENGINE = 'InnoDB'", schema
        )
        hints = {table: ["USE INDEX ()"] for (table,) in sorted(tables)}  # the empty hint scans the clustered index
        for table, index in sorted(secondary_indexes):
            hints.get(table, []).append(f"FORCE INDEX ({quote_identifier(index)})")
        yield from (f"{quote_identifier(schema, table)} {hint}" for table in hints for hint in hints[table])


def _scan_index(admin: Session, table_reference: str, target_pages: float) -> None:
    """Scan `table_reference` to its end, or until the server has read `target_pages` since it started.

    Each pass extrapolates, from the pages read so far, the number of rows that the next one needs.
    """
    initial_pages, row_count = _fetch_pages_read(admin), _INITIAL_ROW_COUNT
    while (
        admin.run(f"SELECT 1 FROM {table_reference} LIMIT {row_count}, 1")
        and (current_pages := _fetch_pages_read(admin)) < target_pages
    ):
        row_count = int(row_count * max(1.2, (target_pages - initial_pages) / max(1, current_pages - initial_pages)))


def _fetch_pages_read(admin: Session) -> int:
    return int(admin.get_status("Innodb_pages_read")["Innodb_pages_read"])
