"""Querying the kernel for the decisions of its loaded SELinux or AppArmor policy. A query changes nothing."""

from __future__ import annotations

import re
from pathlib import Path

_SELINUX = Path("/sys/fs/selinux")
_PERMISSIVE_FLAG = 1
_APPARMOR_QUERIES = Path("/sys/kernel/security/apparmor/.access")
_FILE_CLASS, _WRITE_PERMISSION = 2, 0x2


def is_permissive_domain(context: str) -> bool:
    """Return whether SELinux only logs the denials of the domain of `context`, whatever the host's mode."""
    process_class = (_SELINUX / "class/process/index").read_text().strip()
    reply = _send_query(_SELINUX / "access", f"{context} {context} {process_class}")
    return bool(int(reply.split()[5], 16) & _PERMISSIVE_FLAG)


def is_write_allowed_by_apparmor(profile: str, path: str) -> bool:
    reply = _send_query(_APPARMOR_QUERIES, f"label\0{profile}\0{_FILE_CLASS:c}{path}")
    masks = {name: int(mask, 16) for name, mask in re.findall(r"(\w+) (0x\w+)", reply)}
    return bool(masks["allow"] & ~masks["deny"] & _WRITE_PERMISSION)


def _send_query(path: Path, query: str) -> str:
    with path.open("r+b", buffering=0) as file:
        file.write(query.encode())
        return file.read(4096).decode().rstrip("\0")
