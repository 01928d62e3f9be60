"""Measures one block of system calls: for each call, shuffled rounds in which lmbench runs once for each instance."""

from __future__ import annotations

import json
import os
import random
import resource
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import (
    BlockCellJob,
    CellResult,
    InstanceResult,
    SliceTimingRecord,
)
from ansible_collections.labkit.lab.plugins.module_utils.system import host_info
from labkit.workloads.syscalls.target import lmbench
from labkit.workloads.target.jobs import ServerlessContext

_MAX_SECONDS_PER_INSTANCE = 1.0  # for each call


class CallTrial:
    """The samples of one call. Each slice counts as one second at lmbench's rate, so all have equal weight."""

    def __init__(self, argv: list[str], instances: Sequence[str], cpu: int) -> None:
        self.argv = argv
        self.rates: dict[str, list[float]] = {name: [] for name in instances}
        self._cpu = cpu

    def run_rounds(self, seconds: float, rng: random.Random) -> None:
        """Run at least one round, and continue for about `seconds` for each instance. Set `host_cpu`."""
        cpu_before, start_time, round_count = self._read_cpu_seconds(), time.monotonic(), 0
        while not round_count or (time.monotonic() - start_time) * (1 + 0.5 / round_count) < seconds * len(self.rates):
            round_count += 1
            for name in rng.sample(list(self.rates), len(self.rates)):
                self.rates[name].append(1 / lmbench.measure_call_latency(self.argv))
        self.host_cpu = {name: value - cpu_before[name] for name, value in self._read_cpu_seconds().items()}

    def _read_cpu_seconds(self) -> dict[str, float]:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        own_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return {**host_info.get_host_cpu_seconds([self._cpu]), "ours": own_seconds, "capacity": time.monotonic()}


def run_workload(context: ServerlessContext) -> None:
    """Measure every call that the cells in `context` name, and write the results to block.json."""
    os.sched_setaffinity(0, [context["cpu"]])
    rng = random.Random(context["seed"])
    instances_by_call: dict[str, set[str]] = {}
    for cell in context["cells"]:
        for call in cell["private"]["calls"]:
            instances_by_call.setdefault(call, set()).update(cell["instances"])
    directory = Path(context["tools"]["lmbench"]).parent
    trials = {
        call: CallTrial(lmbench.build_command(directory, call), sorted(instances_by_call[call]), context["cpu"])
        for call in instances_by_call
    }
    seconds = min(_MAX_SECONDS_PER_INSTANCE, context["max_seconds"] / sum(map(len, instances_by_call.values())))
    start_time = time.monotonic()
    for trial in rng.sample(list(trials.values()), len(trials)):
        trial.run_rounds(seconds, rng)
    cells = [
        _build_cell_result(cell, {call: trials[call] for call in cell["private"]["calls"]}) for cell in context["cells"]
    ]
    Path("block.json").write_text(json.dumps({"load_seconds": time.monotonic() - start_time, "cells": cells}))


def _build_cell_result(cell: BlockCellJob, trials: Mapping[str, CallTrial]) -> CellResult:
    """Return the result of `cell` from its `trials` by call: one call's samples, or the geometric mean of several."""
    first, *others = trials.values()
    if others:
        instance_results = {
            name: _build_mean_result({call: trial.rates[name] for call, trial in trials.items()})
            for name in cell["instances"]
        }
    else:
        instance_results = {
            name: {**_build_instance_result(first.rates[name]), "commands": {"client": first.argv}}
            for name in cell["instances"]
        }
    host_cpu = {name: round(sum(trial.host_cpu[name] for trial in trials.values()), 3) for name in first.host_cpu}
    # lmbench warms up while it calibrates its iteration count.
    timing: SliceTimingRecord = {"warm_up": 0.0, "slice": 0.0, "settled": True}
    return {"cell": cell["id"], "pace": timing, "host_cpu": host_cpu, "visits": instance_results}


def _build_instance_result(rates: Sequence[float]) -> InstanceResult:
    counters = {"calls": sum(rates), "call_seconds": len(rates)}
    return {"counts": list(rates), "seconds": [1] * len(rates), "errors": 0, "latency": {}, "counters": counters}


def _build_mean_result(rates: Mapping[str, Sequence[float]]) -> InstanceResult:
    """Return the geometric mean of `rates` over the calls, with each call's totals as counters.

    With those totals, the mean over many blocks can be computed from the calls' own figures.
    """
    result = _build_instance_result([statistics.geometric_mean(map(statistics.fmean, rates.values()))])
    for call, call_rates in rates.items():
        totals = {
            "events": sum(call_rates),
            "seconds": len(call_rates),
            **_build_instance_result(call_rates)["counters"],
        }
        result["counters"].update({f"{name}:{call}": total for name, total in totals.items()})
    return result
