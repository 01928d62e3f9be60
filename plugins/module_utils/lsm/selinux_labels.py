"""Reads and sets the SELinux labels of files.

A file created while SELinux was disabled has no label, and every other file keeps its label. So enabling SELinux
requires labelling only the unlabelled files, which can be done before the reboot.
"""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..system.processes import run_command
from . import selinux_policy
from .state import ENFORCE_FILE, LsmState, get_context_type

_LABEL_ATTRIBUTE = "security.selinux"
_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "jfs", "zfs")
_MAX_PATHS_PER_COMMAND = 400  # so that paths of any length fit on a command line
_UNLABELLED_TYPES = ("", "unlabeled_t", "file_t")


def get_file_type(path: str | Path) -> str:
    """Return the SELinux type of `path`, or "" if it has no label."""
    try:
        return get_context_type(os.getxattr(path, _LABEL_ATTRIBUTE, follow_symlinks=False).decode())
    except OSError as error:
        if error.errno != errno.ENODATA:
            raise
        return ""


def set_file_type(path: Path, file_type: str) -> None:
    """Set the type in the context of `path`. Requires a loaded policy, under which every file has a context."""
    user, role, current_type, *level = (
        os.getxattr(path, _LABEL_ATTRIBUTE, follow_symlinks=False).decode().rstrip("\0").split(":")
    )
    if current_type != file_type:
        os.setxattr(path, _LABEL_ATTRIBUTE, ":".join([user, role, file_type, *level]).encode(), follow_symlinks=False)


def find_unlabelled_paths() -> list[str]:
    """Return the unlabelled paths on writable file systems, without the contents of unlabelled directories."""
    lines = [line.split() for line in os.fsdecode(Path("/proc/mounts").read_bytes()).splitlines()]
    mounts = {re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), line[1]): line for line in lines}
    writable = [path for path, line in mounts.items() if line[2] in _FILE_SYSTEMS and line[3].startswith("rw")]
    return [path for mount in writable for path in _find_unlabelled_under(mount, set(mounts))]


def restore_labels(paths: Sequence[str | Path], *, dry_run: bool = False) -> list[str]:
    """Apply the policy's labels to `paths` recursively, and return the paths whose label differed."""
    options = ["-vi", *(["-n"] if dry_run else [])]
    # restorecon does nothing while SELinux is disabled. When enforcing, it may not read a path list from labkit.
    has_policy = LsmState.from_running_kernel().has_policy
    command = (
        ["restorecon", "-Rx", *options]
        if has_policy
        else ["setfiles", *options, str(selinux_policy.get_file_contexts_path())]
    )
    output = "".join(
        run_command([*command, *paths[start : start + _MAX_PATHS_PER_COMMAND]])
        for start in range(0, len(paths), _MAX_PATHS_PER_COMMAND)
    )
    return re.findall(r"^(?:Relabeled|Would relabel) (.*) from ", output, re.MULTILINE)


def restore_labels_if_enabled(paths: Iterable[Path]) -> None:
    """Apply the policy's labels to `paths` if SELinux is enabled.

    A new directory inherits its parent's label, regardless of what the policy specifies for it.
    """
    if ENFORCE_FILE.exists():
        restore_labels(list(paths))


def _find_unlabelled_under(root: str, mounts: set[str]) -> Iterator[str]:
    stack = [(root, os.path.isdir(root))]  # noqa: PTH112
    while stack:
        path, is_directory = stack.pop()
        with suppress(FileNotFoundError):
            if get_file_type(path) in _UNLABELLED_TYPES:
                yield path
            elif is_directory:
                entries = (entry for entry in os.scandir(path) if entry.path not in mounts)
                stack += [(entry.path, entry.is_dir(follow_symlinks=False)) for entry in entries]
