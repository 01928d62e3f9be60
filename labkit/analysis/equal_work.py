"""Checks that a variant did the same work per event as the baseline.

If it did not, the difference in speed cannot be attributed to the control.
"""

import math

import numpy as np
from scipy.special import stdtrit

from labkit.analysis import statistics
from labkit.analysis.samples import InstanceSamples, SampleTable
from labkit.results.model import Cell

_WORK_COUNTER = "row_operations"
_MAX_LOG_RATIO = math.log(1.1)
# Above the 95% of reported intervals: a random query mix varies by chance, and a false positive discards a result.
_CONFIDENCE_LEVEL = 0.99


def describe_unequal_work(sample_table: SampleTable, cell: Cell, variant: str, reference: str) -> str | None:
    """Return how the work of `variant` in `cell` differs from that of `reference`, or None if not significantly."""
    sides = [sample_table.get_instance_samples(cell, name) for name in (variant, reference)]
    replicates = [key for key in sides[0] if all(key in side and _WORK_COUNTER in side[key].totals for side in sides)]
    variant_rows, baseline_rows = (np.array([_count_operations(side[key]) for key in replicates]) for side in sides)
    effect = statistics.estimate_contrast(statistics.compute_ratio, [(1, variant_rows), (-1, baseline_rows)])
    if effect is None:
        return None
    margin = stdtrit(effect.replicate_count - 1, (1 + _CONFIDENCE_LEVEL) / 2) * effect.standard_error
    if abs(effect.log_ratio) - margin <= _MAX_LOG_RATIO:
        return None
    variant_work, baseline_work = (rows[:, 0].sum() / rows[:, 1].sum() - 1 for rows in (variant_rows, baseline_rows))
    reference_label = "the baseline" if reference == sample_table.baseline else reference
    return f"it read or wrote {variant_work:,.1f} rows for each event, and {reference_label} {baseline_work:,.1f}"


def _count_operations(samples: InstanceSamples) -> tuple[float, float]:
    """Return (operation count, attempt count). Each attempt counts as one more operation, so that no ratio is 0/0."""
    attempt_count = samples.totals["events"] + samples.totals["errors"]
    return max(0, samples.totals[_WORK_COUNTER]) + attempt_count, attempt_count
