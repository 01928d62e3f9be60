"""The jobs that the controller sends to a target, and the results that the target returns. All are JSON.

The keys of `CellJob` are fixed by the resume fingerprint, and those of a block's result by records.jsonl.
The controller imports this module too, so it must import nothing but `typing`.
"""

from __future__ import annotations

from typing import Any, TypedDict


class DataSpec(TypedDict):
    """The data that a workload needs. Cells with equal `program` and `data` share one database."""

    program: str  # the workload's package under labkit/workloads/
    database: str
    data: dict[str, Any]  # the parameters of the program's `load_data` function


class Dataset(DataSpec):
    """One database to load into an instance before it is measured."""

    bytes: int  # the estimated size on disk


class CellJob(DataSpec):
    """The parameters of one cell's load generator. They are the same in every block."""

    id: str
    needs_server: bool
    threads: int
    rate: float | None  # events per second, or None for a closed loop
    client: str  # the client program, as proofs name it
    compress: bool
    private: dict[str, Any]  # parameters that only the workload's program interprets


class _RequiredSliceTimingRecord(TypedDict):
    warm_up: float  # seconds for each instance
    slice: float  # seconds
    settled: bool  # whether the warm-up reached a steady state


class SliceTimingRecord(_RequiredSliceTimingRecord, total=False):
    """The serialised form of `measurement.calibration.SliceTiming`."""

    ramps: bool  # whether slices have a ramp-up and a ramp-down; if absent, those under 0.1 s do


def estimate_min_trial_seconds(timing: SliceTimingRecord | None) -> float:
    """Return one instance's time for the warm-up and one slice of `timing`, or 0 if there is none yet."""
    # A slice with ramps runs on for its last event and its ramp-down.
    return timing["warm_up"] + timing["slice"] * (1.4 if timing.get("ramps") else 1) if timing else 0.0


class BlockCellJob(CellJob):
    """A cell's job within one block."""

    comparison_id: str  # cells with the same value are compared with each other, so their rounds are interleaved
    is_read_only: bool  # such cells are measured first, so that they see no other cell's writes
    timing: SliceTimingRecord | None  # None in the cell's first block, which calibrates it
    instances: list[str]  # the instances to measure in this cell


class BlockJob(TypedDict):
    """The request for one block."""

    seed: int
    cpus: list[int]  # the CPUs to use, or empty for the target's own affinity mask
    share_cpu: bool  # whether server and client run on the same core
    instances: list[str]  # those of all the cells
    cells: list[BlockCellJob]
    max_seconds: float  # the time limit of the block
    overhead_seconds: float  # seconds that a block costs besides its restarts and its load


class _RequiredInstanceResult(TypedDict):
    counts: list[float]  # events in each slice
    seconds: list[float]  # duration of each slice
    errors: int
    latency: dict[str, int]  # event counts by logarithmic bucket
    counters: dict[str, float]


class InstanceResult(_RequiredInstanceResult, total=False):
    """One instance's samples in one cell of one block."""

    commands: dict[str, list[str]]  # the command lines of "server" and "client"; only in a cell's first block


class CellResult(TypedDict):
    """One cell's samples in one block."""

    cell: str  # the cell's id
    pace: SliceTimingRecord  # the timing for the cell's next block
    host_cpu: dict[str, float]  # CPU seconds: busy, stolen, capacity, and "ours" for the servers and generators
    visits: dict[str, InstanceResult]  # by instance


class LoadHostRecord(TypedDict):
    """The load host that ran a block's generators."""

    name: str
    host: dict[str, Any]  # as `system.host_info.describe_host` returns it
    tools: dict[str, str]  # versions by tool


class _RequiredCpuLayoutRecord(TypedDict):
    layout: dict[str, list[Any]]  # the CPUs of "server" and "client": numbers, or "HOST:NUMBER" on a load host


class CpuLayoutRecord(_RequiredCpuLayoutRecord, total=False):
    """The CPUs and hosts that a block ran on."""

    load_host: LoadHostRecord


class BlockResult(CpuLayoutRecord):
    """The result `block` of the module benchmark_block."""

    restart_seconds: float
    load_seconds: float
    cells: list[CellResult]


class FailedInstance(TypedDict):
    """The result `failed_instance` of the module benchmark_block, which then returns no `block`."""

    instance: str
    cell: str | None  # the cell's id if only its load generator failed, or None if the server did
    reason: str
