"""The user's own files that a run reads, which must not change between its blocks."""

import hashlib
from pathlib import Path

from labkit.errors import BadInputError
from labkit.matrix.controls import get_known_controls
from labkit.planning.plan import Plan
from labkit.results.records import InputsRecord
from labkit.results.run_directory import RunDirectory
from labkit.workloads.registry import list_outside_packages, list_program_files


class InputFiles:
    """The current digests of the files that the workloads and control options of `plan` name."""

    def __init__(self, plan: Plan) -> None:
        paths = {path for workload in plan.matrix.workloads for path in workload.files}
        paths.update(
            Path(value)
            for variant in plan.variants
            for control, options in variant.controls.items()
            for option, value in options.items()
            if get_known_controls()[control].options.get(option, {}).get("type") == "path"
        )
        programs = {workload.get_program_name() for workload in plan.matrix.workloads}
        paths.update(
            path
            for package in list_outside_packages()
            if package.name in programs
            for path in list_program_files(package)
        )
        self._stats = {path: _get_size_and_ctime(path) for path in sorted(paths) if path.is_file()}
        self._digests = {str(path): _compute_digest(path) for path in self._stats}

    def require_as_recorded(self, run: RunDirectory) -> None:
        """Raise BadInputError if `run` was measured with other files. A run with no recorded digests is accepted."""
        recorded = _read_recorded_digests(run) or self._digests
        if changed := sorted(name for name, _ in recorded.items() ^ self._digests.items()):
            raise BadInputError(
                f"{changed[0]} has changed since {run.path} began", remedy="restore it, or start a new run"
            )

    def record_digests(self, run: RunDirectory) -> None:
        """Append the digests to `run`, unless there are none or it already has them."""
        if self._digests and not _read_recorded_digests(run):
            run.append_record(InputsRecord(self._digests))

    def require_unchanged(self) -> None:
        """Raise BadInputError if the contents of a file have changed since this object was created."""
        for path, previous_stat in self._stats.items():
            current_stat = _get_size_and_ctime(path)
            if current_stat != previous_stat and _compute_digest(path) != self._digests[str(path)]:
                raise BadInputError(
                    f"{path} has changed during the run", remedy="restore it, and continue with --resume"
                )
            self._stats[path] = current_stat  # so that a file that was only touched is read once


def _read_recorded_digests(run: RunDirectory) -> dict[str, str]:
    return next((record.digests for record in run.read_records() if isinstance(record, InputsRecord)), {})


def _get_size_and_ctime(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_ctime_ns


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
