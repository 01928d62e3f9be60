"""Reads the columns and keys of the loaded data, which show where a replayed INSERT would collide."""

from collections import defaultdict

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import SYSTEM_SCHEMAS
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session, quote_identifier
from labkit.query_logs.keys import Schemas, TableSchema

_COLUMNS_QUERY = """SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, DATA_TYPE, EXTRA FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA NOT IN %s ORDER BY ORDINAL_POSITION"""
_PARAMETERS_QUERY = """SELECT SPECIFIC_SCHEMA, SPECIFIC_NAME, PARAMETER_NAME FROM information_schema.PARAMETERS
    WHERE SPECIFIC_SCHEMA NOT IN %s AND ROUTINE_TYPE = 'PROCEDURE' ORDER BY ORDINAL_POSITION"""
_INDEXES_QUERY = """SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS
    WHERE TABLE_SCHEMA NOT IN %s AND NON_UNIQUE = 0 AND COLUMN_NAME IS NOT NULL ORDER BY SEQ_IN_INDEX"""
_FOREIGN_KEYS_QUERY = """SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE
    WHERE TABLE_SCHEMA NOT IN %s AND REFERENCED_TABLE_NAME IS NOT NULL"""


def read_schemas(admin: Session, default_database: str) -> Schemas:
    """Return the user's tables and procedures. Those of `default_database` are under the database "" too."""
    tables: dict[tuple[str, str], TableSchema] = defaultdict(TableSchema)
    integer_columns = set()
    for database, table, column, data_type, extra in admin.run(_COLUMNS_QUERY, SYSTEM_SCHEMAS):
        schema = tables[database, table.lower()]
        schema.columns.append(column.lower())
        if "auto_increment" in extra:
            schema.auto_increment_column = column.lower()
        if data_type.endswith("int"):
            integer_columns.add((database, table, column))
    for database, table, column in admin.run(_FOREIGN_KEYS_QUERY, SYSTEM_SCHEMAS):
        tables[database, table.lower()].foreign_key_columns.add(column.lower())
    indexes: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for database, table, index, column in admin.run(_INDEXES_QUERY, SYSTEM_SCHEMAS):
        indexes[database, table, index].append(column)
    for (database, table, _), columns in indexes.items():
        schema = tables[database, table.lower()]
        schema.unique_indexes.append([column.lower() for column in columns])
        if (database, table, columns[0]) in integer_columns:
            maximum = admin.fetch_value(
                f"SELECT MAX({quote_identifier(columns[0])}) FROM {quote_identifier(database, table)}"
            )
            schema.max_values[columns[0].lower()] = maximum or 0
    procedures: dict[tuple[str, str], TableSchema] = defaultdict(TableSchema)
    for database, procedure, parameter in admin.run(_PARAMETERS_QUERY, SYSTEM_SCHEMAS):
        procedures[database, procedure.lower()].columns.append(parameter.lower())
    schemas = {**procedures, **tables}
    return schemas | {
        ("", name): schema for (database, name), schema in schemas.items() if database == default_database
    }
