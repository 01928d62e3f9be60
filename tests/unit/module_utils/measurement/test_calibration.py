import math

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.measurement.calibration import (
    MIN_SLICE_SECONDS,
    LoadWindow,
    SliceTiming,
    TimingCalibrator,
)


def simulate_server(events_per_second, pages_written=0.0, pages_read=0.0, cold_seconds=0.0):
    """Return a `run_window` for a server that has a tenth of its speed and reads pages for `cold_seconds`."""
    elapsed_seconds = 0.0

    def run_window(seconds, _slice_seconds):
        nonlocal elapsed_seconds
        cold_overlap = max(0.0, min(seconds, cold_seconds - elapsed_seconds))
        elapsed_seconds += seconds
        warm_fraction = min(1, elapsed_seconds / (cold_seconds or 1e-9))
        events = max(1, round(events_per_second * (seconds - 0.9 * cold_overlap) * warm_fraction))
        total_pages_read = 100 * cold_overlap + pages_read * events
        return LoadWindow(seconds, events, total_pages_read, pages_written * events, seconds / events)

    return run_window


def calibrate_timing(run_window, threads=1, rate=None, max_seconds=60, eviction=False, flushing=False):
    calibrator = TimingCalibrator(threads, rate, accelerates_eviction=eviction, accelerates_flushing=flushing)
    return calibrator.calibrate_timing(run_window, max_seconds)


def test_calibrate_timing_gives_a_fast_read_only_workload_the_shortest_slice_with_a_ramp_up():
    timing = calibrate_timing(simulate_server(2000), eviction=True, flushing=True)
    assert (timing.slice_seconds, timing.is_steady) == (MIN_SLICE_SECONDS, True)
    assert timing.warm_up_seconds < 0.1
    assert timing.ramp_up_seconds


def test_calibrate_timing_lengthens_the_slice_for_more_threads_or_a_fixed_rate():
    assert calibrate_timing(simulate_server(1000), threads=8).slice_seconds == pytest.approx(0.032)
    assert calibrate_timing(simulate_server(1000, pages_written=3), threads=64).slice_seconds > 0.5
    assert calibrate_timing(simulate_server(1000), rate=200).slice_seconds == 1


@pytest.mark.parametrize(
    ("pages_read", "accelerated", "expected_slice_seconds"),
    [
        (3, {"flushing": True}, 0.1),
        (3, {"eviction": True}, 0.5),
        (0, {"eviction": True}, 0.1),
        (0, {"flushing": True}, 0.5),
    ],
)
def test_calibrate_timing_gives_a_writing_workload_the_longest_slice_only_if_its_flushing_would_accelerate(
    pages_read, accelerated, expected_slice_seconds
):
    timing = calibrate_timing(simulate_server(1000, pages_written=3, pages_read=pages_read), **accelerated)
    assert (timing.slice_seconds, timing.warm_up_seconds, timing.ramp_up_seconds) == (expected_slice_seconds, 0.5, 0)


def test_calibrate_timing_waits_for_a_slow_warm_up_and_is_not_steady_if_the_limit_comes_first():
    assert 3 <= calibrate_timing(simulate_server(10_000, cold_seconds=3)).warm_up_seconds < 15
    assert not calibrate_timing(simulate_server(10_000, cold_seconds=3), max_seconds=1).is_steady


def test_calibrate_timing_stays_within_max_seconds_when_queries_are_slow():
    durations = []

    def run_window(seconds, _slice_seconds):
        events = math.ceil(seconds / 5)
        durations.append(5 * events)
        return LoadWindow(5 * events, events, 0, 0, 5)

    calibrate_timing(run_window, max_seconds=30)
    assert sum(durations) <= 30


@pytest.mark.parametrize(("slice_seconds", "has_ramps"), [(0.05, True), (0.1, False)])
def test_from_record_infers_the_ramps_of_a_stored_timing_from_its_slice(slice_seconds, has_ramps):
    assert SliceTiming.from_record({"warm_up": 1, "slice": slice_seconds, "settled": True}).has_ramps == has_ramps
