"""Finds the slots of an INSERT or UPDATE that need new values, because the logged ones would be duplicate keys."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from labkit.query_logs.distributions import INTEGER
from labkit.query_logs.lexer import decode_string, format_printable_literal
from labkit.query_logs.slots import Slot, TemplateRoles
from labkit.query_logs.templates import Value

_MAX_KEY_LENGTH = 255
_MIN_DISTINCT_VALUES = 8  # so many like values with no repeat may be a unique column, whatever its name
_KEY_NAME = re.compile(r"(^|_)(id|uuid|guid|key|code|slug|sku|number|reference|hash|login|username)$|mail")
_BINARY_LITERAL = re.compile(r"[xX]'([\da-fA-F]+)'|0x([\da-fA-F]+)")
_STRUCTURED_TEXT = re.compile(r"\s*([\[{]|\d{4}-\d\d-\d\d|\d\d?:\d\d|-?\d*\.\d+$|$)")  # JSON, times and decimals


@dataclass
class TableSchema:
    """What the loaded data says about one table or procedure. Column names are in lower case."""

    columns: list[str] = field(default_factory=list)
    unique_indexes: list[list[str]] = field(default_factory=list)
    foreign_key_columns: set[str] = field(default_factory=set)
    auto_increment_column: str | None = None
    max_values: dict[str, int] = field(default_factory=dict)  # of the integer columns that start a unique index


Schemas = Mapping[tuple[str, str], TableSchema]  # by database and lower-case name


def find_key_slots(roles: TemplateRoles, columns: Sequence[Sequence[Value]], schema: TableSchema | None) -> set[int]:
    """Return the indices of the slots of `roles` that need new values. `columns` has each slot's sampled values."""
    candidates = {
        index: slot for index, slot in enumerate(roles.slots) if slot.is_stored and _can_generate(columns[index])
    }
    if schema and roles.verb in ("INSERT", "REPLACE") and not roles.is_plain_insert:
        # It would not fail, but would stop inserting rows once the logged keys were used up.
        return {
            index
            for index, slot in candidates.items()
            if min(parse_serial_keys(columns[index]) or [0]) > schema.max_values.get(slot.column or "", math.inf)
            and len(set(columns[index])) == len(columns[index])
        }
    if schema and roles.verb in ("INSERT", "UPDATE"):
        return _select_by_schema(roles, candidates, schema)
    if not roles.is_plain_insert:
        return set()
    return {index for index, slot in candidates.items() if _resembles_key(slot, roles.table, columns[index])}


def parse_serial_keys(values: Sequence[Value]) -> list[int] | None:
    """Return `values` as integers if all are positive ones that `serial` can continue. Some drivers quote them."""
    texts = [str(value).strip("'") for value in values]
    return list(map(int, texts)) if all(INTEGER.fullmatch(text) and int(text) > 0 for text in texts) else None


def format_key_pattern(literal: str) -> str:
    """Return a source of random literals with the shape of `literal`.

    >>> for literal in ("'Ann.7@example.org'", "'9c1e-77'", "'042'", "0x01ab", "9000000000000000123"):
    ...     print(format_key_pattern(literal))
    pattern('xxx.0@xxxxxxx.xxx')
    pattern('ffff-ff')
    pattern('000')
    pattern(X'ffff')
    pattern(8000000000000000000)
    """
    literal = format_printable_literal(literal)
    if binary := _BINARY_LITERAL.fullmatch(literal):
        return f"pattern(X'{'f' * len(binary[1] or binary[2])}')"
    if literal.isdigit():
        return f"pattern({min(literal[0], '8'):0<{len(literal)}})"
    text = decode_string(literal)
    if re.fullmatch(r"(?i)[-\d]*[a-f][-\da-f]*", text):
        return f"pattern('{re.sub(r'\w', 'f', text)}')"
    characters = ("0" if each in "0123456789" else each if each in " -_.@:/+#" else "x" for each in text)
    return f"pattern('{''.join(characters)}')"


def _can_generate(values: Sequence[Value]) -> bool:
    """Return whether all `values` are positive integers, bytes, or short strings with no structure to keep."""
    return all(
        len(literal) <= _MAX_KEY_LENGTH
        and (
            re.fullmatch(r"[1-9]\d*", literal)
            or _BINARY_LITERAL.fullmatch(literal)
            or (
                literal[-1] in "'\"" and literal[0] not in "bBxX" and not _STRUCTURED_TEXT.match(decode_string(literal))
            )
        )
        for literal in map(str, values)
    )


def _select_by_schema(roles: TemplateRoles, candidates: dict[int, Slot], schema: TableSchema) -> set[int]:
    """Return the `candidates` of one column for each unique index: the last that references no other table."""
    key_columns: set[str | None] = set()
    candidate_columns = {slot.column for slot in candidates.values()} - schema.foreign_key_columns
    for index_columns in sorted(schema.unique_indexes, key=len):
        is_generated = schema.auto_increment_column in {*index_columns} - candidate_columns
        if (
            not is_generated
            and key_columns.isdisjoint(index_columns)
            and (roles.verb == "INSERT" or len(index_columns) == 1)
        ):
            key_columns.update([column for column in index_columns if column in candidate_columns][-1:])
    return {index for index, slot in candidates.items() if slot.column in key_columns}


def _resembles_key(slot: Slot, table: str, values: Sequence[Value]) -> bool:
    column = slot.column or ""
    if column == "id":
        return True  # its values may repeat, if the application deletes rows
    if len(set(values)) < len(values):
        return False
    if column.endswith("_id"):  # most are references to another table
        return column.removesuffix("_id").rstrip("y") in table.lower()[-len(column) :] and slot.position in (0, None)
    if str(values[0]).strip("'").isdigit():
        return slot.position == 0 and (not column or len(values) >= _MIN_DISTINCT_VALUES)
    lengths = [len(value) for value in values]
    has_fixed_shape = len(values) >= _MIN_DISTINCT_VALUES and max(lengths) <= 1.5 * min(lengths)
    return bool(_KEY_NAME.search(column)) or has_fixed_shape or (not column and slot.position == 0)
