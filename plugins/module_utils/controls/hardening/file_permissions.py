"""Checks and fixes the owners and modes of a server's files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_OTHERS_BITS = 0o007
_LOG_VARIABLES = ("log_error", "general_log_file", "slow_query_log_file", "server_audit_file_path")
_LOG_STEM_VARIABLES = ("log_bin_basename", "relay_log_basename")


@dataclass(frozen=True)
class PermissionViolation:
    path: Path
    mode: int
    excess_bits: int  # the permission bits that it should not have
    unexpected_uid: int | None  # its owner, if that is not an allowed one

    def __str__(self) -> str:
        faults = [f"mode {self.mode:04o}"] if self.excess_bits else []
        faults += [f"owned by uid {self.unexpected_uid}"] if self.unexpected_uid is not None else []
        return f"{self.path} ({', '.join(faults)})"

    def fix_permissions(self, uid: int) -> None:
        """Clear `excess_bits`, and change an unexpected owner to `uid`. Never adds a permission.

        It uses a descriptor, because the server's user could replace the path with a symbolic link.
        """
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            os.fchmod(descriptor, stat.S_IMODE(os.fstat(descriptor).st_mode) & ~self.excess_bits)
            if self.unexpected_uid is not None:
                os.fchown(descriptor, uid, -1)
        finally:
            os.close(descriptor)


def find_datadir_violations(datadir: Path, socket: Path, uid: int) -> list[PermissionViolation]:
    """Return the violations of `datadir` and its entries, which `uid` should own.

    Other users may traverse it only to reach a `socket` inside it, as on Red Hat. Its entries must then deny them
    access.
    """
    datadir, socket = datadir.resolve(), socket.resolve()
    status = datadir.stat()

    def get_forbidden_bits(path: Path) -> int:
        return _OTHERS_BITS & ~stat.S_IXOTH if socket.is_relative_to(path) else _OTHERS_BITS

    is_traversable = status.st_mode & stat.S_IXOTH
    violations = [*_check_path(datadir, get_forbidden_bits(datadir), {uid})]
    for entry in sorted(datadir.iterdir()):
        # Certificates and public keys are public.
        is_public = entry.suffix == ".pem" and not entry.stem.endswith(("-key", "private_key"))
        forbidden_bits = stat.S_IWOTH if is_public else get_forbidden_bits(entry)
        violations += _check_path(entry, forbidden_bits if is_traversable else 0, {uid, 0})
    return violations


def find_private_file_violations(paths: Iterable[Path], uid: int) -> list[PermissionViolation]:
    """Return the violations of logs or keys at `paths`, which `uid` or root should own.

    A file's mode is ignored if other users cannot traverse its directory.
    """
    violations: list[PermissionViolation] = []
    for path in paths:
        is_traversable = path.parent.stat().st_mode & stat.S_IXOTH
        violations += _check_path(path, _OTHERS_BITS if is_traversable else 0, {uid, 0})
    return violations


def list_log_files(variables: Mapping[str, str]) -> list[Path]:
    """Return the existing log files that the server's `variables` name, including binary and relay logs."""
    datadir = Path(variables["datadir"])
    paths = [datadir / variables[name] for name in _LOG_VARIABLES if variables.get(name)]
    for stem in (datadir / variables[name] for name in _LOG_STEM_VARIABLES if variables.get(name)):
        paths += sorted(path for path in stem.parent.iterdir() if path.name.startswith(f"{stem.name}."))
    return [path for path in paths if path.is_file()]


def find_server_violations(variables: Mapping[str, str], uid: int) -> list[PermissionViolation]:
    """Return the violations that the role fixes: those of the datadir and the logs."""
    violations = find_datadir_violations(Path(variables["datadir"]), Path(variables["socket"]), uid)
    return list(dict.fromkeys([*violations, *find_private_file_violations(list_log_files(variables), uid)]))


def _check_path(path: Path, forbidden_bits: int, allowed_uids: set[int]) -> Iterator[PermissionViolation]:
    with suppress(FileNotFoundError):  # the server removes files as it runs
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            mode = stat.S_IMODE(status.st_mode)
            unexpected_uid = None if status.st_uid in allowed_uids else status.st_uid
            if mode & forbidden_bits or unexpected_uid is not None:
                yield PermissionViolation(path, mode, mode & forbidden_bits, unexpected_uid)
