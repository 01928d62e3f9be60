"""The scratch directories of guests and image builds. Each is locked while in use, so an unlocked one is stale."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from labkit.executor.workspace import create_workspace, find_workspaces
from labkit.paths import get_cache_directory

GUEST_RECORD_FILE = "guest.json"
_PREFIX = "labkit-guest-"


@contextmanager
def open_scratch_directory() -> Iterator[Path]:
    """Yield a new, locked directory. Afterwards, end the processes that it owns and remove it.

    It is in the cache directory, since a disk image may not fit in /tmp.
    """
    _get_parent_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    list(remove_stale_directories())
    directory, lock = create_workspace(_get_parent_directory(), _PREFIX)
    with lock:
        try:
            yield directory
        finally:
            _remove_directory(directory)


def remove_stale_directories() -> Iterator[str]:
    """Remove the scratch directories of dead runs. Yield a line of output for each directory, removed or not."""
    for directory, is_alive in find_workspaces(_get_parent_directory(), _PREFIX).items():
        if is_alive:
            yield f"Left {directory}: its run is still active"
        else:
            _remove_directory(directory)
            yield f"Removed {directory}"


def are_guest_inventories(inventories: Iterable[Path]) -> bool:
    """Return whether each of `inventories` was written for one of labkit's guests, where Mitogen is known to work."""
    guest_files = (GUEST_RECORD_FILE, "login_key")
    return all((inventory.parent / name).exists() for inventory in inventories for name in guest_files)


def has_guest_ended(inventory: Path) -> bool:
    """Return whether `inventory` belongs to a guest whose run has ended, so that its lab no longer exists."""
    directory = inventory.parent
    return directory.name.startswith(_PREFIX) and not find_workspaces(directory.parent, _PREFIX).get(directory)


def _get_parent_directory() -> Path:
    return get_cache_directory() / "guests"


def _remove_directory(directory: Path) -> None:
    processes.stop_processes(processes.list_owned_pids(directory))
    shutil.rmtree(directory, ignore_errors=True)  # another run may be removing it too
