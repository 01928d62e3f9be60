"""Saves and restores a user's rows in the grant tables.

Rows are restored instead of statements being replayed, because a password policy rejects CREATE USER with an old hash.
"""

from __future__ import annotations

from typing import Any

from ..sql import Session, quote_identifier
from .flavours.base import Flavour

GrantRows = dict[str, list[dict[str, Any]]]  # JSON data, by "TABLE.COLUMN" of `Flavour.grant_tables`


def read_grant_rows(admin: Session, flavour: Flavour, user: str) -> GrantRows:
    """Return the rows that define every account named `user`, with their privileges."""
    return {
        f"{table}.{column}": [
            {name: _encode_value(value) for name, value in record.items()}
            for record in admin.fetch_records(f"SELECT * FROM mysql.{table} WHERE {column} = %s", user)
        ]
        for table, column in flavour.grant_tables
    }


def restore_grant_rows(admin: Session, flavour: Flavour, rows_by_user: dict[str, GrantRows]) -> None:
    """Replace the rows of each user in `rows_by_user`, and reload the privileges."""
    admin.run("SET @labkit_sql_mode = @@SESSION.sql_mode, SESSION sql_mode = ''")  # old rows may hold zero dates
    for user, rows in rows_by_user.items():
        for table, column in flavour.grant_tables:
            admin.run(f"DELETE FROM mysql.{table} WHERE {column} = %s", user)
            for record in rows[f"{table}.{column}"]:
                columns = ", ".join(map(quote_identifier, record))
                admin.run(f"REPLACE mysql.{table} ({columns}) VALUES %s", tuple(map(_decode_value, record.values())))
    admin.run("SET SESSION sql_mode = @labkit_sql_mode")
    admin.run("FLUSH LOCAL PRIVILEGES")


def _encode_value(value: object) -> object:
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    return value if value is None or isinstance(value, int) else str(value)


def _decode_value(value: Any) -> object:
    return bytes.fromhex(value["hex"]) if isinstance(value, dict) else value
