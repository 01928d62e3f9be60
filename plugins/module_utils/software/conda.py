"""Installing packages from conda-forge into a directory, without root."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from ..system.processes import run_command
from .cache import SoftwareCache

# Run in a separate process: py-rattler's threads do not survive Ansible's forks and exits.
_INSTALL_SCRIPT = """
import asyncio, os, pathlib, sys, rattler
prefix, cache, *specs = sys.argv[1:]
async def install():
    gateway = rattler.Gateway(cache_dir=pathlib.Path(cache, "index"))
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=virtual_packages)
    if prefix:
        await rattler.install(records, prefix, cache_dir=pathlib.Path(cache, "packages"), show_progress=False)
try:
    asyncio.run(install())
except Exception as error:
    print(str(error).strip(), file=sys.stderr, flush=True)
    os._exit(1)
os._exit(0)
"""


def require_packages(specs: Sequence[str], cache: SoftwareCache) -> None:
    """Raise TargetError unless conda-forge can satisfy `specs`. Only its index is downloaded."""
    run_command([sys.executable, "-c", _INSTALL_SCRIPT, "", cache.directory / "conda", *specs])


def install_packages(specs: Sequence[str], prefix: Path, cache: SoftwareCache) -> None:
    """Install the match specifications `specs` into `prefix`. Downloads are kept in `cache`."""
    run_command([sys.executable, "-c", _INSTALL_SCRIPT, prefix, cache.directory / "conda", *specs])
