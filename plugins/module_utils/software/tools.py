"""Locating the load tools: on the machine, or else unpacked from Debian packages into the cache."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from ..errors import TargetError
from ..system.processes import run_command
from . import deb_packages
from .cache import SoftwareCache


class ToolSource(TypedDict, total=False):
    """Where one tool comes from. roles/load_tools/vars/main.yml defines the tools and describes these keys."""

    programs: list[str]
    version: list[str]
    debs: list[str]
    with_installed_siblings: bool
    unpacked: str
    environment: dict[str, str]
    directories: dict[str, str]
    arguments: list[str]


def obtain_tool(name: str, source: ToolSource, cache: SoftwareCache) -> tuple[str, str]:
    """Return the path and version of the first candidate for the tool `name` whose version command succeeds."""
    reason = "it is not installed"
    for program in _iterate_candidates(name, source, cache):
        try:
            return program, read_tool_version(program, source)
        except TargetError as error:
            reason = str(error)
    raise TargetError(f"{name} cannot be used: {reason}")


def list_installed_programs(name: str, source: ToolSource) -> list[str]:
    """Return the paths of the programs on this machine that may provide the tool `name`, in order of preference."""
    names = [sys.executable if program == "PYTHON" else program for program in source.get("programs", [name])]
    return [path for path in map(shutil.which, names) if path]


def read_tool_version(program: str, source: ToolSource) -> str:
    """Return the first line that `program` prints for the version arguments of `source`."""
    return run_command([program, *source.get("version", ["--version"])]).partition("\n")[0]


def _iterate_candidates(name: str, source: ToolSource, cache: SoftwareCache) -> Iterator[str]:
    """Yield the installed programs, then wrappers for unpacked ones. Nothing is fetched unless the former fail."""
    installed_programs = list_installed_programs(name, source)
    yield from installed_programs
    if "debs" not in source:
        return

    def unpack_tool(root: Path) -> None:
        deb_packages.unpack_packages(
            source["debs"], root, with_installed_siblings=source.get("with_installed_siblings", False)
        )

    root = cache.ensure_entry(name, unpack_tool)
    environment = {key: value.replace("ROOT", str(root)) for key, value in source.get("environment", {}).items()}
    for key, pattern in source.get("directories", {}).items():
        environment[key] = str(min(root.glob(pattern)))
    for program in (*sorted(root.glob(source.get("unpacked", f"usr/bin/{name}"))), *map(Path, installed_programs)):
        yield str(deb_packages.write_wrapper_script(root, program, environment, source.get("arguments", [])))
