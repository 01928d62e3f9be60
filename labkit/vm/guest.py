"""A QEMU guest. Its directory holds all its state, so another process can control it, and a copy is a clone."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from ansible_collections.labkit.lab.plugins.module_utils.system.files import read_text_or_empty
from labkit.errors import LabkitError
from labkit.formatting import sanitize_text
from labkit.vm import disk, images, qemu, scratch, ssh

HOST_NAME = "vm"  # in the inventory and the SSH configuration
_BOOT_TIMEOUT_SECONDS = 900
# A restored snapshot's system clock is behind, which breaks certificates and one-time codes. The RTC is correct.
_SET_CLOCK_COMMAND = "sudo sh -c 'date -s @$(cat /sys/class/rtc/rtc0/since_epoch)'"
_WAIT_FOR_BOOT_COMMAND = (
    "if command -v cloud-init; then sudo cloud-init status --wait; fi; systemctl is-system-running --wait; true"
)


class _GuestRecord(msgspec.Struct, frozen=True):
    """The contents of guest.json, from which `Guest.start` builds QEMU's command line."""

    hardware: qemu.GuestHardware
    uses_cloud_init: bool


class Guest:
    def __init__(self, directory: Path, host: str = HOST_NAME) -> None:
        self.directory, self.host = directory, host
        self.inventory = directory / ssh.INVENTORY_FILE
        self.ssh_config = directory / ssh.SSH_CONFIG_FILE
        self.console = directory / qemu.CONSOLE_LOG_FILE
        self._record_path = directory / scratch.GUEST_RECORD_FILE
        self._log_path = directory / "qemu.log"
        self._process: subprocess.Popen[bytes] | None = None

    def create(self, image: images.GuestImage, hardware: qemu.GuestHardware) -> None:
        """Create the guest's SSH keys, and its disk as a copy-on-write overlay of `image`, which stays read-only."""
        backing_file = image.ensure_disk()
        size = max(disk.SIZE_BYTES, images.read_virtual_size(backing_file))
        overlay_options = [
            "-f",
            "qcow2",
            "-F",
            "qcow2",
            "-b",
            str(backing_file),
            str(self.directory / qemu.DISK_FILE),
            str(size),
        ]
        processes.run_command(["qemu-img", "create", *overlay_options])
        ssh.generate_keys(self.directory, uses_cloud_init=image.uses_cloud_init)
        self._record_path.write_bytes(msgspec.json.encode(_GuestRecord(hardware, image.uses_cloud_init)))

    def start(self, snapshot: str | None = None, *, outlives_caller: bool = False) -> None:
        """Boot the guest, or restore `snapshot`, and wait until it is ready. Each start assigns a new SSH port.

        QEMU is killed when this process ends, unless `outlives_caller`.
        """
        self.stop()
        self.console.unlink(missing_ok=True)
        record = msgspec.json.decode(self._record_path.read_bytes(), type=_GuestRecord)
        argv = [
            *([] if outlives_caller else ["setpriv", "--pdeathsig=KILL"]),
            *qemu.build_command(record.hardware, uses_cloud_init=record.uses_cloud_init),
            *(["-loadvm", snapshot] if snapshot else []),
        ]
        self._process = processes.spawn_process(argv, self.directory, self._log_path, cwd=self.directory)
        deadline = time.monotonic() + _BOOT_TIMEOUT_SECONDS
        port = None
        while port is None:
            self._wait_before_retry(deadline, "QEMU's monitor does not answer")
            with suppress(OSError):
                port = qemu.get_ssh_port(self.directory)
        ssh.write_connection_files(self.directory, self.host, port)
        while (result := self.run_ssh(_SET_CLOCK_COMMAND if snapshot else _WAIT_FOR_BOOT_COMMAND)).returncode:
            self._wait_before_retry(deadline, result.stderr.strip(), interval=1)

    def save_snapshot(self, snapshot: str) -> None:
        """Save the memory and disk under the name `snapshot`. The guest keeps running."""
        if error_output := qemu.run_monitor_command(self.directory, f"savevm {snapshot}"):
            raise LabkitError(f"the guest could not be saved: {error_output}")

    def stop(self) -> None:
        """End QEMU without shutting the guest down. Snapshots are kept."""
        processes.stop_processes(processes.list_owned_pids(self.directory))
        if self._process:
            self._process.wait()

    def run_ssh(self, command: str) -> subprocess.CompletedProcess[str]:
        """Run the shell `command` in the guest. A timeout gives exit status 255, as a connection failure does."""
        argv = ["ssh", "-F", str(self.ssh_config), self.host, command]
        try:
            return subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_BOOT_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, 255, "", f"no answer to `{command}`")

    def _wait_before_retry(self, deadline: float, last_error: str, interval: float = 0.05) -> None:
        """Sleep for `interval` seconds. Raise if QEMU has exited, the kernel has panicked or `deadline` has passed."""
        time.sleep(interval)
        if self._process and self._process.poll() is not None:
            raise LabkitError(
                f"QEMU ended before the guest was up: {_read_log_tail(self._log_path) or _read_log_tail(self.console)}"
            )
        if panic := re.search(r"Kernel panic.*", read_text_or_empty(self.console)):
            raise LabkitError(f"the guest did not come up: {sanitize_text(panic[0].strip())}")
        if time.monotonic() > deadline:
            raise LabkitError(
                f"the guest did not come up: {last_error}\nA cloud image must be for x86-64, boot by BIOS and have "
                f"cloud-init. The end of its console:\n{_read_log_tail(self.console)}"
            )


def _read_log_tail(log: Path) -> str:
    return sanitize_text("\n".join(read_text_or_empty(log).splitlines()[-15:]))
