"""Packs the workloads' target programs and module_utils into programs.zip, which a target's Python runs."""

import json
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import CellJob
from labkit.paths import COLLECTION_DIRECTORY, COLLECTIONS_ROOT
from labkit.workloads.registry import list_outside_packages, list_program_files
from labkit.workloads.target.entry_point import ARCHIVED_KEY

_WORKLOADS_DIRECTORY = Path(__file__).parent
_MAX_SENT_LENGTH = 4096


def build_sent_job(job: CellJob) -> CellJob:
    """Return `job` as it is sent through Ansible, which takes seconds for each megabyte and each task.

    If its `private` is large, that only names the file in the archive from which the program reads it.
    """
    if len(json.dumps(job["private"], default=str)) <= _MAX_SENT_LENGTH:
        return job
    needs_admission = job["private"].get("needs_admission", False)
    return {**job, "private": {ARCHIVED_KEY: f"{job['id']}.json", "needs_admission": needs_admission}}


def write_archive(path: Path, jobs: Iterable[CellJob] = ()) -> None:
    """Write the archive for `jobs` to `path`. Its modules have the same import paths as on the controller."""
    built_in = [*_WORKLOADS_DIRECTORY.glob("**/target/*.*"), *COLLECTION_DIRECTORY.glob("plugins/module_utils/**/*.py")]
    sources_by_name = {
        PurePosixPath(source.relative_to(COLLECTIONS_ROOT)): source
        for source in sorted(built_in)
        if source.name != "__init__.py"
    } | {
        PurePosixPath("labkit/workloads", source.relative_to(package.parent)): source
        for package in list_outside_packages()
        for source in list_program_files(package)
        if source.name != "__init__.py"
    }
    packages = {package for name in sources_by_name for package in name.parents if package.name}
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.write(_WORKLOADS_DIRECTORY / "target/entry_point.py", "__main__.py")
        for name, source in sources_by_name.items():
            archive.write(source, name)
        for job in jobs:
            if file_name := build_sent_job(job)["private"].get(ARCHIVED_KEY):
                archive.writestr(zipfile.ZipInfo(f"labkit/{file_name}"), json.dumps(job["private"], default=str))
        # Each __init__.py is empty, because the real ones import libraries that only the controller has.
        for package in sorted(packages):
            archive.writestr(zipfile.ZipInfo(f"{package}/__init__.py"), "")
