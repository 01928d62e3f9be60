"""Facts about this host: its hardware, CPU time, free memory and disk, and its routes to other hosts."""

from __future__ import annotations

import errno
import ipaddress
import os
import platform
import re
import shutil
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import TargetError
from .os_release import read_os_release
from .processes import run_command

_MIN_FREE_BYTES = 8 << 20  # InnoDB extends a file by 4 MiB at a time


def describe_host(directory: Path) -> dict[str, Any]:
    """Return the description of this host that a run stores. `file_system` is the type of that of `directory`."""
    mounts = (line.split() for line in Path("/proc/mounts").read_text(errors="replace").splitlines())
    file_systems = {mount[1]: mount[2] for mount in mounts if directory.resolve().is_relative_to(mount[1])}
    return {
        "system": read_os_release().get("PRETTY_NAME", "unknown"),
        "kernel": platform.release(),
        "architecture": platform.machine(),
        "cpu": _read_cpuinfo_field("model name"),
        "cpus": os.cpu_count(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "file_system": file_systems[max(file_systems, key=len)] if file_systems else "unknown",
        **({"emulated": True} if _is_emulated() else {}),
    }


def _is_emulated() -> bool:
    """Return whether the CPU is emulated. Only x86-64 is detected.

    There systemd reports `kvm` when QEMU only virtualises. On other architectures it may report `qemu` in both cases.
    """
    if platform.machine() != "x86_64" or "hypervisor" not in _read_cpuinfo_field("flags").split():
        return False
    if "TCG" in _read_cpuinfo_field("model name"):
        return True
    try:
        return run_command(["systemd-detect-virt", "--vm"]).strip() in ("qemu", "bochs")
    except (TargetError, OSError):
        return False


def _read_cpuinfo_field(name: str) -> str:
    match = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else "unknown"


def get_host_cpu_seconds(cpus: Iterable[int]) -> dict[str, float]:
    """Return the seconds since boot that `cpus` ran processes (`busy`) and lost to the hypervisor (`stolen`)."""
    names = {f"cpu{cpu}" for cpu in cpus}
    lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    rows = [[int(field) / os.sysconf("SC_CLK_TCK") for field in line[1:]] for line in lines if line[0] in names]
    return {"busy": sum(sum(row[:3]) for row in rows), "stolen": sum(row[7] for row in rows)}


def get_available_memory_bytes() -> int:
    """Return the kernel's MemAvailable in bytes, or the container's memory limit if that is lower."""
    available_bytes = 1024 * int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0])
    limit_file = Path("/sys/fs/cgroup/memory.max")
    if limit_file.exists() and (limit := limit_file.read_text().strip()).isdigit():
        return min(available_bytes, int(limit))
    return available_bytes


def get_free_disk_bytes(directory: Path) -> int:
    """Return the free bytes on the file system of `directory`, or of its nearest parent that exists."""
    return shutil.disk_usage(next(path for path in (directory, *directory.parents) if path.exists())).free


def require_free_disk(directory: Path) -> None:
    """Raise OSError if the disk of `directory` is full. A server would wait for space instead of failing."""
    if get_free_disk_bytes(directory) < _MIN_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(directory))


def resolve_route(source: str | None, destination: str) -> tuple[str, str]:
    """Return the source and destination IPv4 addresses of a connection to the host `destination`. Nothing is sent.

    `source` is the local address to bind, or None for the kernel's choice.
    """
    try:
        address = socket.gethostbyname(destination)
    except (OSError, UnicodeError) as error:
        raise TargetError(f"{destination} has no IPv4 address here ({error})") from None
    try:
        if ipaddress.ip_address(address).is_loopback or _get_source_address(None, address) == address:
            raise TargetError(f"{destination} resolves to {address}, which is an address of this host")
        return _get_source_address(source, address), address
    except (OSError, UnicodeError) as error:
        origin = f"source address {source}" if source else "this host"
        raise TargetError(f"no route from {origin} to {address}: {error}") from None


def _get_source_address(source: str | None, destination: str) -> str:
    # Connecting a UDP socket selects a route without sending a packet.
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((source or "", 0))
        probe.connect((destination, 9))
        return str(probe.getsockname()[0])
