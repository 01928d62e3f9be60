"""One cell within one block: the warm-up, and then rounds that give each instance one slice in random order."""

from __future__ import annotations

import itertools
import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..load.generator import SliceResult
from ..load.jobs import BlockCellJob, CellResult, InstanceResult
from ..load.remote_generator import AnyLoadGenerator
from .calibration import LoadWindow, SliceTiming, TimingCalibrator
from .cpu_layout import CpuLayout
from .instance import MeasuredInstance

_MAX_OVERLOAD_RATIO = 3  # serving a slice's arrivals may take this many times its duration
_MAX_STOLEN_FRACTION = 0.1  # of a slice's duration; a slice that lost more to the hypervisor is run again
_MAX_REPEATING_SECONDS = 0.5  # for each slice, so that a host that always loses that much still makes progress
_SLOW_INSTANCE_RATIO = 2  # an instance whose slices take this many times the fastest one's skips rounds


@dataclass
class InstanceRecorder:
    """Accumulates the samples of one instance and its load generator in one cell."""

    instance: MeasuredInstance
    generator: AnyLoadGenerator
    event_counts: list[int] = field(default_factory=list)  # by slice
    seconds: list[float] = field(default_factory=list)  # by slice
    uncounted_events: int = 0
    error_count: int = 0
    latencies: Counter[str] = field(default_factory=Counter)
    counters: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    min_slice_seconds: float = math.inf  # of its shortest slice, ramps included

    @property
    def measured_fraction(self) -> float:
        """The fraction of all events, and so of `counters`, that is counted."""
        return sum(self.event_counts) / max(1, sum(self.event_counts) + self.uncounted_events)

    def add_slice(self, result: SliceResult, elapsed_seconds: float) -> None:
        self.event_counts.append(result.events)
        self.seconds.append(result.seconds)
        self.uncounted_events += result.ramp_events
        self.error_count += result.error_count
        self.latencies.update(result.latencies)
        self.min_slice_seconds = min(self.min_slice_seconds, elapsed_seconds)

    def build_result(self) -> InstanceResult:
        """Return the samples. The counters are scaled down to exclude the uncounted events."""
        return {
            "counts": [*self.event_counts],
            "seconds": [round(seconds, 6) for seconds in self.seconds],
            "errors": self.error_count,
            "latency": dict(self.latencies),
            "counters": {name: round(total * self.measured_fraction, 6) for name, total in self.counters.items()},
        }


