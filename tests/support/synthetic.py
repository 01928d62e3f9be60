"""Synthetic run directories and records, built from a matrix and the costs to show. Typed, for the benchmarks."""

import copy
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labkit.matrix.loader import read_matrix
from labkit.orchestration.resume import build_header
from labkit.planning.plan import InstanceGroup, Plan, build_plan
from labkit.reports.report import Report
from labkit.results.model import Cell, Variant
from labkit.results.records import BlockRecord, CellSamples, RawSamples, decode_record
from labkit.results.run_directory import RunDirectory

JsonObject = dict[str, Any]  # a record or a part of one, with the keys of records.jsonl

HOST = {
    "system": "Debian GNU/Linux 12",
    "kernel": "6.1.0",
    "architecture": "x86_64",
    "cpu": "Made-up CPU",
    "cpus": 32,
    "memory_bytes": 64 << 30,
    "file_system": "ext4",
}
# Five axes of two values: 32 variants, at five thread counts.
LARGE_MATRIX = "workloads: {name: oltp_read_write, threads: [1, 2, 4, 8, 16]}\nvariants:\n" + "".join(
    f"  v{number:05b}: {{tls: {'required' if number & 1 else 'off'}, encryption: {'full' if number & 2 else 'off'}, "
    f"settings: {{sync_binlog: {number >> 2 & 1}, innodb_doublewrite: {number >> 3 & 1}, "
    f"performance_schema: {number >> 4}}}}}\n"
    for number in range(32)
)
LARGE_CHANGES = {f"v{number:05b}": 100 * (0.96 ** number.bit_count() - 1) for number in range(32)}


def write_synthetic_run(
    path: Path,
    matrix: str,
    changes: Mapping[str, float] | None = None,
    *,
    noise: float = 0.2,
    blocks: int = 8,
    slices: int = 4,
    seed: int = 1,
    memory: int = 1 << 40,
    edit: Callable[[JsonObject], object] = lambda _record: None,
) -> RunDirectory:
    """Write a finished run of the YAML text `matrix` under `path`, with every proof passed and no diagnostics.

    `changes` is each variant's change in speed, and `noise` the standard deviation of one instance's speed in one
    block, both in percent. `edit` may modify each record's JSON before it is written, or clear it to omit the record.
    """
    path.mkdir(parents=True, exist_ok=True)
    (path / "matrix.yml").write_text(matrix)
    plan = build_plan(read_matrix(path / "matrix.yml")[0], memory)
    run = RunDirectory(path / "run")
    run.create(replace(build_header(plan, seed), command="labkit matrix run matrix.yml"))
    rng = np.random.default_rng(seed)

    def draw_samples(cell: Cell, variant: Variant) -> JsonObject:
        speed = (1 + (changes or {}).get(variant.name, 0) / 100) * np.exp(rng.normal(0, noise / 100))
        return _generate_samples(cell, float(speed), slices, rng)

    for record in _generate_records(plan, blocks, draw_samples):
        edit(record)
        if record:
            run.append_record(decode_record(json.dumps(record).encode()))
    return run


def build_synthetic_report(
    path: Path, matrix: str, changes: Mapping[str, float] | None = None, **options: object
) -> Report:
    """Return the report of the run that `write_run` writes for these arguments."""
    return Report.from_run_directory(write_synthetic_run(path, matrix, changes, **options))  # type: ignore[arg-type]


def list_samples(record: JsonObject, variant: str | None = None) -> list[JsonObject]:
    """Return the samples of `variant`, or of all variants, in every cell of the JSON `record`."""
    cells = record.get("cells", [])
    return [samples for cell in cells for name, samples in cell["visits"].items() if variant in (None, name)]


def build_raw_samples(
    event_counts: Sequence[float], slice_seconds: Sequence[float] = (1,), counters: Mapping[str, float] | None = None
) -> RawSamples:
    """Return the samples of slices with no errors and no latencies."""
    return RawSamples(list(event_counts), list(slice_seconds), 0, {}, dict(counters or {}))


def build_block_record(cell_id: str, samples: Mapping[str, RawSamples], **fields: Any) -> BlockRecord:
    """Return a one-second block of one cell with `samples` by variant. `fields` override those of the record."""
    cell = CellSamples(cell_id, {"warm_up": 0.5, "slice": 1.0, "settled": True}, {}, dict(samples))
    block = BlockRecord(server="mariadb", layout={}, restart_seconds=0.1, load_seconds=0.9, cells=[cell], seconds=1)
    return copy.replace(block, **fields)


def _generate_records(
    plan: Plan, block_count: int, draw_samples: Callable[[Cell, Variant], JsonObject]
) -> Iterator[JsonObject]:
    for group in plan.groups:
        server = {"server": group.server.name}
        yield from _generate_proofs(group, "before")
        yield {"kind": "provisioned", **server, "seconds": 10.0, "host": dict(HOST), "tools": {"sysbench": "1.0.20"}}
        for _ in range(block_count):
            cells = [
                {
                    "cell": cell.id,
                    "pace": {"warm_up": 0.5, "slice": 1.0, "settled": True},
                    "host_cpu": {"busy": 500.0, "ours": 500.0, "stolen": 0.0, "capacity": 1000.0},
                    "visits": {
                        variant.name: draw_samples(cell, variant)
                        for variant in group.variants
                        if cell.can_measure(variant, plan.variants[0])
                    },
                }
                for cell in plan.cells
            ]
            layout = {"server": list(range(12)), "client": list(range(12, 16))}
            durations = {"restart_seconds": 1.0, "load_seconds": 9.0, "seconds": 10.0}
            yield {"kind": "block", **server, "layout": layout, "cells": cells, **durations}
        yield from _generate_proofs(group, "after")
    yield {"kind": "finished"}


def _generate_proofs(group: InstanceGroup, phase: str) -> Iterator[JsonObject]:
    for variant in group.variants:
        proofs = {
            control: {
                "level": variant.get_level(control),
                "status": "pass",
                "evidence": "as it should be",
                "details": {},
            }
            for control in variant.controls
        }
        subject = {"server": group.server.name, "variant": variant.name, "phase": phase}
        yield {"kind": "proofs", **subject, "version": group.server.version or "1.0", "proofs": proofs}


def _generate_samples(cell: Cell, speed: float, slice_count: int, rng: np.random.Generator) -> JsonObject:
    capacity = 2000 * speed * cell.threads**0.7
    events_per_slice = round(cell.rate or capacity)
    event_count = events_per_slice * slice_count
    # A log-normal latency over about 200 buckets, as a real server gives.
    median_bucket = np.log(1e9 * cell.threads / capacity) / np.log(1.01)
    buckets = np.arange(round(median_bucket) - 100, round(median_bucket) + 100)
    weights = np.exp(-0.5 * ((buckets - median_bucket) / 25) ** 2)
    histogram = np.floor(event_count * weights / weights.sum() + rng.random(len(buckets))).astype(int)
    return {
        "counts": [events_per_slice] * slice_count,
        "seconds": [1.0 if cell.rate else round(events_per_slice / capacity, 6)] * slice_count,
        "errors": 0,
        "latency": {str(bucket): n for bucket, n in zip(buckets.tolist(), histogram.tolist(), strict=True) if n},
        "counters": {
            "server_cpu": event_count * 400e-6 / speed,
            "client_cpu": event_count * 50e-6,
            **dict.fromkeys(("pages_read", "pages_written"), event_count),
            **dict.fromkeys(("bytes_read", "bytes_written", "bytes_sent"), event_count * 16384),
        },
    }
