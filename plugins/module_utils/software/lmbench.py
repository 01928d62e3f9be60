"""Locating lmbench, which is a directory of programs, none of which prints its version."""

from __future__ import annotations

import gzip
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ..errors import TargetError
from ..system.processes import run_command
from . import deb_packages
from .cache import SoftwareCache

_PACKAGED_PROGRAM_PATTERN = "usr/lib/lmbench/bin/*/lat_syscall"
_PROGRAMS = ("lat_syscall", "lat_pipe", "lat_unix", "lat_proc", "hello")
INSTALL_INSTRUCTIONS = (
    "Install the package lmbench, from Debian's non-free or Ubuntu's multiverse. Elsewhere, build lmbench 3 from "
    f"source and copy {', '.join(_PROGRAMS)} to /usr/local/bin"
)


def obtain_lmbench(cache: SoftwareCache) -> tuple[str, str]:
    """Return the path of lat_syscall, whose directory holds the other programs, and lmbench's version.

    PATH is searched first, then the installed package. Otherwise the package is unpacked into `cache`.
    """
    root = Path("/")
    if on_path := shutil.which("lat_syscall"):
        program, version = Path(on_path).resolve(), "lmbench, from PATH"
    else:
        if not any(root.glob(_PACKAGED_PROGRAM_PATTERN)):
            root = cache.ensure_entry("lmbench", _unpack_package)
        program, version = next(root.glob(_PACKAGED_PROGRAM_PATTERN)), _read_package_version(root)
    if missing := [name for name in _PROGRAMS if not program.with_name(name).exists()]:
        raise TargetError(f"the lmbench in {program.parent} lacks {', '.join(missing)}", remedy=INSTALL_INSTRUCTIONS)
    return str(program), version


def _unpack_package(root: Path) -> None:
    try:
        deb_packages.unpack_packages(["lmbench"], root, component="non-free")
    except TargetError as error:
        raise TargetError(error.fact, remedy=INSTALL_INSTRUCTIONS) from None


def _read_package_version(root: Path) -> str:
    with suppress(TargetError, OSError):
        if root == Path("/"):  # a minimal system omits the changelog
            return run_command(["dpkg-query", "--show", "--showformat=lmbench ${Version}", "lmbench"])
    changelog = root / "usr/share/doc/lmbench/changelog.Debian.gz"
    match = re.match(rb"lmbench \((.+?)\)", gzip.decompress(changelog.read_bytes())) if changelog.exists() else None
    return f"lmbench {match[1].decode()}" if match else "lmbench, as packaged"