class CellTrial:
    """Measures `cell` on the instances of `recorders`. Call `run_warm_up`, `run_rounds` and `build_result` in order."""

    def __init__(
        self, cell: BlockCellJob, recorders: Sequence[InstanceRecorder], layout: CpuLayout, rng: random.Random
    ) -> None:
        self._cell, self._recorders, self._layout, self._rng = cell, recorders, layout, rng
        self._host_cpu_seconds: dict[str, float] = defaultdict(float)
        timers = [recorder.instance.flush_timer for recorder in recorders]
        self._calibrator = TimingCalibrator(
            cell["threads"],
            cell["rate"],
            accelerates_eviction=any(timer.evicts_pages for timer in timers),
            accelerates_flushing=not all(timer.can_scale_io_capacity(len(recorders)) for timer in timers),
        )
        self._round_count = 0
        self.load_seconds = 0.0

    def run_warm_up(self, max_seconds: float) -> None:
        """Warm the instances up and set `timing`. A cell's first block calibrates it, in `max_seconds` per instance."""
        if self._cell["timing"]:
            self.timing = SliceTiming.from_record(self._cell["timing"])
            self._run_window(self.timing.warm_up_seconds, self.timing.slice_seconds)
        else:
            self.timing = self._calibrator.calibrate_timing(self._run_window, max_seconds)

    def run_rounds(self, seconds: float) -> None:
        """Run the number of rounds, at least one, that takes closest to `seconds` for each instance.

        A slow instance uses only half of that time.
        """
        rate, recorders = self._cell["rate"], self._recorders
        with _record_counters(recorders, self.timing.slice_seconds):
            initial_cpu_seconds, start_time = self._layout.get_cpu_seconds(), time.monotonic()
            for round_count in itertools.count(1):
                slice_seconds, arrivals = self._draw_arrivals(rate) if rate else (self.timing.slice_seconds, None)
                for recorder in self._draw_round(recorders, self._round_count):
                    self._measure_slice(recorder, slice_seconds, arrivals)
                self._round_count += 1
                weight_sum = sum(1 if period == 1 else 0.5 for period in _compute_periods(recorders))
                if (time.monotonic() - start_time) * (1 + 0.5 / round_count) >= seconds * weight_sum:
                    break
            _add_deltas(self._host_cpu_seconds, self._layout.get_cpu_seconds(), initial_cpu_seconds)
            self._host_cpu_seconds["capacity"] += (time.monotonic() - start_time) * self._layout.cpu_count

    def build_result(self) -> CellResult:
        """Return the samples, and the timing for the cell's next block.

        That timing is fitted again, since a whole block describes the workload better than its warm-up did.
        """
        recorders = self._recorders
        results = {recorder.instance.name: recorder.build_result() for recorder in recorders}
        if not self._cell["timing"]:
            for recorder in recorders:
                results[recorder.instance.name]["commands"] = recorder.instance.get_command_lines(recorder.generator)
        # Only a closed loop shows the time that an event takes, and at a fixed rate only the warm-up is one.
        window = self._warm_up_window if self._cell["rate"] else _build_window(recorders)
        timing = self._calibrator.fit_timing(window, self.timing.warm_up_seconds, self.timing.is_steady)
        lab_seconds = sum(recorder.counters["server_cpu"] + recorder.counters["client_cpu"] for recorder in recorders)
        cpu_seconds = {**self._host_cpu_seconds, "ours": lab_seconds}
        host_cpu = {name: round(seconds, 3) for name, seconds in cpu_seconds.items()}
        return {"cell": self._cell["id"], "pace": timing.to_record(), "host_cpu": host_cpu, "visits": results}

    def _draw_round(self, recorders: Sequence[InstanceRecorder], round_index: int) -> list[InstanceRecorder]:
        """Return those of `recorders` that have a slice in the round `round_index`, in random order."""
        scheduled = [each for each, period in zip(recorders, _compute_periods(recorders)) if round_index % period == 0]
        return self._rng.sample(scheduled, len(scheduled))

    def _measure_slice(self, recorder: InstanceRecorder, seconds: float, arrivals: Sequence[float] | None) -> None:
        """Add a slice to `recorder`. Repeat one that the hypervisor interrupted, which no variant can cause."""
        deadline = time.monotonic() + _MAX_REPEATING_SECONDS
        while True:
            initial_stolen_seconds = self._layout.get_stolen_seconds()
            result, elapsed_seconds = self._run_slice(recorder, seconds, arrivals, self.timing.ramp_up_seconds)
            stolen_fraction = (self._layout.get_stolen_seconds() - initial_stolen_seconds) / elapsed_seconds
            if stolen_fraction <= _MAX_STOLEN_FRACTION or time.monotonic() + seconds > deadline:
                break
            recorder.uncounted_events += result.events + result.ramp_events
        recorder.add_slice(result, elapsed_seconds)

    def _run_slice(
        self,
        recorder: InstanceRecorder,
        seconds: float,
        arrivals: Sequence[float] | None = None,
        ramp_up_seconds: float = 0,
    ) -> tuple[SliceResult, float]:
        """Return the result of one slice on the instance of `recorder`, and the seconds that it took."""
        start_time = time.monotonic()
        with recorder.instance.resume_server(self._cell["id"]):
            result = recorder.generator.run_slice(seconds, arrivals, ramp_up_seconds)
        elapsed_seconds = time.monotonic() - start_time
        self.load_seconds += elapsed_seconds
        return result, elapsed_seconds

    def _run_window(self, window_seconds: float, slice_seconds: float) -> LoadWindow:
        """Run `window_seconds` of warm-up on each instance, and return its totals. They are not part of the result.

        The warm-up is sliced like the measurement, since slicing changes which work a server defers.
        """
        warm_up_recorders = [InstanceRecorder(recorder.instance, recorder.generator) for recorder in self._recorders]
        round_count = max(1, round(window_seconds / slice_seconds))
        with _record_counters(warm_up_recorders, slice_seconds):
            for round_index in range(round_count):
                for recorder in self._draw_round(warm_up_recorders, round_index):
                    recorder.add_slice(*self._run_slice(recorder, window_seconds / round_count))
        self._warm_up_window = _build_window(warm_up_recorders)
        return self._warm_up_window

    def _draw_arrivals(self, rate: float) -> tuple[float, list[float]]:
        """Return a slice's duration and random arrival times within it, at `rate`, for all instances in one round.

        A slice lasts until every arrival is served, so it is shortened if `rate` is far above the server's throughput.
        """
        max_rate = self._warm_up_window.events / self._warm_up_window.seconds
        seconds = self.timing.slice_seconds * min(1, _MAX_OVERLOAD_RATIO * max_rate / rate)
        arrival_count = max(1, int(rate * seconds + self._rng.random()))
        return seconds, sorted(self._rng.uniform(0, seconds) for _index in range(arrival_count))


