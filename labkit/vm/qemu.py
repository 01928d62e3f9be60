"""QEMU's command line, its monitor, and the probe for KVM."""

import json
import os
import re
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from labkit.errors import LabkitError

PROGRAM = "qemu-system-x86_64"
DISK_FILE, SEED_PATH, CONSOLE_LOG_FILE = "disk.qcow2", "seed", "console.log"
MAC_ADDRESS = "52:54:00:12:34:56"  # QEMU's default for the first network card
_MONITOR_SOCKET = "monitor"
_BASE_OPTIONS = ("-nodefaults", "-no-user-config", "-display", "none")
# mov al, 42; out 0xf4, al. The device at that port ends QEMU with the status 2 × 42 + 1.
_EXIT_BOOT_SECTOR = b"\xb0\x2a\xe6\xf4".ljust(510, b"\xf4") + b"\x55\xaa"


@dataclass(frozen=True)
class GuestHardware:
    """A guest's virtual hardware. The field names are stored in run.json and guest.json."""

    cpus: int
    memory: int  # in bytes
    emulated: bool
    has_network: bool = False


@cache
def get_kvm_unavailable_reason() -> str | None:
    """Return the reason that guests cannot use KVM, or None if they can."""
    # Some hypervisors offer a /dev/kvm with no hardware behind it, in which a guest starts and then hangs.
    if not re.search(r"^flags\s*:.*\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
        return "this CPU offers no hardware virtualisation (vmx or svm)"
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "this user cannot open /dev/kvm"
    return None if can_run_boot_sector("kvm") else "QEMU could not run a boot sector under KVM"


def can_run_boot_sector(accelerator: str, sector: bytes = _EXIT_BOOT_SECTOR, timeout: float = 30) -> bool:
    """Return whether QEMU with `accelerator` runs `sector` to its exit instruction within `timeout` seconds."""
    with tempfile.TemporaryDirectory(prefix="labkit-probe-") as directory:
        Path(directory, "sector").write_bytes(sector.ljust(1 << 20, b"\0"))
        devices = ["-drive", "file=sector,format=raw", "-device", "isa-debug-exit,iobase=0xf4"]
        try:
            argv = ["setpriv", "--pdeathsig=KILL", PROGRAM, *_BASE_OPTIONS, "-accel", accelerator, *devices]
            return subprocess.run(argv, cwd=directory, capture_output=True, timeout=timeout).returncode == 85
        except OSError, subprocess.TimeoutExpired:
            return False


def build_command(hardware: GuestHardware, *, uses_cloud_init: bool) -> list[str]:
    """Return QEMU's command line for `hardware`, to be run in the guest's directory.

    Its paths are relative, so they need no escaping and fit the length limit of a socket's path.
    """
    if hardware.emulated:
        # With a thread for each CPU, QEMU 7.2 can run code that the kernel has just patched away, which panics it.
        # The simplest CPU model is the fastest to emulate, but the RHEL family does not boot on it.
        cpu_options = ["-accel", "tcg,thread=single", "-cpu", "max" if uses_cloud_init else "qemu64"]
    else:
        cpu_options = ["-accel", "kvm", "-cpu", "host"]
    network = f"user,id=net,ipv6=off,restrict={'off' if hardware.has_network else 'on'}"
    seed = f"driver=vvfat,dir={SEED_PATH},label=CIDATA" if uses_cloud_init else f"file={SEED_PATH},format=raw"
    return [
        *(PROGRAM, *_BASE_OPTIONS, *cpu_options, "-smp", str(hardware.cpus), "-m", f"{hardware.memory >> 20}M"),
        # Under KVM a commit must really reach the disk, or its cost would be missing from the figures.
        *("-drive", f"if=virtio,file={DISK_FILE},format=qcow2,cache={'unsafe' if hardware.emulated else 'writeback'}"),
        *("-drive", f"if=virtio,{seed},readonly=on"),
        *("-netdev", f"{network},hostfwd=tcp:127.0.0.1:0-:22"),
        *("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci"),
        *("-chardev", f"file,id=console,path={CONSOLE_LOG_FILE}", "-serial", "chardev:console"),
        # Some boot loaders stop if there is no screen at all.
        *(["-vga", "std"] if uses_cloud_init else []),
        *("-qmp", f"unix:{_MONITOR_SOCKET},server=on,wait=off"),
    ]


def run_monitor_command(directory: Path, command_line: str) -> str:
    """Run `command_line` in the monitor of the guest in `directory`, and return its output.

    Raise OSError if no monitor is listening.
    """
    directory_fd = os.open(directory, os.O_PATH)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(f"/proc/self/fd/{directory_fd}/{_MONITOR_SOCKET}")
            request = {"execute": "human-monitor-command", "arguments": {"command-line": command_line}, "id": "request"}
            connection.sendall(json.dumps({"execute": "qmp_capabilities"}).encode() + json.dumps(request).encode())
            with connection.makefile() as replies:
                for reply in map(json.loads, replies):
                    if reply.get("id") == "request" and "return" in reply:
                        return str(reply["return"]).strip()
                    if "error" in reply:
                        raise LabkitError(f"QEMU refused {command_line}: {reply['error']['desc']}")
    finally:
        os.close(directory_fd)
    raise ConnectionResetError("QEMU has ended")


def get_ssh_port(directory: Path) -> int:
    """Return the port forwarded to SSH in the guest in `directory`. QEMU assigns it, so guests cannot race for one."""
    output = run_monitor_command(directory, "info usernet")
    return int(re.findall(r"HOST_FORWARD\]\s+\d+\s+127\.0\.0\.1\s+(\d+)", output)[0])
