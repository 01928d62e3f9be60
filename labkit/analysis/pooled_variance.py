"""The variance of a cell's throughput comparisons at two levels: within blocks, and between starts.

A few blocks estimate a variance poorly, which makes a t interval wide. The batches of rounds within them show each
comparison's own noise, and all of a cell's comparisons together show what a start adds to that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labkit.analysis.statistics import Effect, FloatArray

BATCH_COUNT = 6  # in each block; a batch of consecutive rounds outlasts the correlation between rounds
_MIN_SQUARE = 1e-30  # keeps a comparison with no noise at all from dividing by zero


@dataclass(frozen=True)
class BatchedComparison:
    """A comparison's `effect` over blocks, with the batches of its two sides.

    Those have the shape (block, batch, 2), with the events and the seconds on the last axis.
    """

    effect: Effect
    reference: FloatArray
    subject: FloatArray

    def estimate_within_variance(self) -> tuple[float, float]:
        """Return the variance that the log ratio would have if starts added none, and its degrees of freedom.

        Those are fewer if a few batches, such as those with a stall, hold most of the variance.
        """
        residuals = _compute_residuals(self.subject) - _compute_residuals(self.reference)
        squares = (residuals - residuals.mean(axis=1, keepdims=True)) ** 2 + _MIN_SQUARE
        max_degrees = (self.subject[:, :, 1] > 0).sum() - len(self.subject)
        degrees = min(max_degrees, squares.sum() ** 2 / (squares**2).sum())
        return float(squares.sum() * BATCH_COUNT / (BATCH_COUNT - 1)), float(degrees)


def sum_batches(event_counts: Sequence[float], slice_seconds: Sequence[float]) -> FloatArray:
    """Return the events and the seconds of each of `BATCH_COUNT` runs of consecutive slices. Some may be empty."""
    indices = np.arange(len(event_counts)) * BATCH_COUNT // max(1, len(event_counts))
    return np.column_stack([np.bincount(indices, values, BATCH_COUNT) for values in (event_counts, slice_seconds)])


def pool_variances(comparisons: Sequence[BatchedComparison]) -> list[Effect]:
    """Return the effect of each of a cell's `comparisons`, with a variance pooled over all of them.

    No standard error becomes smaller than it is over the comparison's own blocks. The further that one exceeds the
    pooled estimate, the fewer degrees of freedom the comparison gains.
    """
    block_counts = np.array([each.effect.replicate_count for each in comparisons])
    own_variances = np.array([each.effect.standard_error**2 for each in comparisons])
    within_variances, within_degrees = np.array([each.estimate_within_variance() for each in comparisons]).T
    weights = (block_counts - 1) / (block_counts * within_variances)
    weights /= weights.sum()
    start_variance = max(0.0, float(weights @ (block_counts * (own_variances - within_variances))))
    pooled_variances = within_variances + start_variance / block_counts
    pooled_degrees = 1 / float((weights**2 / (block_counts - 1)).sum())
    variances = np.maximum(own_variances, pooled_variances)
    added_degrees = (
        np.clip(pooled_degrees - (block_counts - 1), 0, within_degrees) * (pooled_variances / variances) ** 2
    )
    return [
        replace(each.effect, standard_error=float(np.sqrt(variance)), pooled_degrees_of_freedom=float(degrees))
        for each, variance, degrees in zip(comparisons, variances, added_degrees, strict=True)
    ]


def _compute_residuals(batches: FloatArray) -> FloatArray:
    """Return the first-order contribution of each of `batches` to the logarithm of their total throughput."""
    shares = batches / batches.sum(axis=(0, 1))
    residuals: FloatArray = shares[:, :, 0] - shares[:, :, 1]
    return residuals
