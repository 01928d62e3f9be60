"""One server's samples, summed by cell, variant and replicate, and the comparisons that they support.

A replicate is one independent observation: a block, or in a run with repetitions, one repetition on one machine.
"""

import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from labkit.analysis import statistics
from labkit.analysis.metrics import THROUGHPUT, Metric, get_primary_metric
from labkit.analysis.pooled_variance import BATCH_COUNT, BatchedComparison, pool_variances, sum_batches
from labkit.analysis.statistics import Effect, FloatArray, Statistic
from labkit.results.model import TWIN, Cell
from labkit.results.records import BlockRecord, RawSamples


@dataclass(frozen=True)
class InstanceSamples:
    """The sum of one instance's slices in one cell of one replicate."""

    totals: dict[str, float]  # "events", "seconds", "errors" and the counters
    buckets: np.typing.NDArray[np.int32]  # the occupied buckets of the latency histogram
    counts: np.typing.NDArray[np.int32]  # the events in each of `buckets`
    batches: FloatArray  # the events and seconds of each batch of consecutive slices

    @classmethod
    def from_raw_samples(cls, raw: RawSamples) -> InstanceSamples:
        totals = {"events": sum(raw.event_counts), "seconds": sum(raw.slice_seconds), "errors": raw.error_count}
        histogram = raw.latency_histogram
        buckets, counts = np.fromiter(histogram, np.int32), np.fromiter(histogram.values(), np.int32)
        return cls(totals | raw.counters, buckets, counts, sum_batches(raw.event_counts, raw.slice_seconds))

    def __add__(self, other: InstanceSamples) -> InstanceSamples:
        buckets, indices = np.unique(np.concatenate([self.buckets, other.buckets]), return_inverse=True)
        counts = np.bincount(indices, np.concatenate([self.counts, other.counts])).astype(np.int32)
        totals = {name: total + other.totals[name] for name, total in self.totals.items()}
        return InstanceSamples(totals, buckets, counts, self.batches + other.batches)


class _SampleArrays:
    """One variant's samples in one cell, as arrays with a row for each replicate. All comparisons share them."""

    def __init__(self, samples_by_replicate: dict[int, InstanceSamples]) -> None:
        self.replicates = np.array(list(samples_by_replicate), dtype=int)
        self._samples = list(samples_by_replicate.values())

    @cached_property
    def totals(self) -> dict[str, FloatArray]:
        return {name: np.array([each.totals[name] for each in self._samples]) for name in self._samples[0].totals}

    @cached_property
    def histograms(self) -> tuple[int, np.typing.NDArray[np.int32]]:
        """The first occupied latency bucket, and the dense counts from that bucket on."""
        buckets = np.concatenate([samples.buckets for samples in self._samples])
        first, last = (int(buckets.min()), int(buckets.max())) if buckets.size else (0, 0)
        counts = np.zeros((len(self._samples), last - first + 1), np.int32)
        for row, samples in zip(counts, self._samples, strict=True):
            row[samples.buckets - first] = samples.counts
        return first, counts

    def get_columns(self, metric: Metric) -> tuple[int, np.typing.NDArray[np.number]]:
        """Return the offset that aligns these columns with other variants', and the columns that `metric` sums."""
        if metric.quantile:
            return self.histograms
        # A cell that is the geometric mean of several parts has the totals of each, as "events:PART" and so on.
        parts = [name.removeprefix("events") for name in self.totals if name.startswith("events:")] or [""]
        zeros = np.zeros(len(self._samples))
        names = [name + part for part in parts for name in (metric.numerator, metric.denominator)]
        return 0, np.column_stack([self.totals.get(name, zeros) for name in names])


@dataclass(frozen=True)
class MetricComparison:
    """A metric's value on the two sides of a comparison, and the estimated change from `baseline` to `value`."""

    baseline: float
    value: float
    effect: Effect


_Side = tuple[Cell, Sequence[str]]  # one side of a comparison: a cell, and the variants whose samples are pooled


