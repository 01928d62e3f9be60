"""The memory and disk that a host has available, and the checks of a plan against them."""

from dataclasses import dataclass
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.system import host_info
from labkit.formatting import format_gibibytes
from labkit.matrix.settings import BUFFER_POOL_OPTION, REDO_LOG_OPTIONS, get_buffer_pool_bytes, get_redo_log_bytes
from labkit.matrix.yaml_source import YamlDocument
from labkit.paths import get_labs_directory
from labkit.planning.plan import USABLE_MEMORY_FRACTION, Plan
from labkit.results.model import TWIN, Variant

_MIN_INSTANCE_COUNT = 3  # the baseline, its twin and one variant


@dataclass(frozen=True)
class AvailableResources:
    """The available memory and free disk space of a run's hosts."""

    memory_bytes: int
    disk_bytes: int
    disk_location: str  # the location of that disk, for messages

    @classmethod
    def from_local_host(cls) -> AvailableResources:
        return cls(
            host_info.get_available_memory_bytes(),
            host_info.get_free_disk_bytes(get_labs_directory()),
            str(get_labs_directory()),
        )


class DiskSpaceMonitor:
    """Detects that the disk under `directory` is full. A server then blocks without reporting an error."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._error: OSError | None = None

    def find_error(self) -> OSError | None:
        """Return an error if the disk is full now, or was at an earlier call."""
        try:
            host_info.require_free_disk(self._directory)
        except OSError as error:
            self._error = error
        return self._error


def require_resources(plan: Plan, document: YamlDocument, available: AvailableResources) -> None:
    """Raise BadInputError if `plan` exceeds `available`, located at the key in `document` that contributes most."""
    if plan.memory_bytes > available.memory_bytes:
        group = max(plan.groups, key=lambda group: group.memory_bytes)
        largest_variant = max(group.variants, key=lambda variant: get_buffer_pool_bytes(variant.settings))
        raise document.build_error(
            _locate_setting(plan, largest_variant, BUFFER_POOL_OPTION),
            f"the baseline, its twin and one variant need {format_gibibytes(plan.memory_bytes)} of memory, and "
            f"{format_gibibytes(available.memory_bytes)} is available",
            remedy=_suggest_buffer_pool(plan, available.memory_bytes),
        )
    if plan.disk_bytes > available.disk_bytes:
        problem = (
            f"the run needs {format_gibibytes(plan.disk_bytes)} of disk, and {available.disk_location} has "
            f"{format_gibibytes(available.disk_bytes)} free"
        )
        if plan.redo_log_bytes > sum(dataset["bytes"] for dataset in plan.datasets):
            variant = max(plan.variants, key=lambda variant: get_redo_log_bytes(variant.settings))
            option = next(name for name in REDO_LOG_OPTIONS if name in variant.settings)
            raise document.build_error(
                _locate_setting(plan, variant, option), problem, remedy=f"lower {option} in `settings`"
            )
        database = max(plan.datasets, key=lambda dataset: dataset["bytes"])["database"]
        workload_index = next(cell.workload_index for cell in plan.cells if plan.jobs[cell.id]["database"] == database)
        raise document.build_error(
            ["workloads", workload_index, "rows"],
            problem,
            remedy="use less data, or a larger disk; on this machine, XDG_CACHE_HOME selects the disk",
        )


def _locate_setting(plan: Plan, variant: Variant, option: str) -> list[str]:
    """Return the path of the matrix key from which `variant` has `option`."""
    name = plan.variants[0].name if variant.name == TWIN else variant.name
    config = plan.matrix.expand_variants()[name]
    if option in variant.file_options:
        return [*(("variants", name) if config.settings_file else ()), "settings_file"]
    return [*(("variants", name) if option in config.settings else ()), "settings", option]


def _suggest_buffer_pool(plan: Plan, memory_bytes: int) -> str:
    """Return advice with the largest buffer pool for which each variant can run beside the baseline and its twin."""
    idle_bytes = max(
        group.get_flavour(variant).idle_memory_bytes for group in plan.groups for variant in group.variants
    )
    pool_bytes = (memory_bytes / _MIN_INSTANCE_COUNT - idle_bytes) * USABLE_MEMORY_FRACTION
    # MySQL rounds a larger pool up to a multiple of its chunk size times its instance count.
    step_bytes = next((step for step in (1 << 30, 128 << 20) if pool_bytes >= step), 8 << 20)
    if pool_bytes < step_bytes:
        return "use a machine with more memory"
    size = f"{int(pool_bytes // step_bytes * step_bytes) >> 20}M"
    return f"`settings: {{{BUFFER_POOL_OPTION}: {size}}}` would fit"
