"""Seeded simulations of the adaptive schedule and its stopping rule, which check the coverage of 95% intervals.

Each `draw_` function is a noise model: it returns an array of `shape` with a factor for each slice's duration.
"""

import numpy as np
import pytest

from labkit.analysis.metrics import THROUGHPUT
from labkit.analysis.samples import SampleTable
from labkit.analysis.statistics import Effect, apply_holm_correction
from labkit.results.model import TWIN, Cell, Variant
from labkit.scheduling.adaptive import AdaptiveSchedule
from tests.support.synthetic import build_block_record, build_raw_samples

CELL = Cell("cell1", 0, "simulated", 1, None, {}, "tx/s")
ROUND_COUNT, SLICE_SECONDS, EVENTS_PER_SECOND = 20, 0.02, 1000


def draw_normal_noise(rng, shape):
    return 1 + 0.03 * rng.standard_normal(shape)


def draw_drifting_noise(rng, shape):
    """The host's speed follows a random walk between slices, with a random offset for each block."""
    random_walk = np.cumsum(0.02 * rng.standard_normal(shape)).reshape(shape)
    return draw_normal_noise(rng, shape) * np.exp(random_walk + 0.2 * rng.standard_normal())


def draw_heavy_tailed_noise(rng, shape):
    return np.exp(0.03 * np.clip(rng.standard_t(2.2, shape), -50, 50))


def draw_noise_with_stalls(rng, shape):
    return draw_normal_noise(rng, shape) + (rng.random(shape) < 0.03) * rng.exponential(0.6, shape)


def draw_own_stalls(rng, shape):
    """Stalls with a mean factor of 1, so that they leave the true change as it is."""
    return (1 + (rng.random(shape) < 0.1) * rng.exponential(0.5, shape)) / 1.05


def draw_own_start_offset(rng, shape):
    return np.full(shape, rng.normal(1, 0.025))


def simulate_run(
    rng, true_changes_pct, draw_noise, start_offset=0.0, precision=1.0, time_limit=60.0, own_noise=None, pools=True
) -> dict[str, Effect]:
    """Return the estimated effect of each variant in `true_changes_pct`. A block takes one second.

    `start_offset` is the standard deviation of the log of a factor that is drawn for each instance in each block.
    `own_noise` is a further noise model, for the instance "variant" alone. `pools` selects the pooled variance.
    """
    speeds = {
        "baseline": 1.0,
        TWIN: 1.0,
        **{name: 1 + change_pct / 100 for name, change_pct in true_changes_pct.items()},
    }
    schedule = AdaptiveSchedule([[CELL]], [Variant(name, {}, {}, {}) for name in speeds], precision, time_limit)
    sample_table = SampleTable("baseline")
    while request := schedule.get_next_request():
        names = request.variants[CELL]
        noise = draw_noise(rng, (ROUND_COUNT, len(names)))
        shuffled_noise = rng.permuted(noise, axis=1)
        samples_by_variant = {}
        for index, name in enumerate(names):
            slice_seconds = (
                SLICE_SECONDS * shuffled_noise[:, index] / speeds[name] * np.exp(rng.normal(0, start_offset))
            )
            if own_noise and name == "variant":
                slice_seconds *= own_noise(rng, ROUND_COUNT)
            event_counts = [EVENTS_PER_SECOND * SLICE_SECONDS] * ROUND_COUNT
            samples_by_variant[name] = build_raw_samples(event_counts, slice_seconds.tolist())
        block = build_block_record(CELL.id, samples_by_variant, pools_variance=pools)
        schedule.add_block(block)
        sample_table.add_block(block)
    return {name: sample_table.compare_with_baseline(CELL, name, THROUGHPUT).effect for name in true_changes_pct}


_START_OFFSETS = {"draw_noise": draw_normal_noise, "start_offset": 0.012, "precision": 1.5}
_FIVE_BLOCKS = {"draw_noise": draw_normal_noise, "time_limit": 5}


