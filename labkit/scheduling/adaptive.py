"""The schedule of a group whose variants share a host: it measures until every interval is narrow enough."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import SliceTimingRecord
from labkit.analysis.metrics import get_primary_metric
from labkit.analysis.samples import SampleTable
from labkit.analysis.statistics import Effect
from labkit.results.model import MIN_BLOCK_COUNT, MIN_BLOCKS_DESPITE_LIMIT, TWIN, Cell, Variant
from labkit.results.records import BlockRecord
from labkit.scheduling.block_cost import BlockCost
from labkit.scheduling.schedule import INITIAL_OVERHEAD_SECONDS, BlockRequest, Overrun, Schedule, get_overhead_seconds

# Blocks are shortened until this many fit. A latency's variance is not pooled, so a fixed rate needs more of them.
_MIN_BLOCKS_WITHIN_LIMIT, _MIN_FIXED_RATE_BLOCKS_WITHIN_LIMIT = MIN_BLOCK_COUNT, 7
# A fourth block halves an interval's square, so further blocks are worth up to half of the time for slices.
_MIN_SPARE_FRACTION = 0.5
_ASYMPTOTIC_QUANTILE = 2.2  # about where the t quantile, with its widening, levels off
_MIN_LAST_BLOCK_RATIO = 1.5  # a further block needs this multiple of its minimum duration
_MAX_UNREPORTED_OVERRUN_RATIO = 1.1
_PILOT_TIMING: SliceTimingRecord = {"warm_up": 0.01, "slice": 0.02, "settled": True, "ramps": False}

BlockVariants = dict[Cell, list[str]]


class AdaptiveSchedule(Schedule):
    """Requests blocks until every half-width is at most `precision` percent, or `time_limit` seconds have passed.

    The first of `variants` is the baseline. Each of `cell_groups` holds cells that are measured in the same blocks.
    Before its first block, each group with a cell in `piloted_cells` gets a pilot block, which only shows its cost.
    """

    def __init__(
        self,
        cell_groups: Sequence[Sequence[Cell]],
        variants: Sequence[Variant],
        precision: float,
        time_limit: float,
        piloted_cells: Collection[Cell] = (),
    ) -> None:
        self._cell_groups, self._precision, self._time_limit = cell_groups, precision, time_limit
        self._cells = {cell.id: cell for group in cell_groups for cell in group}
        self._group_indices = {cell.id: index for index, group in enumerate(cell_groups) for cell in group}
        self._variants = [variant.name for variant in variants]
        self._measurable = {
            cell: {variant.name for variant in variants if cell.can_measure(variant, variants[0])}
            for cell in self._cells.values()
        }
        self._dropped: dict[Cell, set[str]] = defaultdict(set)
        self._samples = SampleTable(variants[0].name)
        self._effects: dict[tuple[str, str], Effect] = {}  # by cell id and variant
        self._timings: dict[str, SliceTimingRecord] = {}
        # These three are by index in `cell_groups`.
        self._block_seconds: dict[int, list[float]] = defaultdict(list)
        self._costs: dict[int, BlockCost] = {}
        self._overhead_seconds: dict[int, float] = {}
        self._unpiloted_indices = {self._group_indices[cell.id] for cell in piloted_cells}
        self.unrecorded_pilot_seconds = 0.0
        self.elapsed_seconds = 0.0

    def add_block(self, block: BlockRecord) -> None:
        self._samples.add_block(block)
        for measured in block.cells:
            cell = self._cells[measured.cell_id]
            self._timings[cell.id] = measured.timing
            for variant in measured.samples:
                if comparison := self._samples.compare_with_baseline(cell, variant, get_primary_metric(cell)):
                    self._effects[cell.id, variant] = comparison.effect
        index = self._add_cost(block)
        self._block_seconds[index].append(block.seconds)
        self._overhead_seconds[index] = get_overhead_seconds(block)
        self.elapsed_seconds += block.pilot_seconds - self.unrecorded_pilot_seconds
        self.unrecorded_pilot_seconds = 0.0

    def add_pilot_block(self, block: BlockRecord) -> None:
        self._add_cost(block)
        self.unrecorded_pilot_seconds += block.seconds

    def drop_variant(self, variant: str) -> None:
        """Request no more samples of `variant`, or of any variant if it is the baseline."""
        is_baseline = variant == self._samples.baseline
        self._variants = [] if is_baseline else [name for name in self._variants if name != variant]

    def drop_cell(self, variant: str, cell: Cell) -> None:
        """Request no more samples of `variant` in `cell`, or none in `cell` at all if it is the baseline."""
        self._dropped[cell].update(self._variants if variant == self._samples.baseline else [variant])

    def get_next_request(self, machine: str = "") -> BlockRequest | None:
        """Return a block of the comparisons that are still too wide, sharing the time evenly among their cells."""
        pending = self._list_pending_blocks()
        if unpiloted := self._unpiloted_indices & pending.keys():
            cells = pending[min(unpiloted)]
            timings = dict.fromkeys((cell.id for cell in cells), _PILOT_TIMING)
            return BlockRequest({cell: [self._samples.baseline] for cell in cells}, timings, 0, 0, is_pilot=True)
        spare_seconds = self._time_limit - self.elapsed_seconds - self._estimate_min_remaining_seconds(pending)
        candidates = [index for index in pending if self._has_time_for_block(index, pending[index], spare_seconds)]
        if not candidates:
            return None
        index = min(candidates, key=self._get_group_usage)
        overhead_seconds = self._overhead_seconds.get(index, INITIAL_OVERHEAD_SECONDS)
        return BlockRequest(pending[index], self._timings, self._compute_max_seconds(index, pending), overhead_seconds)

    def get_max_half_width_pct(self) -> float | None:
        compared = self._list_compared_variants()
        half_widths = [effect.half_width_pct for (_, variant), effect in self._effects.items() if variant in compared]
        return max(half_widths, default=None)

    def estimate_remaining_seconds(self) -> float:
        """Extrapolate from the intervals so far, which narrow with the square root of the block count."""
        seconds, pending = 0.0, self._list_pending_blocks()
        for index, variants in pending.items():
            durations = self._block_seconds[index]
            block_count = max(self._estimate_missing_blocks(cell) for cell in variants)
            seconds += block_count * durations[-1] if len(durations) > 1 else math.inf
        return max(min(seconds, self._time_limit - self.elapsed_seconds), self._estimate_min_remaining_seconds(pending))

    def estimate_overrun(self) -> Overrun | None:
        pending = self._list_pending_blocks()
        seconds = self.elapsed_seconds + self._estimate_min_remaining_seconds(pending)
        if seconds <= _MAX_UNREPORTED_OVERRUN_RATIO * self._time_limit or self._unpiloted_indices & pending.keys():
            return None
        trials = [
            (self._costs[index].estimate_trial_seconds(cell), cell, len(names))
            for index, variants in pending.items()
            for cell, names in variants.items()
            if index in self._costs and self._count_blocks(index) < MIN_BLOCKS_DESPITE_LIMIT
        ]
        if not trials:
            return None
        trial_seconds, cell, _ = max(trials, key=lambda trial: trial[0])
        trial_count = sum(count for _, _, count in trials)
        return Overrun(seconds, self._time_limit, MIN_BLOCKS_DESPITE_LIMIT, trial_count, cell, trial_seconds)

    def _add_cost(self, block: BlockRecord) -> int:
        """Account for the time of `block`, and return the index of its cell group."""
        index = self._group_indices[block.cells[0].cell_id]
        self._costs[index] = BlockCost.from_block(block, has_snapshot=not self._block_seconds[index])
        self._unpiloted_indices.discard(index)
        self.elapsed_seconds += block.seconds
        return index

    def _list_pending_blocks(self) -> dict[int, BlockVariants]:
        """Return the next block's variants for each cell group that has an interval that is too wide, by its index."""
        reference = [name for name in self._variants if name in (self._samples.baseline, TWIN)]
        pending: dict[int, BlockVariants] = defaultdict(dict)
        for cell in self._cells.values():
            if variants := self._list_unconverged_variants(cell):
                names = [name for name in dict.fromkeys(reference + variants) if name not in self._dropped[cell]]
                pending[self._group_indices[cell.id]][cell] = names
        return pending

    def _compute_max_seconds(self, index: int, pending: dict[int, BlockVariants]) -> float:
        """Return the time limit of the next block of the cell group `index`, which is one of `pending`.

        Every planned block gets the minimum duration, and a share of the rest for each of its cells.
        """
        min_seconds = {each: self._estimate_min_block_seconds(each, pending[each]) for each in pending}
        plans = []  # from the most blocks to the fewest
        for max_total in range(_MIN_FIXED_RATE_BLOCKS_WITHIN_LIMIT, MIN_BLOCKS_DESPITE_LIMIT - 1, -1):
            counts = {each: max(each == index, self._count_planned_blocks(each, max_total)) for each in pending}
            required_seconds = sum(counts[each] * min_seconds[each] for each in pending)
            plans.append((max_total, counts, max(0.0, self._time_limit - self.elapsed_seconds - required_seconds)))
        max_total, counts, spare_seconds = next(plan for plan in plans if plan[2] >= _MIN_SPARE_FRACTION * plans[-1][2])
        share = len(pending[index]) / sum(counts[each] * len(pending[each]) for each in pending)
        # Blocks of very different lengths would make the variance over blocks less certain.
        return min(min_seconds[index] + spare_seconds * share, self._time_limit / min(max_total, MIN_BLOCK_COUNT))

    def _count_blocks(self, index: int) -> int:
        """Return the fewest blocks that a pending cell of the cell group `index` has. A stored block may lack some."""
        cells = [cell for cell in self._cell_groups[index] if self._list_unconverged_variants(cell)]
        return min((len(self._samples.get_instance_samples(cell, self._samples.baseline)) for cell in cells), default=0)

    def _count_planned_blocks(self, index: int, max_total: int) -> int:
        """Return how many more blocks of the cell group `index` share the remaining time, of `max_total` at most."""
        has_fixed_rate = any(cell.rate for cell in self._cell_groups[index])
        total = _MIN_FIXED_RATE_BLOCKS_WITHIN_LIMIT if has_fixed_rate else _MIN_BLOCKS_WITHIN_LIMIT
        return max(0, min(total, max_total) - self._count_blocks(index))

    def _estimate_missing_blocks(self, cell: Cell) -> float:
        """Return how many more blocks the widest interval of `cell` needs, at least one."""
        block_counts = [1.0]
        for variant in self._list_unconverged_variants(cell):
            effect = self._effects.get((cell.id, variant))
            block_count = len(self._samples.get_instance_samples(cell, variant))
            half_width_pct = (100 + effect.change_pct) * _ASYMPTOTIC_QUANTILE * effect.standard_error if effect else 0
            block_counts.append(
                max(block_count * (half_width_pct / self._precision) ** 2, MIN_BLOCK_COUNT + 1) - block_count
            )
        return max(block_counts)

    def _estimate_min_block_seconds(self, index: int, variants: BlockVariants) -> float:
        return self._costs[index].estimate_block_seconds(variants) if index in self._costs else 0.0

    def _estimate_min_remaining_seconds(self, pending: dict[int, BlockVariants]) -> float:
        """Return the minimum duration of the `pending` blocks that are still to be measured whatever the time limit."""
        return sum(
            max(0, MIN_BLOCKS_DESPITE_LIMIT - self._count_blocks(index))
            * self._estimate_min_block_seconds(index, variants)
            for index, variants in pending.items()
        )

    def _list_compared_variants(self) -> list[str]:
        """Return the variants whose intervals must converge. The twin is one only if there is no other."""
        return [name for name in self._variants[1:] if name != TWIN] or self._variants[1:]

    def _list_unconverged_variants(self, cell: Cell) -> list[str]:
        measurable = self._measurable[cell] - self._dropped[cell]
        variants = (variant for variant in self._list_compared_variants() if variant in measurable)
        effects = {variant: self._effects.get((cell.id, variant)) for variant in variants}
        return [
            variant for variant, effect in effects.items() if not (effect and effect.has_converged(self._precision))
        ]

    def _get_group_usage(self, index: int) -> tuple[int, float]:
        """Return a sort key: the cell group's block count up to `MIN_BLOCK_COUNT`, and then its time for each cell."""
        durations = self._block_seconds[index]
        return min(self._count_blocks(index), MIN_BLOCK_COUNT), sum(durations) / len(self._cell_groups[index])

    def _has_time_for_block(self, index: int, variants: BlockVariants, spare_seconds: float) -> bool:
        if self._count_blocks(index) < MIN_BLOCKS_DESPITE_LIMIT:
            return True
        seconds = min(
            self._block_seconds[index][-1], _MIN_LAST_BLOCK_RATIO * self._estimate_min_block_seconds(index, variants)
        )
        return seconds <= spare_seconds
