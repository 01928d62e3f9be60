"""The interface between the coordinator and the two schedules."""

from dataclasses import dataclass
from typing import Protocol

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import SliceTimingRecord
from labkit.results.model import Cell
from labkit.results.records import BlockRecord

INITIAL_OVERHEAD_SECONDS = 0.1  # assumed until a block has been measured


@dataclass(frozen=True)
class BlockRequest:
    """The next block to measure."""

    variants: dict[Cell, list[str]]  # the cells, each with the names of its variants
    timings: dict[str, SliceTimingRecord]  # by cell id; a cell has none before its first block
    max_seconds: float
    overhead_seconds: float  # the expected time outside restarts and load
    is_pilot: bool = False  # whether the block only shows what blocks will cost, and its samples are discarded


@dataclass(frozen=True)
class Overrun:
    """The shortest measuring that gives intervals, where that exceeds the time limit."""

    seconds: float
    time_limit: float
    block_count: int
    trial_count: int  # pairs of an instance and a cell, over one block of each workload
    slowest_cell: Cell
    slowest_trial_seconds: float


class Schedule(Protocol):
    """Chooses the blocks of one group run."""

    elapsed_seconds: float  # the total duration of the blocks added so far
    unrecorded_pilot_seconds: float = 0.0  # the part of that which the next block must record, as `pilot_seconds`

    def get_next_request(self, machine: str = "") -> BlockRequest | None:
        """Return the block that `machine` should measure next, or None if it has finished."""

    def add_block(self, block: BlockRecord) -> None:
        """Account for a measured `block`."""

    def add_pilot_block(self, block: BlockRecord) -> None:
        """Account for the `block` of a request with `is_pilot`. Only a schedule that makes those needs this."""
        return

    def estimate_overrun(self) -> Overrun | None:
        """Return the shortest measuring that gives intervals if it is known to exceed the time limit, else None."""
        return None

    def drop_variant(self, variant: str) -> None:
        """Request no more samples of `variant`."""

    def drop_cell(self, variant: str, cell: Cell) -> None:
        """Request no more samples of `variant` in `cell`."""

    def get_max_half_width_pct(self) -> float | None:
        """Return the half-width of the widest interval so far, or None if there is no interval."""

    def estimate_remaining_seconds(self) -> float:
        """Return the expected duration of the blocks still to come."""


def get_overhead_seconds(block: BlockRecord) -> float:
    """Return the time that `block` spent neither under load nor restarting."""
    return float(max(0.0, block.seconds - block.load_seconds - block.restart_seconds))
