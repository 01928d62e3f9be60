"""The types that planning, the run directory and the reports share.

`Variant`, `Cell` and `SkippedVariant` are stored in run.json and hashed into the resume fingerprint. A field's key
there is its `STORED_KEY` metadata, or else its own name: give a field that metadata before renaming it. A new field
needs the metadata `IS_OPTIONAL`, which omits it while it is empty, so that stored runs keep their fingerprints.
"""

from dataclasses import dataclass, field
from typing import Any

STORED_KEY = "stored_key"
IS_OPTIONAL = "is_optional"
TWIN = "(twin)"  # the A/A baseline: a second, identical baseline; no variant of the user's can have this name
MIN_BLOCK_COUNT = 4  # before the width of an interval may end the measuring
MIN_BLOCKS_DESPITE_LIMIT = 3  # fewer give an interval too wide to read


@dataclass(frozen=True)
class Variant:
    """One configuration of a server that the matrix measures."""

    name: str
    controls: dict[str, dict[str, Any]]  # level and options, for every control
    settings: dict[str, str | None]
    storage_levels: dict[str, dict[str, Any]]  # those of `controls` that change how data is stored
    budget: float | None = None  # the maximum cost, in percent
    server: str | None = field(default=None, metadata={IS_OPTIONAL: True})  # set in all variants or in none
    settings_file: str | None = field(default=None, metadata={IS_OPTIONAL: True})  # its name
    file_options: list[str] = field(default_factory=list, metadata={IS_OPTIONAL: True})  # the `settings` from that file

    @property
    def explicit_settings(self) -> dict[str, str | None]:
        """Those of `settings` that the matrix itself has."""
        return {name: value for name, value in self.settings.items() if name not in self.file_options}

    def get_level(self, control: str) -> str:
        return str(self.controls[control]["level"])

    def get_changes_from(self, baseline: Variant) -> frozenset[tuple[str, str]]:
        """Return the name and the `repr` of the value of each control, setting or server that is not `baseline`'s."""
        values, baseline_values = (
            {**variant.controls, **variant.settings, "server": variant.server} for variant in (self, baseline)
        )
        missing = object()
        return frozenset(
            (name, repr(values.get(name)))
            for name in values | baseline_values
            if values.get(name, missing) != baseline_values.get(name, missing)
        )


@dataclass(frozen=True)
class Cell:
    """One workload at one thread count. Every variant is compared with the baseline in it."""

    id: str
    # The workload's index in the matrix.
    workload_index: int = field(metadata={STORED_KEY: "series"})
    workload: str
    threads: int
    rate: float | None
    params: dict[str, Any] = field(hash=False)
    unit: str
    # The controls and settings that cannot affect this workload.
    unmeasured_controls: list[str] = field(default_factory=list, hash=False, metadata={STORED_KEY: "unpriced"})
    # A key of `params`, such as "driver", whose values are compared with one another.
    compared_parameter: str | None = field(default=None, metadata={STORED_KEY: "rival"})
    notes: list[str] = field(default_factory=list, hash=False)

    def can_measure(self, variant: Variant, baseline: Variant) -> bool:
        """Return False if `variant` differs from `baseline`, but only in ways that cannot affect this workload."""
        changed = {name for name, _ in variant.get_changes_from(baseline)}
        return not changed or not changed <= set(self.unmeasured_controls)

    def is_compared_with(self, other: Cell) -> bool:
        """Return whether this cell has a `compared_parameter`, and differs from `other` in nothing else."""
        key, other_key = (
            (cell.workload_index, cell.threads, {**cell.params, self.compared_parameter: None})
            for cell in (self, other)
        )
        return bool(self.compared_parameter) and key == other_key


@dataclass(frozen=True)
class SkippedVariant:
    """A variant that cannot run on `server`."""

    server: str
    variant: str
    reason: str
