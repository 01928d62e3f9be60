"""Expands a matrix's workloads into cells, the jobs that run them, and the datasets that they need."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import CellJob, Dataset, DataSpec
from labkit.matrix.controls import get_known_controls
from labkit.matrix.link import format_link_speed
from labkit.matrix.schema import Matrix
from labkit.matrix.settings import get_buffer_pool_bytes
from labkit.results.model import Cell, Variant
from labkit.workloads.base import Workload, WorkloadCase


class PlannedCells(NamedTuple):
    cells: list[Cell]
    jobs: dict[str, CellJob]  # by cell id
    datasets: list[Dataset]


def build_cells(matrix: Matrix, variants: Sequence[Variant]) -> PlannedCells:
    """Return one cell and one job for each case and `compress` value of the workloads in `matrix`, with the datasets.

    Data that is sized relative to the buffer pool uses that of the baseline, `variants[0]`.
    """
    buffer_pool_bytes = get_buffer_pool_bytes(variants[0].settings)
    cells: list[Cell] = []
    jobs: dict[str, CellJob] = {}
    datasets: dict[str, Dataset] = {}
    for workload_index, workload in enumerate(matrix.workloads):
        for case, compress in itertools.product(workload.build_cases(buffer_pool_bytes), workload.compress):
            cell = Cell(
                id=f"cell{len(cells) + 1}",
                workload_index=workload_index,
                workload=workload.name,
                threads=case.threads,
                rate=workload.rate,
                params={**case.params, **_build_common_params(matrix, workload, compress)},
                unit=case.unit,
                unmeasured_controls=_list_unmeasured_changes(workload, variants),
                compared_parameter=case.compared_parameter or ("compress" if len(workload.compress) > 1 else None),
                notes=list(case.notes),
            )
            cells.append(cell)
            data_spec = _build_data_spec(workload, case)
            if workload.needs_server:
                datasets[data_spec["database"]] = {**data_spec, "bytes": case.data_bytes}
            # The keys and their order are part of the resume fingerprint.
            jobs[cell.id] = {
                **data_spec,
                "id": cell.id,
                "needs_server": workload.needs_server,
                "threads": cell.threads,
                "rate": cell.rate,
                "client": f"{case.client} with compression" if compress else case.client,
                "compress": compress,
                "private": dict(case.private),
            }
    return PlannedCells(cells, jobs, list(datasets.values()))


def group_cells(matrix: Matrix, planned: PlannedCells) -> list[list[Cell]]:
    """Return the `planned` cells, grouped by the blocks that measure them. A block restarts its instances only once.

    Read-only workloads on the same data share their blocks, and so does the first one that writes to that data.
    Other data would compete for the buffer pool. A read-only workload with no data joins the first group.
    """
    databases = {dataset["database"] for dataset in planned.datasets if dataset["bytes"]}
    groups: dict[str | int, list[Cell]] = {}  # by database, or by the index of a workload that shares nothing
    writer_indices: dict[str, int] = {}  # by database: the first workload that writes to it
    cells_without_data = []
    for cell in planned.cells:
        database, index = planned.jobs[cell.id]["database"], cell.workload_index
        is_read_only = matrix.workloads[index].is_read_only
        if is_read_only and database not in databases:
            cells_without_data.append(cell)
        elif database in databases and (is_read_only or writer_indices.setdefault(database, index) == index):
            groups.setdefault(database, []).append(cell)
        else:
            groups.setdefault(index, []).append(cell)
    if cells_without_data:
        keys = (key for key, cells in groups.items() if planned.jobs[cells[0].id]["needs_server"])
        groups.setdefault(next(keys, ""), []).extend(cells_without_data)
    return list(groups.values())


def compute_digest(value: object) -> str:
    """Return 8 hexadecimal digits that identify the JSON `value`, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def _build_data_spec(workload: Workload, case: WorkloadCase) -> DataSpec:
    """Return the data that `case` needs. The database is named by a digest, so cases with equal data share it."""
    program = workload.get_program_name()
    return {"program": program, "database": f"lab_{compute_digest([program, case.data])}", "data": dict(case.data)}


def _build_common_params(matrix: Matrix, workload: Workload, compress: bool) -> dict[str, Any]:
    """Return the reported parameters that any workload can have, omitting those that are not set."""
    params = {
        "rate": workload.rate,
        "compress": any(workload.compress) and ("on" if compress else "off"),
        "link": workload.needs_server and matrix.link and format_link_speed(matrix.link),
    }
    return {name: value for name, value in params.items() if value}


def _list_unmeasured_changes(workload: Workload, variants: Sequence[Variant]) -> list[str]:
    """Return the names of the controls, and of the settings in `variants`, that cannot affect `workload`."""
    controls = get_known_controls().values()
    if workload.needs_server:
        names = [control.name for control in controls if workload.name not in (control.priced_by or [workload.name])]
    else:
        setting_names = {name for variant in variants for name in variant.settings}
        names = [*(control.name for control in controls if not control.host_wide), *sorted(setting_names)]
    return [*names, *(name for name in workload.ignore if name not in names)]
