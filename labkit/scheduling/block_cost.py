"""The minimum duration of a block, extrapolated from a block that was measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import SliceTimingRecord, estimate_min_trial_seconds
from labkit.results.model import Cell
from labkit.results.records import BlockRecord
from labkit.scheduling.schedule import get_overhead_seconds

_MAX_GENERATOR_SECONDS = 0.2  # any further overhead is taken to be the same for any number of instances
_SNAPSHOT_FRACTION = 0.5  # of an instance's first restart, roughly


@dataclass(frozen=True)
class BlockCost:
    """The seconds that a block costs whatever its time limit: for each instance, except `fixed_seconds`."""

    restart_seconds: float
    generator_seconds: float  # in each cell
    fixed_seconds: float  # for the whole block, such as starting the module on a remote host
    timings: Mapping[str, SliceTimingRecord]  # by cell id

    @classmethod
    def from_block(cls, block: BlockRecord, *, has_snapshot: bool) -> Self:
        """Return the costs in `block`. With `has_snapshot`, its restarts included taking the instances' snapshots."""
        instance_count = len({variant for cell in block.cells for variant in cell.samples})
        trial_count, overhead_seconds = sum(len(cell.samples) for cell in block.cells), get_overhead_seconds(block)
        return cls(
            block.restart_seconds / instance_count * (1 - _SNAPSHOT_FRACTION * has_snapshot),
            min(_MAX_GENERATOR_SECONDS, overhead_seconds / trial_count),
            max(0.0, overhead_seconds - _MAX_GENERATOR_SECONDS * trial_count),
            {cell.cell_id: cell.timing for cell in block.cells},
        )

    def estimate_trial_seconds(self, cell: Cell) -> float:
        """Return one instance's minimum time in `cell`: for its load generator, its warm-up and one slice."""
        return self.generator_seconds + estimate_min_trial_seconds(self.timings.get(cell.id))

    def estimate_block_seconds(self, variants: Mapping[Cell, Sequence[str]]) -> float:
        """Return the minimum duration of a block that measures `variants`, which are names by cell."""
        instance_count = len({name for names in variants.values() for name in names})
        trial_seconds = sum(len(names) * self.estimate_trial_seconds(cell) for cell, names in variants.items())
        return self.fixed_seconds + instance_count * self.restart_seconds + trial_seconds
