"""Giving every variant the same optimizer statistics, although each kind of storage is loaded separately."""

from __future__ import annotations

from ..database.schemas import SYSTEM_SCHEMAS
from ..errors import TargetError
from ..sql import Session, quote_identifier

_ALL_PAGES = 10**9  # InnoDB reads a whole index if the sample would be larger
_TABLES_PER_STATEMENT = 100


def suspend_recalculation(admin: Session) -> None:
    """Disable background recalculation of statistics until the next restart.

    It samples pages at random, and could overwrite exact statistics.
    """
    admin.run("SET GLOBAL innodb_stats_auto_recalc = OFF")


def compute_exact_statistics(admin: Session) -> None:
    """Analyse every user table in full, so that equal data gets equal statistics."""
    admin.run("SET GLOBAL innodb_stats_persistent_sample_pages = %s", _ALL_PAGES)  # until the next restart
    query = """SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES
        WHERE ENGINE IN ('InnoDB', 'MyISAM', 'Aria') AND TABLE_TYPE != 'SEQUENCE' AND TABLE_SCHEMA NOT IN %s"""
    tables = [quote_identifier(*table) for table in admin.run(query, SYSTEM_SCHEMAS)]
    for start in range(0, len(tables), _TABLES_PER_STATEMENT):
        rows = admin.run(f"ANALYZE LOCAL TABLE {', '.join(tables[start : start + _TABLES_PER_STATEMENT])}")
        for table, _unused, message_type, message in rows:
            if message_type.lower() == "error":
                raise TargetError(f"the statistics of {table} could not be computed: {message}")
