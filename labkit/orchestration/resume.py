"""Resuming a run: its header and fingerprint, and the work that its directory already holds."""

import hashlib
import json
import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ansible_collections.labkit.lab.plugins.module_utils.secret_options import REDACTED
from labkit.errors import BadInputError
from labkit.matrix.controls import get_known_controls
from labkit.planning.plan import InstanceGroup, Plan
from labkit.results.model import TWIN
from labkit.results.records import BlockRecord, ProofsRecord
from labkit.results.run_directory import RunDirectory, RunHeader, serialize_header


def build_header(plan: Plan, seed: int, fingerprint: str = "") -> RunHeader:
    """Return the header of a run of `plan` that starts now, with its secrets redacted."""
    matrix = plan.matrix
    return RunHeader(
        labkit=version("labkit"),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        command=shlex.join(["labkit", *sys.argv[1:]]),
        seed=seed,
        servers=plan.server_labels,
        variants=plan.variants,
        cells=plan.cells,
        skipped=plan.skipped,
        precision=matrix.precision,
        time_limit=matrix.time_limit,
        same_within=matrix.same_within,
        cpus=matrix.cpus,
        fingerprint=fingerprint,
    ).redact_secrets()


def compute_fingerprint(plan: Plan, stored_header: RunHeader | None = None) -> str:
    """Return the digest of everything that the matrix of `plan` specifies, except comments, spelling and secrets.

    With `stored_header`, the settings and workload options that count as secrets are those that it hides, and a
    control that was installed after it was written does not count while it is off.
    """
    header = replace(build_header(plan, plan.matrix.seed or 0, ""), labkit="", created="", command="")
    if stored_header:
        settings = {variant.name: variant.settings for variant in stored_header.variants}
        params = {cell.id: cell.params for cell in stored_header.cells}
        header = replace(
            header,
            variants=[
                replace(
                    variant,
                    controls=_omit_new_controls(variant.controls, stored_header),
                    settings=_redact_as_stored(variant.settings, settings.get(variant.name, {})),
                    storage_levels=_omit_new_controls(variant.storage_levels, stored_header),
                )
                for variant in plan.variants
            ],
            cells=[
                replace(cell, params=_redact_as_stored(cell.params, params.get(cell.id, {}))) for cell in plan.cells
            ],
        )
    basedirs = [server.basedir for _, server in plan.matrix.locate_servers()]
    return hashlib.sha256(json.dumps([serialize_header(header), basedirs, plan.jobs], default=str).encode()).hexdigest()


def _omit_new_controls(choices: Mapping[str, dict[str, Any]], stored_header: RunHeader) -> dict[str, dict[str, Any]]:
    """Return `choices` without the controls that `stored_header` lacks and that are at their default level."""
    stored_names = {name for variant in stored_header.variants for name in variant.controls}
    return {
        name: choice
        for name, choice in choices.items()
        if name in stored_names or choice != {"level": get_known_controls()[name].default_level}
    }


def _redact_as_stored(options: Mapping[str, Any], stored_options: Mapping[str, object]) -> dict[str, Any]:
    return {name: REDACTED if stored_options.get(name) == REDACTED else value for name, value in options.items()}


def find_latest_run(runs_directory: Path) -> Path:
    """Return the run in `runs_directory` whose name sorts last. Default names start with the date and time."""
    runs = sorted(header_file.parent for header_file in runs_directory.glob("*/run.json"))
    if not runs:
        raise BadInputError(f"there is no run in {runs_directory} to resume", remedy="name one with --out")
    return runs[-1]


def require_same_matrix(run: RunDirectory, plan: Plan) -> RunHeader:
    """Return the header of `run`. Raise BadInputError if its fingerprint is not that of `plan`."""
    header = run.read_header()
    if header.fingerprint != compute_fingerprint(plan, header):
        raise BadInputError(
            f"the matrix has changed since {run.path} began with `{header.command}`",
            remedy="name the same file, as it was then, or start a new run. The built-in matrix varies by release",
        )
    return header


class CompletedWork:
    """The blocks and proofs that `run` already holds for `group`."""

    def __init__(self, run: RunDirectory, group: InstanceGroup) -> None:
        server, names = group.server.name, {variant.name for variant in group.variants}
        # The baseline and its twin run in each of a server's groups, so the other variants identify a group's blocks.
        identifying_names = names - {group.variants[0].name, TWIN} or names
        self.blocks: list[BlockRecord] = []
        self.server_versions: dict[str, str] = {}  # by variant
        completed: set[str] = set()
        for record in run.read_records():
            match record:
                case BlockRecord() if record.server == server:
                    if any(identifying_names & cell.samples.keys() for cell in record.cells):
                        self.blocks.append(record)
                        completed.clear()
                case ProofsRecord() if record.server == server:
                    self.server_versions[record.variant] = record.version
                    if record.completes_variant:
                        completed.add(record.variant)
        self.has_final_proofs = completed >= names  # every variant was proven after the group's last block
