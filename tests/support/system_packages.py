"""The programs that test hosts and guests need on this machine."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.system.files import hold_file_lock
from labkit.errors import LabkitError
from labkit.vm.images import SEARCH_PATH

# Jobs start side by side, and none may use a program that another is still installing.
_LOCK = Path("/run/lock/labkit-test-packages")


def install_missing_programs(packages_by_program: Mapping[str, str]) -> None:
    """Install the Debian package of each program that is missing, or raise LabkitError that names them."""
    can_install = os.geteuid() == 0 and shutil.which("apt-get")
    with hold_file_lock(_LOCK) if can_install else nullcontext():
        missing = [program for program in packages_by_program if not shutil.which(program, path=SEARCH_PATH)]
        if not missing:
            return
        packages = sorted({packages_by_program[program] for program in missing})
        remedy = f"this machine lacks {', '.join(missing)}; as root, run: apt-get install {' '.join(packages)}"
        if not can_install:
            raise LabkitError(remedy)
        try:
            _install_packages(packages)
        except subprocess.CalledProcessError as error:
            raise LabkitError(f"{remedy}\n`{' '.join(error.cmd)}` failed: {error.stderr.strip()}") from None


def _install_packages(packages: Sequence[str]) -> None:
    print(f"Installing {' '.join(packages)}", file=sys.stderr)
    commands = [["update"], ["install", "--no-install-recommends", "--no-upgrade", *packages]]
    if "mmdebstrap" in packages:
        commands.append(["install", "debian-archive-keyring"])  # an outdated keyring cannot verify Debian 13
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for arguments in commands:
        argv = ["apt-get", "-qq", *arguments]
        subprocess.run(argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
