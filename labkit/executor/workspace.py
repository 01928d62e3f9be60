"""A run's private directory for its inventory and callback socket. Its lock is held for as long as the run is alive."""

import fcntl
import os
import tempfile
from pathlib import Path
from typing import IO

from labkit.paths import get_labs_directory

# Under /tmp regardless of TMPDIR, since the length of a socket's path is limited.
_PARENT_DIRECTORY = Path("/tmp")
_PREFIX = "labkit-run-"
_LOCK_FILE = ".labkit-workspace"


def create_workspace(parent: Path = _PARENT_DIRECTORY, prefix: str = _PREFIX) -> tuple[Path, IO[bytes]]:
    """Create a workspace in `parent`. Return its path, and the open file that holds its lock."""
    workspace = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    temporary_path = workspace / "lock.tmp"
    lock = temporary_path.open("wb")
    fcntl.flock(lock, fcntl.LOCK_EX)
    temporary_path.rename(workspace / _LOCK_FILE)  # so that no other process finds the file unlocked
    return workspace, lock


def get_lab_directory(workspace: Path) -> Path:
    """Return the local directory of the lab that belongs to `workspace`. A lab on a remote host has the same name."""
    return get_labs_directory() / workspace.name.removeprefix("labkit-")


def find_workspaces(parent: Path = _PARENT_DIRECTORY, prefix: str = _PREFIX) -> dict[Path, bool]:
    """Return the current user's workspaces in `parent`, each mapped to whether its run is alive."""
    workspaces = {}
    for path in parent.glob(f"{prefix}*/{_LOCK_FILE}"):
        try:
            if path.parent.lstat().st_uid == os.getuid():
                with path.open("rb") as lock:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                workspaces[path.parent] = False
        except BlockingIOError:
            workspaces[path.parent] = True
        except FileNotFoundError:
            continue
    return workspaces


def count_live_runs() -> int:
    return sum(find_workspaces().values())
