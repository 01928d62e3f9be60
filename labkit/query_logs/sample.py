"""A sample of a log's events and values that fits in bounded memory, however long the log is."""

import random
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from labkit.query_logs.templates import Layout, Row, Template

LoggedStatement = tuple[Layout, tuple[str, ...], bool]  # its layout, its literals, and whether it was prepared

_MAX_SAMPLED_ROWS = 20_000  # for each template
_MIN_SAMPLED_ROWS = 16
_MAX_INSTANCES = 8  # for each shape
_MAX_BYTES = 96 << 20
BYTES_PER_OBJECT = 64


class Session(NamedTuple):
    database: str | None
    settings: tuple[str, ...]  # SET statements


class Step(NamedTuple):
    template: Template
    row_count: int
    is_prepared: bool


class Shape(NamedTuple):
    """The events that differ only in their values."""

    session: Session
    steps: tuple[Step, ...]


@dataclass(slots=True)
class ShapeSample:
    weight: float = 0  # how many events it stands for
    # The rows of each step of its first few transactions, which show the values that those steps share.
    instances: list[list[list[Row]]] = field(default_factory=list)


class EventSample:
    """The shapes of the events that were added. Each template holds a uniform sample of its rows."""

    def __init__(self) -> None:
        self.shapes: dict[Shape, ShapeSample] = {}
        self.statement_count = 0
        self.added_statement_count = 0  # the part of that which is a BEGIN or an end that the log only implies
        self.is_reduced = False  # whether some shapes stand for others
        self.rng = random.Random(1)  # the same logs give the same file
        self._row_limit = _MAX_SAMPLED_ROWS
        self._bytes = 0

    def add_event(self, session: Session, statements: list[LoggedStatement]) -> None:
        key = (session, tuple([(layout.template, layout.row_count, prepared) for layout, _, prepared in statements]))
        shape_sample = self.shapes.get(key)  # type: ignore[call-overload]  # a named tuple is slower to build
        if shape_sample is None:
            shape = Shape(session, tuple(Step(*step) for step in key[1]))
            shape_sample = self.shapes[shape] = ShapeSample()
            self._bytes += _estimate_shape_bytes(shape)
        shape_sample.weight += 1
        self.statement_count += len(statements)
        if len(shape_sample.instances) < _MAX_INSTANCES and (len(statements) > 1 or statements[0][0].row_count > 1):
            shape_sample.instances.append([layout.extract_rows(literals) for layout, literals, _ in statements])
            self._bytes += sum(map(_estimate_rows_bytes, shape_sample.instances[-1]))
        draw_fraction, row_limit = self.rng.random, self._row_limit
        for layout, literals, _ in statements:
            template = layout.template
            template.statement_count += 1
            for row in layout.extract_rows(literals) if layout.positions else (literals,):
                template.row_count += 1
                rows = template.sampled_rows
                if len(rows) < row_limit and (literals or not rows):
                    self._bytes += _estimate_rows_bytes([row]) + (0 if rows else _estimate_template_bytes(template))
                    rows.append(row)
                elif (index := int(draw_fraction() * template.row_count)) < len(rows):
                    self._bytes += _estimate_rows_bytes([row]) - _estimate_rows_bytes([rows[index]])
                    rows[index] = row
        if self._bytes > _MAX_BYTES:
            self._reduce_memory()

    def list_templates(self) -> list[Template]:
        return list(dict.fromkeys(step.template for shape in self.shapes for step in shape.steps))

    def keep_shapes(self, weights: Mapping[Shape, float]) -> None:
        """Keep only the shapes of `weights`, with those weights, and release the rows that no shape needs any more."""
        templates = self.list_templates()
        self.shapes = {shape: ShapeSample(weight, self.shapes[shape].instances) for shape, weight in weights.items()}
        for template in {*templates}.difference(self.list_templates()):
            template.sampled_rows, template.row_count = [], 0

    def reduce_shapes(self, limit: int) -> None:
        """Keep at most `limit` shapes, with weights that leave each statement's expected frequency unchanged."""
        self.is_reduced = True
        self.keep_shapes(reduce_weights({shape: each.weight for shape, each in self.shapes.items()}, limit, self.rng))

    def _reduce_memory(self) -> None:
        """Halve each template's rows or the number of shapes, whichever takes more memory, until there is room."""
        while True:
            templates = self.list_templates()
            row_bytes = sum(_estimate_rows_bytes(template.sampled_rows) for template in templates)
            shape_bytes = sum(map(_estimate_template_bytes, templates)) + sum(
                _estimate_shape_bytes(shape)
                + sum(_estimate_rows_bytes(rows) for each in sample.instances for rows in each)
                for shape, sample in self.shapes.items()
            )
            self._bytes = row_bytes + shape_bytes
            if self._bytes <= _MAX_BYTES * 0.6 or (len(self.shapes) == 1 and self._row_limit == 1):
                return
            excess_rows = [each.sampled_rows[_MIN_SAMPLED_ROWS:] for each in templates]
            if sum(map(_estimate_rows_bytes, excess_rows)) < self._bytes / 2 and len(self.shapes) > 1:
                self.reduce_shapes(len(self.shapes) // 2)
                continue
            self._row_limit = max(1, self._row_limit // 2)
            for template in templates:
                if len(template.sampled_rows) > self._row_limit:
                    template.sampled_rows = self.rng.sample(template.sampled_rows, self._row_limit)


def reduce_weights[K: Hashable](weights: Mapping[K, float], limit: int, rng: random.Random) -> dict[K, float]:
    """Return at most `limit` of `weights`, with the same total and the same expected weight for each key.

    Keys above a threshold keep their weights. The others are sampled in proportion to theirs, and get the threshold.
    """
    if len(weights) <= limit:
        return dict(weights)
    keys = sorted(weights, key=weights.__getitem__, reverse=True)
    kept: dict[K, float] = {}
    remaining_weight = sum(weights.values())
    while len(kept) < limit - 1 and weights[key := keys[len(kept)]] * (limit - len(kept)) >= remaining_weight:
        kept[key] = weights[key]
        remaining_weight -= weights[key]
    threshold, light_keys = remaining_weight / (limit - len(kept)), keys[len(kept) :]
    rng.shuffle(light_keys)
    position = -rng.random() * threshold
    for key in light_keys:
        position += weights[key]
        if position > 0 and len(kept) < limit:
            kept[key] = threshold
            position -= threshold
    return kept


def _estimate_rows_bytes(rows: Iterable[Row]) -> int:
    size = 0
    for row in rows:
        size += BYTES_PER_OBJECT
        for value in row:
            size += BYTES_PER_OBJECT + (len(value) if isinstance(value, str) else _estimate_rows_bytes([value]))
    return size


def _estimate_template_bytes(template: Template) -> int:
    return BYTES_PER_OBJECT * (8 + 2 * len(template.tokens)) + sum(map(len, template.tokens))


def _estimate_shape_bytes(shape: Shape) -> int:
    return BYTES_PER_OBJECT * (8 + 2 * len(shape.steps)) + sum(map(len, shape.session.settings))
