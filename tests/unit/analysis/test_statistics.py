"""The estimators, on hand-built totals and histograms."""

import numpy as np
import pytest

from labkit.analysis.statistics import build_quantile_statistic, compute_ratio, estimate_contrast


def test_estimate_contrast_includes_the_whole_duration_of_a_stalled_block():
    steady = np.array([[1000.0, 1.0]] * 4)
    stalled = np.array([[1000.0, 1.0]] * 3 + [[1000.0, 5.0]])
    assert estimate_contrast(compute_ratio, [(1, stalled), (-1, steady)]).change_pct == pytest.approx(-50)


def test_quantile_statistic_of_a_histogram_matches_the_exact_quantile():
    nanoseconds = np.random.default_rng(4).lognormal(14, 0.5, 100_000)
    buckets = (np.log(nanoseconds) / np.log(1.01)).astype(int)
    histogram = np.bincount(buckets - buckets.min())[None, :].astype(float)
    for quantile in (0.5, 0.95, 0.99):
        expected_ms = np.quantile(nanoseconds, quantile) / 1e6
        assert build_quantile_statistic(quantile, buckets.min())(histogram)[0] == pytest.approx(expected_ms, rel=0.002)
