"""Measuring one block: each instance restarts from its snapshot, and then each cell runs one trial."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from ..lab import datadir
from ..load.jobs import BlockCellJob, BlockJob, BlockResult, CellResult, estimate_min_trial_seconds
from ..load.remote_generator import open_generator
from ..server import Server
from .cpu_layout import open_cpu_layout
from .instance import MeasuredInstance
from .trial import CellTrial, InstanceRecorder

_Item = TypeVar("_Item")

_LOAD_TO_OVERHEAD_RATIO = 6.5  # keeps restarts, and the snapshots before the first, under 15% of the time
_MAX_WARM_UP_FRACTION = 0.5  # every later block repeats the warm-up, and needs time for slices too
_INTERLEAVED_PASS_COUNT = 5


class BlockRunner:
    """Runs the block `job` on the instances of `lab`. `tools` maps the name of each load tool to its path."""

    def __init__(self, lab: Path, job: BlockJob, tools: Mapping[str, str]) -> None:
        self._job, self._tools = job, tools
        self._rng = random.Random(job["seed"])
        self._cpus = job["cpus"] or sorted(os.sched_getaffinity(0))
        self._layout = open_cpu_layout(lab, self._cpus, job["share_cpu"])
        self._instances = {
            name: MeasuredInstance(name, Server.load_from_directory(lab / name), self._layout.local_cpus)
            for name in job["instances"]
        }
        self._load_seconds = 0.0

    def run_block(self) -> BlockResult:
        """Restart the instances and measure every cell. Raise InstanceFailedError if an instance or generator fails."""
        os.sched_setaffinity(0, self._cpus)
        comparisons = self._order_comparisons()
        databases = {cell["database"] for cell in self._job["cells"]}
        instances = self._get_shuffled_copy(list(self._instances.values()))
        start_time = time.monotonic()
        with ThreadPoolExecutor(len(self._cpus) + 1) as pool:
            list(pool.map(MeasuredInstance.stop_server, instances))
            stopped_time = time.monotonic()
            datadir.shuffle_datadir_files((instance.server for instance in instances), self._rng)
            # `map` would cancel the remaining starts after a failure, leaving those instances with shuffled files.
            for future in [pool.submit(instance.start_server, databases) for instance in instances]:
                future.result()
        ready_time = time.monotonic()
        limit_time = stopped_time + self._job["max_seconds"]
        overhead_seconds = ready_time - stopped_time + self._job["overhead_seconds"]
        target_time = min(limit_time, stopped_time + (1 + _LOAD_TO_OVERHEAD_RATIO) * overhead_seconds)
        results: list[CellResult] = []
        for index, cells in enumerate(comparisons):
            end_times = (_compute_end_time(comparisons[index:], end_time) for end_time in (target_time, limit_time))
            results += self._measure_cells(cells, *end_times)
        for instance in instances:
            instance.close()
        self._layout.close()
        return {
            **self._layout.to_record(),
            "restart_seconds": ready_time - start_time,
            "load_seconds": self._load_seconds,
            "cells": results,
        }

    def _order_comparisons(self) -> list[list[BlockCellJob]]:
        """Return the cells grouped by `comparison_id`, in random order but with the read-only ones first."""
        comparisons: dict[str, list[BlockCellJob]] = {}
        for cell in sorted(self._get_shuffled_copy(self._job["cells"]), key=lambda cell: not cell["is_read_only"]):
            comparisons.setdefault(cell["comparison_id"], []).append(cell)
        return list(comparisons.values())

    def _measure_cells(self, cells: Sequence[BlockCellJob], target_time: float, limit_time: float) -> list[CellResult]:
        """Run the trials of `cells`, interleaved if there are several, until `target_time` on the monotonic clock.

        A long warm-up extends them up to `limit_time`, so that most of the load is still measured.
        """
        instance_cell_count = sum(len(cell["instances"]) for cell in cells)
        with ExitStack() as exit_stack:
            trials = [self._open_trial(cell, exit_stack) for cell in cells]
            warm_up_time = time.monotonic()
            for trial in trials:
                trial.run_warm_up(_MAX_WARM_UP_FRACTION * (limit_time - warm_up_time) / instance_cell_count)
            now = time.monotonic()
            end_time = max(target_time, min(now + 2 * (now - warm_up_time), limit_time))
            pass_count = _INTERLEAVED_PASS_COUNT if len(trials) > 1 else 1
            for index in range(pass_count):
                seconds = (end_time - time.monotonic()) / (pass_count - index) / instance_cell_count
                for trial in self._get_shuffled_copy(trials):
                    trial.run_rounds(seconds)
                if end_time - time.monotonic() < (time.monotonic() - now) / (index + 1) / 2:
                    break  # another pass would overrun
            self._load_seconds += sum(trial.load_seconds for trial in trials)
            return [trial.build_result() for trial in trials]

    def _open_trial(self, cell: BlockCellJob, exit_stack: ExitStack) -> CellTrial:
        """Connect a load generator to each instance of `cell`. `exit_stack` stops the generators."""
        seed = self._rng.randrange(1, 2**31)  # every variant reads the same sequence of keys
        instances = [self._instances[name] for name in self._get_shuffled_copy(cell["instances"])]
        recorders = []
        for instance in instances:
            with instance.wrap_instance_errors(cell["id"]):
                generator = exit_stack.enter_context(open_generator(instance.server, cell, self._tools, seed))
            recorders.append(InstanceRecorder(instance, generator))
        for recorder in recorders:
            recorder.instance.connect_generator(recorder.generator, cell["id"])
        return CellTrial(cell, recorders, self._layout, self._rng)

    def _get_shuffled_copy(self, items: Sequence[_Item]) -> list[_Item]:
        return self._rng.sample(items, len(items))


def _compute_end_time(comparisons: Sequence[Sequence[BlockCellJob]], block_end_time: float) -> float:
    """Return when the first of `comparisons` must end for the others to end at `block_end_time`.

    Each gets its minimum duration, and a share of the rest for each instance of each of its cells.
    """
    min_seconds = [
        sum(len(cell["instances"]) * estimate_min_trial_seconds(cell["timing"]) for cell in cells)
        for cells in comparisons
    ]
    instance_counts = [sum(len(cell["instances"]) for cell in cells) for cells in comparisons]
    now = time.monotonic()
    return now + min_seconds[0] + (block_end_time - now - sum(min_seconds)) * instance_counts[0] / sum(instance_counts)
