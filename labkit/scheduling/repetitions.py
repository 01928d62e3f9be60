"""Scheduling variants that cannot share a host: which group runs are still due, and the blocks of one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import SliceTimingRecord
from labkit.analysis.metrics import get_primary_metric
from labkit.analysis.samples import SampleTable
from labkit.planning.plan import GroupRun, Plan
from labkit.results.model import TWIN, Cell
from labkit.results.records import BlockRecord, FailureRecord, ProofsRecord, ResumedRecord, RunRecord, SkipRecord
from labkit.scheduling.schedule import INITIAL_OVERHEAD_SECONDS, BlockRequest, Schedule, get_overhead_seconds


class RepetitionState:
    """Which group runs of `plan` are complete, and which variants have failed, according to `records`."""

    def __init__(self, plan: Plan, records: Iterable[RunRecord]) -> None:
        self._plan, self._baseline = plan, plan.variants[0]
        self._blocks: list[BlockRecord] = []
        self._completed: set[tuple[int | None, str, str]] = set()  # repetition, server and variant
        self._disproven: set[tuple[str, str | None]] = set()  # server and variant
        self._failed_until_resumed: set[tuple[str, str | None]] = set()  # the variant is None for a whole group
        for record in records:
            self._add_record(record)

    def get_dropped_variants(self, server: str) -> set[str]:
        """Return the variants of `server` whose result no further group run can produce or improve."""
        names = self._get_planned_variants(server)
        dropped = {name for name in names if (server, name) in self._disproven | self._failed_until_resumed}
        has_host_failed = any(variant is None for _, variant in self._failed_until_resumed)
        has_no_comparison = self._baseline.name in dropped or names - dropped <= {self._baseline.name, TWIN}
        return names if has_host_failed or has_no_comparison else dropped

    def is_due(self, group_run: GroupRun) -> bool:
        """Return whether `group_run` has an incomplete variant, and the repetitions before it have not converged."""
        server = group_run.group.server.name
        names = {variant.name for variant in group_run.group.variants} - self.get_dropped_variants(server)
        is_incomplete = any((group_run.repetition, server, name) not in self._completed for name in names)
        # Only a whole pair of mirrored repetitions is balanced, so the stopping rule considers whole pairs.
        return is_incomplete and not self._has_converged(server, repetition_count=(group_run.repetition or 0) // 2 * 2)

    def get_timings(self, server: str) -> dict[str, SliceTimingRecord]:
        """Return each cell's first timing by cell id, so that all host configurations get equal warm-ups and slices."""
        cells = (cell for block in reversed(self._blocks) if block.server == server for cell in block.cells)
        return {cell.cell_id: cell.timing for cell in cells}

    def _get_planned_variants(self, server: str) -> set[str]:
        groups = (group for group in self._plan.groups if group.server.name == server)
        return {variant.name for group in groups for variant in group.variants}

    def _has_converged(self, server: str, repetition_count: int) -> bool:
        """Return whether the first `repetition_count` repetitions give every comparison the matrix's precision."""
        samples = SampleTable(self._baseline.name)
        for block in self._blocks:
            if block.server == server and (block.repetition or 0) < repetition_count:
                samples.add_block(block)
        remaining = self._get_planned_variants(server) - self.get_dropped_variants(server)
        comparisons = (
            samples.compare_with_baseline(cell, variant.name, get_primary_metric(cell))
            for variant in self._plan.variants[1:]
            if variant.name in remaining
            for cell in self._plan.cells
            if cell.can_measure(variant, self._baseline)
        )
        precision = self._plan.matrix.precision
        return all(comparison and comparison.effect.has_converged(precision) for comparison in comparisons)

    def _add_record(self, record: RunRecord) -> None:
        match record:
            case BlockRecord():
                self._blocks.append(record)
            case ResumedRecord():
                self._failed_until_resumed.clear()
            case SkipRecord() | FailureRecord(cell_id=None) | ProofsRecord(status="unknown"):
                self._failed_until_resumed.add((record.server, record.variant))
            case ProofsRecord(status="fail"):
                self._disproven.add((record.server, record.variant))
            case ProofsRecord(completes_variant=True):
                self._completed.add((record.repetition, record.server, record.variant))


class FixedDurationSchedule(Schedule):
    """The schedule of `group_run` in a repetition. Its duration is the same for any results and on every machine."""

    def __init__(self, plan: Plan, group_run: GroupRun, timings: Mapping[str, SliceTimingRecord]) -> None:
        variants = group_run.group.variants
        self.seconds = (
            plan.matrix.time_limit * len(variants) / sum(len(each.group.variants) for each in plan.group_runs)
        )
        self._variants = {
            cell: [variant.name for variant in variants if cell.can_measure(variant, plan.variants[0])]
            for cell in plan.cells
        }
        cell_counts = Counter(cell.workload_index for cell in plan.cells)
        self._time_limits = {index: self.seconds * count / cell_counts.total() for index, count in cell_counts.items()}
        self._workload_indices = {cell.id: cell.workload_index for cell in plan.cells}
        self._timings = dict(timings)
        # By machine and workload index.
        self._block_seconds: dict[tuple[str | None, int], list[float]] = defaultdict(list)
        self._overhead_seconds = INITIAL_OVERHEAD_SECONDS
        self.elapsed_seconds = 0.0

    def add_block(self, block: BlockRecord) -> None:
        for cell in block.cells:
            self._timings.setdefault(cell.cell_id, cell.timing)
        self._block_seconds[block.machine, self._workload_indices[block.cells[0].cell_id]].append(block.seconds)
        self._overhead_seconds = get_overhead_seconds(block)
        self.elapsed_seconds += block.seconds

    def drop_variant(self, variant: str) -> None:
        for cell in self._variants:
            self.drop_cell(variant, cell)

    def drop_cell(self, variant: str, cell: Cell) -> None:
        self._variants[cell] = [name for name in self._variants[cell] if name != variant]

    def get_next_request(self, machine: str = "") -> BlockRequest | None:
        """Alternate among the workloads, each until another block on `machine` would exceed its time limit."""
        for index in sorted(self._time_limits, key=lambda index: len(self._block_seconds[machine, index])):
            durations, time_limit = self._block_seconds[machine, index], self._time_limits[index]
            variants = {cell: names for cell, names in self._variants.items() if cell.workload_index == index and names}
            if variants and (not durations or sum(durations) + durations[-1] <= time_limit):
                return BlockRequest(variants, self._timings, time_limit, self._overhead_seconds)
        return None

    def get_max_half_width_pct(self) -> None:
        """Return None: one group run is one replicate, which gives no interval."""

    def estimate_remaining_seconds(self) -> float:
        return max(0.0, self.seconds - self.elapsed_seconds)