class SampleTable:
    """The samples of one server. `baseline` is the name of the baseline variant."""

    def __init__(self, baseline: str) -> None:
        self.baseline = baseline
        self.block_count = 0
        self._replicate_indices: dict[object, int] = {}
        self._positions: dict[str, Sequence[int]] = {}  # each variant's SequencePosition; empty without repetitions
        self._samples: dict[tuple[str, str], dict[int, InstanceSamples]] = defaultdict(dict)  # by cell id and variant
        self._get_arrays = cache(lambda cell_id, variant: _SampleArrays(self._samples[cell_id, variant]))
        self._get_pooled_comparisons = cache(self._pool_comparisons)
        self._pools_variance = True

    def add_block(self, block: BlockRecord) -> None:
        self._pools_variance &= block.pools_variance
        # Blocks from one boot are correlated, so they form one replicate, keyed by (repetition, machine).
        key = self.block_count if block.repetition is None else (block.repetition, block.machine)
        replicate = self._replicate_indices.setdefault(key, len(self._replicate_indices))
        for cell in block.cells:
            for variant, raw_samples in cell.samples.items():
                added, existing = InstanceSamples.from_raw_samples(raw_samples), self._samples[cell.cell_id, variant]
                existing[replicate] = existing[replicate] + added if replicate in existing else added
                self._positions[variant] = block.position or ()
        self.block_count += 1
        self._clear_caches()

    @property
    def has_repetitions(self) -> bool:
        return any(self._positions.values())

    def get_instance_samples(self, cell: Cell, variant: str) -> dict[int, InstanceSamples]:
        """Return the samples of `variant` in `cell`, by replicate index."""
        return self._samples.get((cell.id, variant), {})

    def discard_samples(self, cell: Cell, variant: str) -> None:
        self._samples.pop((cell.id, variant), None)
        self._clear_caches()

    def get_total(self, cell: Cell, variant: str, name: str) -> float:
        """Return the sum over all replicates of the total `name` of `variant` in `cell`, or 0 if it has none."""
        return sum(samples.totals.get(name, 0) for samples in self.get_instance_samples(cell, variant).values())

    def compare_with_baseline(self, cell: Cell, variant: str, metric: Metric) -> MetricComparison | None:
        """Compare `metric` of `variant` in `cell` with the baseline's. Return None if there are too few samples."""
        if metric == THROUGHPUT and self._pools_variance:
            return self._get_pooled_comparisons(cell).get(variant)
        return self._compare_sides(metric, (cell, self._list_reference(variant)), (cell, [variant]))

    def compare_cells(self, first: Cell, other: Cell, variant: str) -> MetricComparison | None:
        """Compare the primary metric of `variant` in the cell `other` with its value in the cell `first`."""
        return self._compare_sides(get_primary_metric(first), (first, [variant]), (other, [variant]))

    def estimate_interaction(self, cell: Cell, first: str, second: str, both: str) -> Effect | None:
        """Estimate how far the ratio of the variant `both` is from the product of those of `first` and `second`.

        Those of the three that ran in the same group are compared with the baseline and twin of that group.
        """
        exponents = {first: -1, second: -1, both: 1}
        replicates = {variant: self.get_instance_samples(cell, variant).keys() for variant in exponents}
        groups: dict[str, list[str]] = defaultdict(list)  # by the group's first variant
        for variant in exponents:
            key = next((other for other in exponents if replicates[other] & replicates[variant]), variant)
            groups[key].append(variant)
        effects = []
        for variants in groups.values():
            sides = [(cell, [self.baseline, TWIN]), *((cell, [variant]) for variant in variants)]
            statistic, (reference, *tables) = self._build_tables(get_primary_metric(cell), sides)
            weights = [exponents[variant] for variant in variants]
            effect = statistics.estimate_contrast(
                statistic, [(-sum(weights), reference), *zip(weights, tables, strict=True)]
            )
            if effect is None:
                return None
            effects.append(effect)
        return statistics.multiply_effects(effects)

    def _clear_caches(self) -> None:
        self._get_arrays.cache_clear()
        self._get_pooled_comparisons.cache_clear()

    def _list_reference(self, variant: str) -> list[str]:
        """Return the variants whose samples together are the reference of `variant`.

        The twin is one of them, unless `variant` is the twin or shares more of the baseline's position (its boot, or
        its index too) than the twin does. The twin would then only add noise.
        """
        excludes_twin = variant == TWIN or self._count_shared_position(variant) > self._count_shared_position(TWIN)
        return [self.baseline] if excludes_twin else [self.baseline, TWIN]

    def _pool_comparisons(self, cell: Cell) -> dict[str, MetricComparison]:
        """Return each variant's throughput comparison in `cell`, with the variance that `pool_variances` gives it."""
        comparisons: dict[str, MetricComparison] = {}
        batched = []
        for variant in self._positions:
            reference = self._list_reference(variant)
            if variant == self.baseline or not self.get_instance_samples(cell, variant):
                continue
            if comparison := self._compare_sides(THROUGHPUT, (cell, reference), (cell, [variant])):
                replicates = [*self.get_instance_samples(cell, variant)]
                sides = (self._stack_batches(cell, names, replicates) for names in (reference, [variant]))
                comparisons[variant] = comparison
                batched.append(BatchedComparison(comparison.effect, *sides))
        effects = pool_variances(batched) if batched else []
        return {
            name: replace(comparisons[name], effect=effect) for name, effect in zip(comparisons, effects, strict=True)
        }

    def _stack_batches(self, cell: Cell, variants: Sequence[str], replicates: Sequence[int]) -> FloatArray:
        """Return the batches of `cell` in each of `replicates`, summed over `variants`."""
        batches = np.zeros((len(replicates), BATCH_COUNT, 2))
        for variant in variants:
            samples = self.get_instance_samples(cell, variant)
            for row, replicate in zip(batches, replicates, strict=True):
                if replicate in samples:
                    row += samples[replicate].batches
        return batches

    def _count_shared_position(self, variant: str) -> int:
        """Return how many components of its position (boot, index) `variant` shares with the baseline."""
        position, baseline_position = self._positions.get(variant, ()), self._positions.get(self.baseline, ())
        return sum(map(operator.eq, position, baseline_position, strict=False))

    def _compare_sides(self, metric: Metric, reference: _Side, subject: _Side) -> MetricComparison | None:
        statistic, (reference_rows, subject_rows) = self._build_tables(metric, [reference, subject])
        effect = statistics.estimate_contrast(statistic, [(1, subject_rows), (-1, reference_rows)])
        if effect is None:
            return None
        baseline, value = statistic(np.vstack([reference_rows.sum(axis=0), subject_rows.sum(axis=0)])) * metric.scale
        return MetricComparison(float(baseline), float(value), effect)

    def _build_tables(self, metric: Metric, sides: Sequence[_Side]) -> tuple[Statistic, list[FloatArray]]:
        """Return the statistic of `metric`, and for each side a row of totals for each replicate common to `sides`."""
        replicates = sorted(
            set.intersection(*(set(self.get_instance_samples(cell, variants[0])) for cell, variants in sides))
        )
        row_by_replicate = np.full(len(self._replicate_indices), -1)
        row_by_replicate[replicates] = range(len(replicates))
        parts = [
            (side_index, row_by_replicate[arrays.replicates], *arrays.get_columns(metric))
            for side_index, (cell, variants) in enumerate(sides)
            for arrays in (
                self._get_arrays(cell.id, variant) for variant in variants if self.get_instance_samples(cell, variant)
            )
        ]
        min_offset = min((offset for _, _, offset, _ in parts), default=0)
        width = max((offset + columns.shape[1] for _, _, offset, columns in parts), default=2) - min_offset
        tables = np.zeros((len(sides), len(replicates), width))
        for side_index, rows, offset, columns in parts:
            is_common, start = rows >= 0, offset - min_offset
            tables[side_index, rows[is_common], start : start + columns.shape[1]] += columns[is_common]
        if metric.quantile:
            return statistics.build_quantile_statistic(metric.quantile, min_offset), list(tables)
        return statistics.compute_ratio if width == 2 else _compute_geometric_mean_ratio, list(tables)


def _compute_geometric_mean_ratio(totals: FloatArray) -> FloatArray:
    """Return, for each row of `totals`, the geometric mean of the ratios of its consecutive pairs of columns."""
    mean: FloatArray = np.exp(np.log(totals[:, ::2] / totals[:, 1::2]).mean(axis=1))
    return mean
