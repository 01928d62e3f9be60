"""Writes a sample of events as a queries file."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import SYSTEM_SCHEMAS
from ansible_collections.labkit.lab.plugins.module_utils.sql import quote_identifier
from labkit.query_logs import distributions
from labkit.query_logs.links import Location, ShapeLinks
from labkit.query_logs.parameters import Constant, Copy, Draw, Source, TemplateModel
from labkit.query_logs.sample import EventSample, Session, Shape
from labkit.query_logs.statement_kinds import StatementKind
from labkit.query_logs.templates import LIST_SLOT, SLOT, Template
from labkit.workloads.sql.queries import NEW_SESSION_COMMENT, RETRY_COMMENT

_VALUES_LENGTH = 1 << 20  # the characters that the declarations share
_MAX_PAYLOAD_LENGTH = 8 << 10  # the values that are only stored need less variety than those that select rows
_MIN_SOURCE_LENGTH = 200
_MAX_WEIGHT = 999_999_999


@dataclass(frozen=True)
class QueriesFile:
    text: str
    shapes: list[Shape]  # in the order of its events


def render_queries_file(
    sample: EventSample, models: Mapping[Template, TemplateModel], protocol: str | None
) -> QueriesFile:
    """Return the events of `sample`, the most frequent first. `protocol` overrides the logged one of each statement."""
    return _Writer(sample, models, protocol).render_file()


class _Writer:
    def __init__(self, sample: EventSample, models: Mapping[Template, TemplateModel], protocol: str | None) -> None:
        self._sample, self._models, self._protocol = sample, models, protocol
        self._inserted_id_names: dict[int, str] = {}  # by the index of the inserting step
        # For each source, the names of its draws. A draw has one name for each of the source's slots.
        self._draw_names: dict[Source, list[list[str]]] = defaultdict(list)
        self._source_weights: dict[Source, float] = defaultdict(float)
        self._offset_names: dict[tuple[str, int], str] = {}  # by base name and offset
        self._names: set[str] = set()
        self._name_counts: Counter[str] = Counter()
        self._current_protocol = ""

    def render_file(self) -> QueriesFile:
        weights = {shape: each.weight for shape, each in self._sample.shapes.items()}
        scale = min(1, _MAX_WEIGHT / max(weights.values()))
        shapes_by_session: dict[Session, list[Shape]] = defaultdict(list)
        for shape in sorted(weights, key=weights.__getitem__, reverse=True):
            shapes_by_session[shape.session].append(shape)
        has_writes = any(template.kind is StatementKind.WRITE for template in self._sample.list_templates())
        paragraphs = [f"-- {RETRY_COMMENT}"] * has_writes
        for session, shapes in shapes_by_session.items():
            is_named = session.database and session.database not in SYSTEM_SCHEMAS
            set_up = [*[f"USE {quote_identifier(session.database or '')}"] * bool(is_named), *session.settings]
            lines = [f"-- {NEW_SESSION_COMMENT}"] * (len(shapes_by_session) > 1) + [f"{each};" for each in set_up]
            paragraphs += ["\n".join(lines), *(self._render_event(shape, weights[shape] * scale) for shape in shapes)]
        paragraphs.append("\n".join(self._render_declarations()))
        ordered_shapes = [shape for shapes in shapes_by_session.values() for shape in shapes]
        return QueriesFile("\n\n".join(filter(None, paragraphs)) + "\n", ordered_shapes)

    def _render_event(self, shape: Shape, weight: float) -> str:
        models = [self._models[step.template] for step in shape.steps]
        values = self._assign_values(shape, models, weight)
        lines = []
        for index, step in enumerate(shape.steps):
            protocol = self._protocol or ("prepared" if step.is_prepared else "text")
            if protocol != self._current_protocol:
                self._current_protocol = protocol
                lines.append(f"-- protocol: {protocol}")
            if index == 0:
                lines.append(f"-- weight: {distributions.format_weight(weight)}")
            slot_indices = range(len(models[index].columns))
            rows = [
                [values.get(Location(index, row, slot), "") for slot in slot_indices] for row in range(step.row_count)
            ]
            lines.append(f"{_render_statement(step.template, rows)};")
        return "\n".join(lines)

    def _assign_values(self, shape: Shape, models: list[TemplateModel], weight: float) -> dict[Location, str]:
        """Return the literal or the placeholder of each slot of `shape`, whose steps have `models`."""
        links = ShapeLinks(shape, self._sample.shapes[shape], models)
        row_names: dict[tuple[int, int, Source], list[str]] = {}  # by step, row and source
        draw_counts: Counter[Source] = Counter()

        def get_binding(location: Location) -> Constant | Copy | Draw:
            return links.key_draws.get(location, models[location.step].bindings[location.slot])

        def get_placeholder(location: Location, draw: Draw) -> str:
            if (key := (location.step, location.row, draw.source)) not in row_names:
                row_names[key] = self._get_draw_names(draw.source, draw_counts[draw.source])
                draw_counts[draw.source] += 1
                self._source_weights[draw.source] += weight
            return f":{row_names[key][draw.column]}"

        values = {location: self._get_inserted_id(step) for location, step in links.inserting_steps.items()}
        # A value that is drawn with others in a later statement is taken from there, so that those stay together.
        for location, first in links.first_locations.items():
            binding, is_free = get_binding(location), first not in values and first not in links.key_draws
            if is_free and isinstance(binding, Draw) and _is_joint(binding) and not _is_joint(get_binding(first)):
                values[first] = get_placeholder(location, binding)
        for location in links.iterate_locations():
            binding = get_binding(location)
            if location in values:
                continue
            if location in links.first_locations:
                values[location] = values[links.first_locations[location]]
            elif isinstance(binding, Constant):
                values[location] = binding.literal
            elif isinstance(binding, Copy):
                base = (
                    values.get(replace(location, slot=binding.slot)) or values[Location(location.step, 0, binding.slot)]
                )
                values[location] = self._add_offset(base, binding.offset)
            else:
                values[location] = get_placeholder(location, binding)
        return values

    def _get_inserted_id(self, step_index: int) -> str:
        if step_index not in self._inserted_id_names:
            self._inserted_id_names[step_index] = self._create_name("inserted_id")
        return f":{self._inserted_id_names[step_index]}"

    def _get_draw_names(self, source: Source, index: int) -> list[str]:
        """Return the names of the draw number `index` from `source`. Events reuse them, since each draws anew."""
        if index == len(self._draw_names[source]):
            self._draw_names[source].append([self._create_name(stem) for stem in source.names])
        return self._draw_names[source][index]

    def _create_name(self, stem: str) -> str:
        name = stem
        while name in self._names:
            self._name_counts[stem] += 1
            name = f"{stem}_{self._name_counts[stem] + 1}"
        self._names.add(name)
        return name

    def _add_offset(self, base: str, offset: int) -> str:
        if not offset or not base.startswith(":"):
            return str(int(base) + offset) if offset and distributions.INTEGER.fullmatch(base) else base
        if (base, offset) not in self._offset_names:
            self._offset_names[base, offset] = self._create_name(f"{base[1:]}_end")
        return f":{self._offset_names[base, offset]}"

    def _render_declarations(self) -> list[str]:
        sources = self._draw_names
        # The sources of one column's new keys have the same start, and so share a counter.
        maximum_keys: Counter[tuple[str, str]] = Counter()
        for source in sources:
            if source.table_key:
                maximum_keys |= {source.table_key: source.max_key}
        total_weight = sum(weight for source, weight in self._source_weights.items() if source.is_filter) or 1
        lines = []
        for source, draws in sources.items():
            share = self._source_weights[source] / total_weight
            max_length = (
                _VALUES_LENGTH * share if source.is_filter else min(_MAX_PAYLOAD_LENGTH, _VALUES_LENGTH / len(sources))
            )
            if source.table_key:
                text = f"serial({maximum_keys[source.table_key] + 1})"
            else:
                text = source.text or self._format_distribution(source, max(_MIN_SOURCE_LENGTH, int(max_length)))
            names = (f"({', '.join(draw)})" if len(draw) > 1 else draw[0] for draw in draws)
            lines.append(f"-- param {', '.join(names)}: {text}")
        lines += [f"-- param {name}: inserted_id({index + 1})" for index, name in self._inserted_id_names.items()]
        return lines + [
            f"-- param {name}: {base} {'-' if offset < 0 else '+'} {abs(offset)}"
            for (base, offset), name in self._offset_names.items()
        ]

    def _format_distribution(self, source: Source, max_length: int) -> str:
        values, rng = source.columns[0], self._sample.rng
        if len(source.columns) > 1:
            return distributions.format_rows_source(zip(*source.columns, strict=True), max_length, rng)
        if isinstance(values[0], tuple):
            return distributions.format_list_source(values, max_length, rng)
        return distributions.format_source(list(map(str, values)), max_length, rng)


def _is_joint(binding: Constant | Copy | Draw) -> bool:
    return isinstance(binding, Draw) and len(binding.source.names) > 1


def _render_statement(template: Template, rows: list[list[str]]) -> str:
    """Return `template` with the values of `rows`. Only the first has those outside the repeated row."""
    span, row_slots = template.row_span, template.row_slots
    row_tokens = template.tokens[span.start : span.stop]
    tokens = [*template.tokens[: span.stop], *[", ", *row_tokens] * (len(rows) - 1), *template.tokens[span.stop :]]
    repeated_values = (row[slot] for row in rows[1:] for slot in row_slots)
    values = iter([*rows[0][: row_slots.stop], *repeated_values, *rows[0][row_slots.stop :]])
    pieces: list[str] = []
    was_slot = False
    for token in tokens:
        is_slot = token in (SLOT, LIST_SLOT)
        piece = next(values) if is_slot else token
        # Without a space, a placeholder would join a word, and two minus signs would start a comment.
        boundary = pieces[-1][-1] + piece[0] if pieces else ""
        if boundary == "--" or ((is_slot or was_slot) and re.fullmatch(r"[\w$:'\"]{2}", boundary)):
            pieces.append(" ")
        pieces.append(piece)
        was_slot = is_slot
    return "".join(pieces)
