"""Calibrating the durations of a cell's warm-up and slices from the workload's behaviour."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from ..load.jobs import SliceTimingRecord

# Shorter slices cancel more of the host's noise, until switching between instances distorts them.
MIN_SLICE_SECONDS = 0.01
_EVENTS_PER_RAMPED_THREAD = 4  # one for the ramp-up, and three that are counted
# Without a ramp-down, concurrency falls at the end of a slice. 12 events per additional thread keep that bias small.
_MIN_EVENTS_PER_THREAD = 12
_MIN_EVENTS_PER_SLOWEST_THREAD = 4  # even on an instance that is far slower than the others
# The time that a resumed server loses to cold CPU caches. A slice 100 times as long need not exclude it.
_RAMP_UP_SECONDS = 0.001
_NO_RAMP_UP_SLICE_SECONDS = 100 * _RAMP_UP_SECONDS
# With slices this long, InnoDB's flush timer ticks at most twice in each second that a server runs.
_FLUSHING_SLICE_SECONDS = 0.5
# Measurement must begin with the same backlog of flushing and purging as it ends with.
_FLUSHING_WARM_UP_SECONDS = 0.5
# At a fixed rate the queue is empty at the start of each slice, and needs time to reach its steady length.
_MIN_ARRIVALS_PER_SLICE = 200
_MAX_QUEUEING_SLICE_SECONDS = 2.0
_FIRST_WINDOW_SECONDS = 0.04
_IO_THRESHOLD_PAGES_PER_EVENT = 0.05


@dataclass(frozen=True)
class LoadWindow:
    """The totals of all of a cell's instances over one period of load."""

    seconds: float
    events: int
    pages_read: float
    pages_written: float
    max_seconds_per_event: float  # that of the slowest instance

    @property
    def writes_pages(self) -> bool:
        return self.pages_written / self.events > _IO_THRESHOLD_PAGES_PER_EVENT

    @property
    def reads_pages(self) -> bool:
        return self.pages_read / self.events > _IO_THRESHOLD_PAGES_PER_EVENT

    def is_steady_after(self, previous: LoadWindow) -> bool:
        """Return whether this window shows no warming up since `previous`.

        While a server warms up, its throughput rises, it reads fewer pages as its buffer pool fills, and it writes
        more as pages become dirty.
        """
        tolerance = _IO_THRESHOLD_PAGES_PER_EVENT
        return (
            self.events / self.seconds <= 1.15 * previous.events / previous.seconds
            and previous.pages_read / previous.events <= tolerance + 1.25 * self.pages_read / self.events
            and self.pages_written / self.events <= tolerance + 1.25 * previous.pages_written / previous.events
        )


@dataclass(frozen=True)
class SliceTiming:
    """The durations of a cell's warm-up and slices, for each instance."""

    warm_up_seconds: float
    slice_seconds: float
    is_steady: bool  # False if the warm-up reached its time limit before a steady state
    has_ramps: bool  # whether each slice begins and ends with uncounted events

    @classmethod
    def from_record(cls, record: SliceTimingRecord) -> SliceTiming:
        has_ramps = record["slice"] < _NO_RAMP_UP_SLICE_SECONDS if record.get("ramps") is None else record["ramps"]
        return cls(record["warm_up"], record["slice"], record["settled"], has_ramps)

    def to_record(self) -> SliceTimingRecord:
        return {
            "warm_up": self.warm_up_seconds,
            "slice": self.slice_seconds,
            "settled": self.is_steady,
            "ramps": self.has_ramps,
        }

    @property
    def ramp_up_seconds(self) -> float:
        """The start of each slice, which is run but excluded from the samples."""
        return _RAMP_UP_SECONDS if self.has_ramps else 0.0


@dataclass(frozen=True)
class TimingCalibrator:
    """Chooses the `SliceTiming` of one cell."""

    threads: int
    rate: float | None  # events per second, or None for a closed loop
    accelerates_eviction: bool  # whether short slices would make InnoDB evict dirty pages faster
    accelerates_flushing: bool  # whether they would speed up its other flushing

    def calibrate_timing(self, run_window: Callable[[float, float], LoadWindow], max_seconds: float) -> SliceTiming:
        """Run windows that double the elapsed time, until one is steady or the next would exceed `max_seconds`.

        The time before the earlier of the two matching windows was warm-up. `run_window` takes the durations of the
        window and of its slices.
        """
        previous = run_window(_FIRST_WINDOW_SECONDS, _FIRST_WINDOW_SECONDS)
        # No window is shorter than one event on each thread.
        latency_seconds = self.threads * previous.seconds / previous.events
        window_seconds = elapsed_seconds = warm_up_seconds = max(_FIRST_WINDOW_SECONDS, latency_seconds)
        while True:
            window = run_window(window_seconds, min(window_seconds, self._compute_slice_seconds(previous)))
            elapsed_seconds += window_seconds
            is_steady = previous.events >= _MIN_EVENTS_PER_THREAD * self.threads and window.is_steady_after(previous)
            if is_steady or 2 * elapsed_seconds > max(max_seconds, _FLUSHING_WARM_UP_SECONDS):
                return self.fit_timing(window, warm_up_seconds if is_steady else elapsed_seconds, is_steady)
            previous, warm_up_seconds, window_seconds = window, elapsed_seconds - window_seconds / 2, elapsed_seconds

    def fit_timing(self, window: LoadWindow, warm_up_seconds: float, is_steady: bool) -> SliceTiming:
        """Return the timing for a workload that behaves as in `window`, with at least `warm_up_seconds` of warm-up."""
        slice_seconds = self._compute_slice_seconds(window)
        has_ramps = self._uses_ramps(window)
        min_warm_up_seconds = _FLUSHING_WARM_UP_SECONDS * window.writes_pages
        if not has_ramps:
            min_warm_up_seconds = max(min_warm_up_seconds, slice_seconds)
        return SliceTiming(max(warm_up_seconds, min_warm_up_seconds), slice_seconds, is_steady, has_ramps)

    def _uses_ramps(self, window: LoadWindow) -> bool:
        """Return whether to use short slices with ramps. Background writes during a ramp would not be counted."""
        return not self.rate and not window.writes_pages

    def _compute_slice_seconds(self, window: LoadWindow) -> float:
        seconds_per_event = window.seconds / window.events
        if self._uses_ramps(window):
            # A slower instance's slice lasts longer by itself, since each thread counts at least one event.
            return max(MIN_SLICE_SECONDS, _EVENTS_PER_RAMPED_THREAD * self.threads * seconds_per_event)
        lower_bounds = [
            _NO_RAMP_UP_SLICE_SECONDS,
            _MIN_EVENTS_PER_THREAD * max(1, self.threads - 1) * seconds_per_event,
            _MIN_EVENTS_PER_SLOWEST_THREAD * self.threads * window.max_seconds_per_event,
        ]
        if window.writes_pages and (self.accelerates_eviction if window.reads_pages else self.accelerates_flushing):
            lower_bounds.append(_FLUSHING_SLICE_SECONDS)
        if self.rate:
            lower_bounds.append(min(_MIN_ARRIVALS_PER_SLICE / self.rate, _MAX_QUEUEING_SLICE_SECONDS))
        return max(lower_bounds)
