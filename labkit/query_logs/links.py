"""Finds the slots of a transaction that must have the same value, a new key, or the id of a row that it inserted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from labkit.query_logs.distributions import INTEGER
from labkit.query_logs.parameters import Draw, TemplateModel
from labkit.query_logs.sample import Shape, ShapeSample
from labkit.query_logs.templates import Value

_MAX_COINCIDENCE = 0.02  # one value in two slots is a link only if it is this rare in both
_MAX_LINK_CANDIDATES = 8
_MIN_ASCENDING_FRACTION = 0.75  # of generated ids; concurrent transactions end in another order


@dataclass(frozen=True)
class Location:
    """A slot in one row of one step of a shape."""

    step: int
    row: int
    slot: int


class ShapeLinks:
    """The relations between the slots of `shape`, as its `sample` shows them. `models` are those of its steps."""

    def __init__(self, shape: Shape, sample: ShapeSample, models: Sequence[TemplateModel]) -> None:
        self._shape, self._sample, self._models = shape, sample, models
        self.first_locations = self._find_first_locations()  # of the value of each slot that repeats one
        self.key_draws = self._assign_key_draws()
        self.inserting_steps = self._find_inserting_steps()  # for each slot that holds a generated id

    def iterate_locations(self) -> Iterator[Location]:
        """Yield the location of each literal, in the order of the steps and rows."""
        for index, (step, model) in enumerate(zip(self._shape.steps, self._models, strict=True)):
            yield from (Location(index, 0, slot) for slot in range(len(model.columns)))
            row_slots = step.template.row_slots
            yield from (Location(index, row, slot) for row in range(1, step.row_count) for slot in row_slots)

    def _get_values(self, location: Location) -> tuple[Value, ...]:
        return tuple(instance[location.step][location.row][location.slot] for instance in self._sample.instances)

    def _find_first_locations(self) -> dict[Location, Location]:
        locations_by_values: dict[tuple[Value, ...], list[Location]] = defaultdict(list)
        first_locations: dict[Location, Location] = {}
        for location in self.iterate_locations() if self._sample.instances else ():
            earlier = locations_by_values[self._get_values(location)]
            # The nearest comes first, since one further back may have the same value by chance.
            for other in reversed(earlier[-_MAX_LINK_CANDIDATES:]):
                if (other.step, other.row) != (location.step, location.row) and self._is_link(other, location):
                    first_locations[location] = first_locations.get(other, other)
                    break
            earlier.append(location)
        return first_locations

    def _is_link(self, first: Location, second: Location) -> bool:
        """Return whether it is no coincidence that `first` and `second` had the same value in every instance."""
        value, *other_values = set(self._get_values(first))
        sides = [(self._models[location.step], location.slot) for location in (first, second)]
        if other_values or all(
            model.value_counts[slot][value] <= _MAX_COINCIDENCE * len(model.columns[slot]) for model, slot in sides
        ):
            return True
        # In a short log, only the names show that a new key is used again.
        names = [model.roles.slots[slot].column or "" for model, slot in sides]
        has_key = any(slot in model.key_draws for model, slot in sides)
        return has_key and first.step != second.step and (len({*names}) == 1 or all(n.endswith("id") for n in names))

    def _assign_key_draws(self) -> dict[Location, Draw]:
        """Return the draw of each new key, at the first location with its value. A key just deleted is not new."""
        deleted: set[Location] = set()
        draws: dict[Location, Draw] = {}
        for location in self.iterate_locations():
            model, first = self._models[location.step], self.first_locations.get(location, location)
            if model.roles.verb == "DELETE":
                deleted.add(first)
            elif location.slot in model.key_draws and first not in deleted:
                draws.setdefault(first, model.key_draws[location.slot])
        return draws

    def _find_inserting_steps(self) -> dict[Location, int]:
        """Map each slot that holds the AUTO_INCREMENT id of an earlier step's row to the index of that step."""
        inserts = {index: model for index, model in enumerate(self._models) if model.generates_id}
        inserting_steps = {}
        for location in self.iterate_locations() if inserts and self._sample.instances else ():
            roles = self._models[location.step].roles
            column = roles.slots[location.slot].column or ""
            stem = roles.table.lower() if column == "id" else re.sub(r"y?_?id$", "", column)
            indices = [
                index
                for index, model in inserts.items()
                if index < location.step
                and stem
                and re.search(rf"{re.escape(stem)}(y|i?e?s)?$", model.roles.table.lower())
            ]
            is_new = location not in self.first_locations and location not in self.key_draws
            if indices and column.endswith("id") and is_new and _are_ascending(self._get_values(location)):
                inserting_steps[location] = indices[-1]
        return inserting_steps


def _are_ascending(values: Sequence[Value]) -> bool:
    if not all(INTEGER.fullmatch(str(value)) for value in values):
        return False
    ascending_count = sum(int(str(first)) < int(str(second)) for first, second in pairwise(values))
    return ascending_count >= _MIN_ASCENDING_FRACTION * (len(values) - 1)
