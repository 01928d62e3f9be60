"""The steps before a run: planning the matrix for its target environment, and creating or reopening its directory.

`labkit matrix plan` imports this module, so what only a run needs is imported lazily.
"""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from labkit import validation
from labkit.errors import BadInputError
from labkit.matrix.loader import read_matrix
from labkit.planning import resources
from labkit.planning.checks import require_runnable
from labkit.planning.environment import TargetEnvironment
from labkit.planning.host_configurations import NO_RESTRICTIONS
from labkit.planning.plan import Plan, build_plan
lazy from labkit.orchestration.input_files import InputFiles
lazy from labkit.orchestration.preflight import run_preflight
lazy from labkit.orchestration.resume import build_header, compute_fingerprint, find_latest_run, require_same_matrix
lazy from labkit.results.run_directory import RunDirectory
lazy from labkit.vm.config import GuestConfig

DEFAULT_RUNS_DIRECTORY = Path("labkit-runs")


def plan_matrix(
    matrix_file: Path, inventories: Sequence[Path], guest: GuestConfig | None, *, is_resumed: bool = False
) -> tuple[Plan, TargetEnvironment]:
    """Plan `matrix_file` for `guest`, else for the hosts of `inventories`, else for this machine.

    Raise BadInputError if the plan cannot run there. No host is changed.
    """
    matrix, document = read_matrix(matrix_file)
    if guest:
        environment, restrictions = guest.environment, NO_RESTRICTIONS
    else:
        environment, restrictions = run_preflight(matrix, inventories, is_resumed=is_resumed)
    if environment.has_load_host and (matrix.link or matrix.cpus == "shared"):
        key = "link" if matrix.link else "cpus: shared"
        raise BadInputError(
            f"`{key}` puts the client on the server's machine, and the inventory names a labkit_load_host"
        )
    plan = build_plan(matrix, environment.resources.memory_bytes, restrictions)
    resources.require_resources(plan, document, environment.resources)
    if not is_resumed:  # a resumed run measures whatever part of it still can be measured
        require_runnable(plan, document, environment)
    return plan, environment


def apply_limits(plan: Plan, precision: str | None, time_limit: str | None) -> Plan:
    """Return `plan` with the values of --precision and --time-limit, where given, in place of its matrix's."""
    limits: dict[str, float] = {}
    for name, raw_value, parse in (
        ("precision", precision, validation.parse_percent),
        ("time_limit", time_limit, validation.parse_duration),
    ):
        try:
            limits |= {} if raw_value is None else {name: parse(raw_value)}
        except validation.FieldError as error:
            raise BadInputError(f"--{name.replace('_', '-')}: {error}") from None
    return replace(plan, matrix=plan.matrix.model_copy(update=limits))


def create_run(
    plan: Plan,
    precision: str | None,
    time_limit: str | None,
    output_directory: Path | None,
    guest_header_fields: dict[str, Any] | None,
) -> tuple[Plan, RunDirectory]:
    """Create the run directory, and return it with `plan` under the given limits, which the fingerprint omits."""
    limited_plan = apply_limits(plan, precision, time_limit)
    default_name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
    run = RunDirectory(output_directory or DEFAULT_RUNS_DIRECTORY / default_name)
    seed = secrets.randbits(32) if plan.matrix.seed is None else plan.matrix.seed
    run.create(replace(build_header(limited_plan, seed, compute_fingerprint(plan)), guest=guest_header_fields))
    return limited_plan, run


def reopen_run(
    plan: Plan,
    precision: str | None,
    time_limit: str | None,
    output_directory: Path | None,
    guest_header_fields: dict[str, Any] | None,
    inputs: InputFiles,
) -> tuple[Plan, RunDirectory]:
    """Reopen `output_directory` or the latest run, and return it with `plan` under the given or else the stored limits.

    Raise BadInputError if the matrix, the input files or the guest differ from those that the run began with.
    """
    run = RunDirectory(output_directory or find_latest_run(DEFAULT_RUNS_DIRECTORY))
    header = require_same_matrix(run, plan)
    inputs.require_as_recorded(run)
    if header.guest != guest_header_fields:
        raise BadInputError(
            f"{run.path} began {_describe_guest(header.guest)}, "
            f"and cannot be resumed {_describe_guest(guest_header_fields)}",
            remedy="start a new run",
        )
    limited_plan = apply_limits(plan, precision or f"{header.precision:f}%", time_limit or f"{header.time_limit:f}s")
    run.reopen(replace(header, precision=limited_plan.matrix.precision, time_limit=limited_plan.matrix.time_limit))
    return limited_plan, run


def _describe_guest(facts: dict[str, Any] | None) -> str:
    if not facts:
        return "without --vm"
    return f"with --vm ({'; '.join(f'{name} {value}' for name, value in facts.items())})"
