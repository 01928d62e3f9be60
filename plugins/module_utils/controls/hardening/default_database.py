"""The `test` database that installers create, and the grants that give every account access to it."""

from __future__ import annotations

from ...sql import Session

# From MariaDB 10.11 the grantee is the role PUBLIC. Before that it is an anonymous user, which need not exist.
_PUBLIC_GRANTS = """mysql.db WHERE (User = '' OR (User = 'PUBLIC' AND Host = ''))
    AND HEX(Db) IN (HEX('test'), HEX(CONCAT('test', CHAR(92), '_%')))"""


def has_test_database(session: Session) -> bool:
    return ("test",) in session.run("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = 'test'")


def count_objects(session: Session) -> int:
    """Return the number of tables, views, routines and events in the database `test`."""
    schema_columns = {"TABLES": "TABLE_SCHEMA", "ROUTINES": "ROUTINE_SCHEMA", "EVENTS": "EVENT_SCHEMA"}
    return sum(
        session.fetch_value(f"SELECT COUNT(*) FROM information_schema.{table} WHERE {column} = 'test'")
        for table, column in schema_columns.items()
    )


def list_public_grants(session: Session) -> list[str]:
    """Return the database patterns, `test` and its wildcard form, on which every account has privileges."""
    return [pattern for (pattern,) in session.run(f"SELECT DISTINCT Db FROM {_PUBLIC_GRANTS} ORDER BY Db")]


def revoke_public_grants(session: Session) -> None:
    session.run(f"DELETE FROM {_PUBLIC_GRANTS}")
    session.run("FLUSH LOCAL PRIVILEGES")
