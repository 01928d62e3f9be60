"""Decides what replaces each literal of a template: a constant, a copy of another slot, or a draw from a source."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from labkit.query_logs.distributions import INTEGER
from labkit.query_logs.keys import Schemas, TableSchema, find_key_slots, format_key_pattern, parse_serial_keys
from labkit.query_logs.lexer import format_printable_literal
from labkit.query_logs.slots import Slot, TemplateRoles, analyse_template
from labkit.query_logs.templates import Template, Value

_MAX_OFFSET_DISTANCE = 20  # in slots


@dataclass(eq=False)
class Source:
    """The distribution of one slot, or the joint one of several. A parameter is one draw from it."""

    names: list[str]  # for each slot: the stem of its parameters' names
    columns: list[Sequence[Value]] = field(default_factory=list)  # for each slot: its sampled values
    text: str = ""  # its declaration, if that does not depend on `columns`
    is_filter: bool = False
    table_key: tuple[str, str] | None = None  # if it generates new integer keys: their table and column
    max_key: int = 0  # the highest of those keys in the log or in the data


@dataclass(frozen=True)
class Constant:
    literal: str


@dataclass(frozen=True)
class Copy:
    """The value of the earlier `slot` of the same row, plus `offset`."""

    slot: int
    offset: int = 0


@dataclass(frozen=True)
class Draw:
    source: Source
    column: int = 0


def analyse_with_schema(
    template: Template, database: str | None, schemas: Schemas | None
) -> tuple[TemplateRoles, TableSchema | None]:
    """Return the roles in `template`, which runs in `database`, and its table in `schemas` if that is known."""
    roles = analyse_template(template)
    schema = schemas.get((roles.schema or database or "", roles.table.lower())) if schemas else None
    return analyse_template(template, schema.columns) if schema else roles, schema


class TemplateModel:
    """The binding of each slot of `template`, which has `roles`. `schema` is its table, if that is known."""

    def __init__(self, template: Template, roles: TemplateRoles, schema: TableSchema | None) -> None:
        self.roles, self.schema = roles, schema
        self.columns: list[Sequence[Value]] = list(zip(*template.sampled_rows, strict=True))
        self.bindings = self._bind_slots()
        self.key_draws = {
            index: Draw(self._build_key_source(index)) for index in find_key_slots(roles, self.columns, schema)
        }

    @property
    def generates_id(self) -> bool:
        """Whether the template inserts a row, and may leave its id to AUTO_INCREMENT."""
        id_column = self.schema.auto_increment_column if self.schema else "id"
        key_columns = {self.roles.slots[index].column for index in self.key_draws}
        return self.roles.is_plain_insert and id_column is not None and key_columns.isdisjoint([id_column, None])

    @cached_property
    def value_counts(self) -> list[Counter[Value]]:
        return list(map(Counter, self.columns))

    def _bind_slots(self) -> list[Constant | Copy | Draw]:
        bindings: list[Constant | Copy | Draw] = []
        first_slots: dict[tuple[Value, ...], int] = {}
        for index, (slot, values) in enumerate(zip(self.roles.slots, self.columns, strict=True)):
            if len(set(values)) == 1:
                items = values[0] if slot.is_list else [str(values[0])]
                bindings.append(Constant(", ".join(map(format_printable_literal, items))))
            elif (first_slot := first_slots.setdefault(tuple(values), index)) != index:
                bindings.append(Copy(first_slot))
            elif copy := self._find_offset_copy(index):
                bindings.append(copy)
            else:
                bindings.append(Draw(Source([self._build_name(slot)], [values], is_filter=slot.is_filter)))
        # Values drawn apart would rarely match one row, as with the two columns of a key.
        filters = {
            index: binding.source
            for index, binding in enumerate(bindings)
            if isinstance(binding, Draw) and binding.source.is_filter and not self.roles.slots[index].is_list
        }
        if len(filters) > 1:
            names = [source.names[0] for source in filters.values()]
            joint_source = Source(names, [self.columns[index] for index in filters], is_filter=True)
            for column, index in enumerate(filters):
                bindings[index] = Draw(joint_source, column)
        return bindings

    def _find_offset_copy(self, index: int) -> Copy | None:
        """Return the slot `index` as an offset from the previous slot, or from an earlier one of the same column."""
        slots = self.roles.slots
        for earlier in range(index - 1, max(-1, index - 1 - _MAX_OFFSET_DISTANCE), -1):
            is_related = earlier == index - 1 or slots[earlier].column == slots[index].column
            if is_related and (offset := _find_offset(self.columns[earlier], self.columns[index])):
                return Copy(earlier, offset)
        return None

    def _build_name(self, slot: Slot) -> str:
        table = self.roles.table if len(self.roles.table) <= 24 else ""
        return (
            re.sub(r"[^a-z0-9]+", "_", f"{table} {slot.column or 'value'}".lower()).strip("_0123456789")[:48] or "value"
        )

    def _build_key_source(self, index: int) -> Source:
        slot, literals = self.roles.slots[index], list(map(str, self.columns[index]))
        names = [f"new_{self._build_name(slot)}"]
        if integers := parse_serial_keys(literals):
            loaded_maximum = self.schema.max_values.get(slot.column or "", 0) if self.schema else 0
            key = (self.roles.table.lower(), slot.column or str(slot.position))
            return Source(names, table_key=key, max_key=max(*integers, loaded_maximum))
        return Source(names, text=format_key_pattern(max(literals, key=len)))


def _find_offset(first_values: Sequence[Value], second_values: Sequence[Value]) -> int | None:
    """Return the number by which each of `second_values` exceeds that of `first_values`, if there is one."""
    offsets = set()
    for first, second in zip(first_values, second_values, strict=True):
        if not (INTEGER.fullmatch(str(first)) and INTEGER.fullmatch(str(second))):
            return None
        offsets.add(int(str(second)) - int(str(first)))
        if len(offsets) > 1:
            return None
    return offsets.pop()
