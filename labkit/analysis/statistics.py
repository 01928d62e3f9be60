"""Confidence intervals over replicates. docs/method.md gives the reasoning, and tests/statistical/ the evidence.

A replicate is one block or, in a run that reboots its host, one repetition on one machine.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from labkit.results.model import MIN_BLOCK_COUNT

FloatArray = NDArray[np.float64]
Statistic = Callable[[FloatArray], FloatArray]  # maps a 2-D array of totals to one value per row

SIGNIFICANCE_LEVEL = 0.05
BUCKET_RATIO = 1.01  # latency bucket k runs from 1.01**k to 1.01**(k+1) nanoseconds
_MAX_LOG_RATIO = 20  # keeps the exponential of a very wide interval's upper bound finite


@dataclass(frozen=True)
class Effect:
    """The logarithm of a ratio, with its standard error estimated from the variance between replicates."""

    log_ratio: float
    standard_error: float
    replicate_count: int
    pooled_degrees_of_freedom: float = 0  # those that the variance gains from other comparisons

    @property
    def degrees_of_freedom(self) -> float:
        return self.replicate_count - 1 + self.pooled_degrees_of_freedom

    @property
    def change_pct(self) -> float:
        return _convert_to_change_pct(self.log_ratio)

    @property
    def low_pct(self) -> float:
        """The lower bound of the 95% confidence interval of `change_pct`."""
        return _convert_to_change_pct(self.log_ratio - self._margin_of_error)

    @property
    def high_pct(self) -> float:
        """The upper bound of the 95% confidence interval of `change_pct`."""
        return _convert_to_change_pct(self.log_ratio + self._margin_of_error)

    @property
    def half_width_pct(self) -> float:
        """The upper half-width of the interval, which is the larger one: it is symmetric only on the log scale."""
        return self.high_pct - self.change_pct

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a t-test of the hypothesis that the ratio is 1."""
        if not self.standard_error:
            return 0.0 if self.log_ratio else 1.0
        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.log_ratio) / self._corrected_standard_error))

    def has_converged(self, precision_pct: float) -> bool:
        """Return whether there are enough replicates and `half_width_pct` is at most `precision_pct`.

        This is the stopping rule. It depends only on the width of the interval, never on its position.
        """
        return self.replicate_count >= MIN_BLOCK_COUNT and self.half_width_pct <= precision_pct

    @property
    def _corrected_standard_error(self) -> float:
        # Stopping at the first narrow interval biases the variance estimate downwards. Without this correction, a 95%
        # t interval has a coverage as low as 92%.
        return self.standard_error * (1 + 1.5 / (self.degrees_of_freedom + 1))

    @property
    def _margin_of_error(self) -> float:
        return float(stdtrit(self.degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2)) * self._corrected_standard_error


def estimate_contrast(statistic: Statistic, terms: Sequence[tuple[int, FloatArray]]) -> Effect | None:
    """Return the product of `statistic` over `terms`, each raised to its exponent, with a jackknife standard error.

    Each term is (exponent, totals), where totals has one row per replicate, and all terms have the same replicates.
    Return None if there are fewer than two replicates, or if a statistic is zero.
    """
    replicate_count = len(terms[0][1])
    if replicate_count < 2:
        return None
    log_ratios = np.zeros(replicate_count + 1)  # the full estimate, then each leave-one-out estimate
    with np.errstate(divide="ignore", invalid="ignore"):
        for exponent, rows in terms:
            total = rows.sum(axis=0)
            log_ratios += exponent * np.log(statistic(np.vstack([total, total - rows])))
    if not np.isfinite(log_ratios).all():
        return None
    standard_error = float(np.sqrt((replicate_count - 1) * log_ratios[1:].var()))
    return Effect(float(log_ratios[0]), standard_error, replicate_count)


def multiply_effects(effects: Sequence[Effect]) -> Effect:
    """Return the product of `effects`, which must share no replicate, so that their variances add.

    The result has the smallest of their replicate counts, which makes its interval conservative.
    """
    return Effect(
        sum(effect.log_ratio for effect in effects),
        math.hypot(*(effect.standard_error for effect in effects)),
        min(effect.replicate_count for effect in effects),
        min(effect.pooled_degrees_of_freedom for effect in effects),
    )


def compute_ratio(totals: FloatArray) -> FloatArray:
    """Return the first column of `totals` divided by the second: events per second, or cost per event."""
    return totals[:, 0] / totals[:, 1]


def build_quantile_statistic(quantile: float, first_bucket: int) -> Statistic:
    """Return a statistic that computes the latency `quantile` (0 to 1) of each histogram, in milliseconds.

    Column 0 of the histograms is bucket `first_bucket`. The value is interpolated within its bucket.
    """

    def compute_quantile(histograms: FloatArray) -> FloatArray:
        cumulative_counts = histograms.cumsum(axis=1)
        rank = quantile * cumulative_counts[:, -1]
        rows, bucket = np.arange(len(histograms)), (cumulative_counts >= rank[:, None]).argmax(axis=1)
        fraction_above_rank = (cumulative_counts[rows, bucket] - rank) / histograms[rows, bucket]
        milliseconds: FloatArray = BUCKET_RATIO ** (first_bucket + bucket + 1 - fraction_above_rank) / 1e6
        return milliseconds

    return compute_quantile


def apply_holm_correction(effects: Sequence[Effect]) -> list[bool]:
    """Return whether each of `effects` is significant, with a family-wise error rate of at most SIGNIFICANCE_LEVEL."""
    p_values = [effect.p_value for effect in effects]
    is_significant = [False] * len(effects)
    for rank, index in enumerate(np.argsort(p_values)):
        if p_values[index] > SIGNIFICANCE_LEVEL / (len(effects) - rank):
            break
        is_significant[index] = True
    return is_significant


def _convert_to_change_pct(log_ratio: float) -> float:
    return 100 * math.expm1(min(log_ratio, _MAX_LOG_RATIO))
