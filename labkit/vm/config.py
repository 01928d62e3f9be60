"""The guest that the --vm options request, validated before any image is built."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.prerequisites import PrerequisiteResult
from ansible_collections.labkit.lab.plugins.module_utils.system import host_info
from labkit import validation
from labkit.errors import BadInputError, LabkitError
from labkit.formatting import format_count, format_gibibytes
from labkit.paths import get_cache_directory
from labkit.planning.environment import TargetEnvironment
from labkit.planning.resources import AvailableResources
from labkit.vm import debian, disk, images, prerequisites, qemu, scratch
from labkit.vm.guest import HOST_NAME, Guest

_DEFAULT_MEMORY_BYTES, _MIN_MEMORY_BYTES = 4 << 30, 1 << 30
_SYSTEM_MEMORY_BYTES, _SYSTEM_DISK_BYTES = 400 << 20, 4 << 30  # approximate use by the guest's own system


@dataclass(frozen=True)
class GuestConfig:
    image: images.GuestImage
    hardware: qemu.GuestHardware

    @property
    def environment(self) -> TargetEnvironment:
        """An estimate of the guest's environment, for planning without a boot. It has no inventory yet."""
        free_disk_bytes = min(
            disk.SIZE_BYTES - _SYSTEM_DISK_BYTES, host_info.get_free_disk_bytes(get_cache_directory())
        )
        resources = AvailableResources(
            self.hardware.memory - _SYSTEM_MEMORY_BYTES,
            free_disk_bytes,
            f"the guest's disk, in {get_cache_directory()}",
        )
        return TargetEnvironment(
            resources,
            machines=[HOST_NAME],
            is_disposable=True,
            mariadb_series=debian.MARIADB_SERIES.get(self.image.name, ""),
        )

    @property
    def header_fields(self) -> dict[str, Any]:
        """The value of `guest` in run.json. A run can be resumed only on a guest with an equal value."""
        return {"image": self.image.identity, **asdict(self.hardware)}

    def format_summary(self) -> str:
        hardware = self.hardware
        acceleration = f"emulated, since {qemu.get_kvm_unavailable_reason()}" if hardware.emulated else "under KVM"
        cpus = format_count(hardware.cpus, "CPU")
        lines = [f"Guest:  {self.image.name}, {cpus}, {format_gibibytes(hardware.memory)}; {acceleration}."]
        if hardware.emulated:
            lines.append("The run will be a test of function: several times slower, and every verdict undecided.")
        if self.image.uses_cloud_init and not hardware.has_network:
            lines.append("It has no network, so the image must have the server and sysbench; or add --vm-network.")
        return "\n        ".join(lines)

    def require_tools(self) -> None:
        """Raise BadInputError if this machine lacks a program to boot the guest, or to build its image."""
        findings: list[PrerequisiteResult] = [
            prerequisites.check_boot_tools(),
            *([] if self.image.is_ready else [prerequisites.check_build_tools()]),
        ]
        errors = [BadInputError(each.detail, remedy=each.fix) for each in findings if each.status == "missing"]
        if errors:
            raise BadInputError("\n  ".join(["--vm cannot run here:", *map(str, errors)]))

    @contextmanager
    def boot_guest(self) -> Iterator[TargetEnvironment]:
        """Boot a new guest and yield its environment. The guest ends with the `with` block, or with this process."""
        print(self.format_summary(), file=sys.stderr)
        for signal_number in (signal.SIGINT, signal.SIGTERM):  # until the run installs its own handlers
            signal.signal(signal_number, signal.default_int_handler)
        with scratch.open_scratch_directory() as directory:
            guest = Guest(directory)
            try:
                try:
                    guest.create(self.image, self.hardware)
                    print("Booting the guest.", file=sys.stderr)
                    guest.start()
                except (TargetError, OSError) as error:
                    raise LabkitError(f"the guest could not be created: {error}") from None
                yield replace(self.environment, inventories=[guest.inventory])
            finally:
                guest.stop()


def build_guest_config(image: str, cpus: int | None, memory: str | None, *, has_network: bool) -> GuestConfig:
    """Return the configuration for the values of --vm, --vm-cpus, --vm-memory and --vm-network."""
    if "," in str(get_cache_directory()):
        raise BadInputError(
            f"--vm: Ansible cannot use {get_cache_directory()}, which has a comma", remedy="set XDG_CACHE_HOME"
        )
    emulated = qemu.get_kvm_unavailable_reason() is not None
    available_cpu_count = len(os.sched_getaffinity(0))
    if cpus and cpus > available_cpu_count:
        raise BadInputError(f"--vm-cpus: {cpus} were requested, and this machine has only {available_cpu_count}")
    cpus = cpus or (1 if emulated else available_cpu_count)  # emulated CPUs share one thread, so more are slower
    return GuestConfig(
        images.resolve_image(image, emulated=emulated),
        qemu.GuestHardware(cpus, _resolve_memory_bytes(memory), emulated, has_network),
    )


def _resolve_memory_bytes(raw_value: str | None) -> int:
    """Return the guest's memory in bytes, rounded down to MiB: `raw_value` of --vm-memory, or else the default."""
    half_physical_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    try:
        memory = (
            max(_MIN_MEMORY_BYTES, min(_DEFAULT_MEMORY_BYTES, half_physical_memory))
            if raw_value is None
            else validation.parse_size(raw_value)
        )
    except validation.FieldError as error:
        raise BadInputError(f"--vm-memory: {error}") from None
    if memory < _MIN_MEMORY_BYTES:
        raise BadInputError(f"--vm-memory: {raw_value} is less than the 1G that a guest needs")
    if memory > (available := host_info.get_available_memory_bytes()):
        raise BadInputError(
            f"--vm-memory: the guest takes {format_gibibytes(memory)}, and {format_gibibytes(available)} is available"
        )
    return memory >> 20 << 20