def _compute_periods(recorders: Sequence[InstanceRecorder]) -> list[int]:
    """Return, for each of `recorders`, the number of rounds from one of its slices to the next.

    That is 1, except for a slow instance, which gets half the time of the others: its cost is large, and its long
    slices would lengthen every round. The shortest of two or more slices decides, so that one stall does not.
    """
    fastest_seconds = min(recorder.min_slice_seconds for recorder in recorders)
    ratios = [
        recorder.min_slice_seconds / fastest_seconds if len(recorder.seconds) > 1 else 1 for recorder in recorders
    ]
    return [round(2 * ratio) if ratio >= _SLOW_INSTANCE_RATIO else 1 for ratio in ratios]


@contextmanager
def _record_counters(recorders: Sequence[InstanceRecorder], slice_seconds: float) -> Iterator[None]:
    """Add to each of `recorders` the increase of its instance's counters during the `with` block.

    First scale each instance's innodb_io_capacity for rounds with slices of `slice_seconds`.
    """
    # The flush timer ticks once in each second of all the instances' slices, but at most once in a short slice.
    tick_ratio = max(1, min(len(recorders), 1 / slice_seconds))
    for recorder in recorders:
        recorder.instance.scale_io_capacity(tick_ratio)
    initial_counters = [recorder.instance.read_counters(recorder.generator) for recorder in recorders]
    yield
    for recorder, initial in zip(recorders, initial_counters):
        _add_deltas(recorder.counters, recorder.instance.read_counters(recorder.generator), initial)


def _build_window(recorders: Sequence[InstanceRecorder]) -> LoadWindow:
    return LoadWindow(
        seconds=sum(sum(recorder.seconds) for recorder in recorders),
        events=max(1, sum(sum(recorder.event_counts) for recorder in recorders)),
        pages_read=sum(recorder.counters["pages_read"] * recorder.measured_fraction for recorder in recorders),
        pages_written=sum(recorder.counters["pages_written"] * recorder.measured_fraction for recorder in recorders),
        max_seconds_per_event=max(sum(recorder.seconds) / max(1, sum(recorder.event_counts)) for recorder in recorders),
    )


def _add_deltas(totals: dict[str, float], current: Mapping[str, float], initial: Mapping[str, float]) -> None:
    for name, value in current.items():
        totals[name] += value - initial[name]