@pytest.mark.parametrize(
    ("other_variants", "conditions"),
    [
        pytest.param("", {"draw_noise": draw_normal_noise}, id="quiet"),
        pytest.param("", {"draw_noise": draw_drifting_noise}, id="drift"),
        pytest.param("a", {"draw_noise": draw_heavy_tailed_noise, "precision": 2.5}, id="heavy tails"),
        pytest.param("a", {"draw_noise": draw_noise_with_stalls, "precision": 3}, id="stalls"),
        pytest.param("", _START_OFFSETS, id="an offset for each start"),
        pytest.param("abc", _START_OFFSETS, id="an offset for each start, among four variants"),
        pytest.param("", {**_START_OFFSETS, "pools": False}, id="an offset for each start, not pooled"),
        pytest.param(
            "abc", {"draw_noise": draw_noise_with_stalls, "start_offset": 0.02, "time_limit": 3}, id="few blocks"
        ),
        pytest.param("abc", {**_FIVE_BLOCKS, "own_noise": draw_own_stalls}, id="stalls in one variant"),
        pytest.param("abc", {**_FIVE_BLOCKS, "own_noise": draw_own_start_offset}, id="an offset in one variant"),
    ],
)
def test_intervals_have_nominal_coverage_under_the_stopping_rule(other_variants, conditions):
    rng = np.random.default_rng(1)
    true_changes_pct = {"variant": -5, **dict.fromkeys(other_variants, 0)}
    effects = [simulate_run(rng, true_changes_pct, **conditions)["variant"] for _ in range(1000)]
    coverage = np.mean([effect.low_pct <= -5 <= effect.high_pct for effect in effects])
    print(
        f"coverage {coverage:.3f}, {np.mean([effect.replicate_count for effect in effects]):.1f} blocks, "
        f"±{np.median([effect.half_width_pct for effect in effects]):.2f}%"
    )
    # The lower bound is 95% less two standard errors of 1,000 trials. The upper one detects overly wide intervals.
    assert 0.936 <= coverage <= 0.998


def test_pooling_narrows_the_intervals_of_five_blocks():
    half_widths = {}
    for pools in (False, True):
        rng = np.random.default_rng(1)
        conditions = {**_FIVE_BLOCKS, "start_offset": 0.009, "precision": 0.1, "pools": pools}
        runs = [simulate_run(rng, dict.fromkeys("abcd", 0), **conditions) for _ in range(100)]
        half_widths[pools] = np.median([effect.half_width_pct for run in runs for effect in run.values()])
    assert half_widths[True] < 0.85 * half_widths[False]


def test_coverage_is_too_low_without_the_standard_error_correction(monkeypatch):
    monkeypatch.setattr(Effect, "_corrected_standard_error", property(lambda effect: effect.standard_error))
    rng = np.random.default_rng(1)
    runs = (simulate_run(rng, {"variant": -5}, draw_normal_noise, 0.012, pools=False) for _ in range(1000))
    assert np.mean([run["variant"].low_pct <= -5 <= run["variant"].high_pct for run in runs]) < 0.936


def test_holm_correction_limits_the_family_wise_error_rate_of_identical_variants():
    rng = np.random.default_rng(2)
    matrices = [
        list(simulate_run(rng, dict.fromkeys("abcdefghijklmnop", 0), draw_normal_noise).values()) for _ in range(100)
    ]
    assert np.mean([any(apply_holm_correction(effects)) for effects in matrices]) <= 0.05
    assert np.mean([any(effect.p_value < 0.05 for effect in effects) for effects in matrices]) > 0.1


def test_true_effects_are_significant_after_correction_and_reach_the_requested_precision():
    effects = simulate_run(np.random.default_rng(3), {"small": -3, "large": -10, "none": 0}, draw_normal_noise)
    assert apply_holm_correction(list(effects.values())) == [True, True, False]
    assert all(effect.half_width_pct <= 1 for effect in effects.values())
