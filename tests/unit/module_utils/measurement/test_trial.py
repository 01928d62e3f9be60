"""The slices that a trial runs and counts, on a simulated clock."""

import random
from collections import defaultdict
from unittest.mock import MagicMock

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.load.generator import SliceResult
from ansible_collections.labkit.lab.plugins.module_utils.measurement import trial

CELL = {
    "id": "cell1",
    "threads": 1,
    "rate": None,
    "timing": {"warm_up": 0.01, "slice": 0.01, "settled": True, "ramps": True},
}


class SimulatedMachine:
    """The clock and the CPU layout of a trial."""

    cpu_count = 2

    def __init__(self, monkeypatch):
        self.seconds = self.stolen_seconds = 0.0
        monkeypatch.setattr(trial, "time", MagicMock(monotonic=lambda: self.seconds))

    def get_cpu_seconds(self):
        return {}

    def get_stolen_seconds(self):
        return self.stolen_seconds

    def measure_slices(self, durations):
        """Return the slice durations by instance. `durations` has a function for each, which times its next slice."""
        recorders = [self._build_recorder(name, function) for name, function in durations.items()]
        cell_trial = trial.CellTrial(CELL, recorders, self, random.Random(1))
        cell_trial.run_warm_up(1)
        cell_trial.run_rounds(2)
        return {name: result["seconds"] for name, result in cell_trial.build_result()["visits"].items()}

    def _build_recorder(self, name, get_duration):
        def run_slice(*_):
            seconds = get_duration()
            self.seconds += seconds
            return SliceResult(10, seconds, 0, 0, {})

        instance = MagicMock(read_counters=lambda _generator: defaultdict(float))
        instance.name = name
        return trial.InstanceRecorder(instance, MagicMock(run_slice=run_slice))


@pytest.fixture
def simulated_machine(monkeypatch):
    return SimulatedMachine(monkeypatch)


def test_run_rounds_gives_a_slow_instance_half_the_time_of_the_others(simulated_machine):
    slices = simulated_machine.measure_slices({"fast": lambda: 0.01, "costly": lambda: 0.015, "slow": lambda: 0.1})
    assert len(slices["fast"]) == len(slices["costly"])
    assert sum(slices["slow"]) == pytest.approx(sum(slices["fast"]) / 2, abs=0.2)


@pytest.mark.parametrize("is_stolen", [False, True])
def test_run_rounds_repeats_a_long_slice_only_if_the_hypervisor_took_its_time(simulated_machine, is_stolen):
    durations = iter([0.01, 0.3] + [0.01] * 1000)  # the first slice after the warm-up stalls

    def get_duration():
        seconds = next(durations)
        simulated_machine.stolen_seconds += is_stolen * (seconds - 0.01)
        return seconds

    slices = simulated_machine.measure_slices({"baseline": lambda: 0.01, "stalling": get_duration})
    assert len(slices["stalling"]) == len(slices["baseline"])
    assert max(slices["stalling"]) == (0.01 if is_stolen else 0.3)
