"""Builds the plan of a run from its matrix. No I/O: the available memory is a parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ansible_collections.labkit.lab.plugins.module_utils.database.flavours.base import Flavour
from ansible_collections.labkit.lab.plugins.module_utils.database.flavours.registry import get_flavour
from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import CellJob, Dataset
from labkit.matrix.controls import get_known_controls
from labkit.matrix.schema import Matrix
from labkit.matrix.servers import NO_SERVER, ServerChoice, split_server_name
from labkit.matrix.settings import get_buffer_pool_bytes, get_redo_log_bytes
from labkit.matrix.settings_file import override_settings
from labkit.matrix.variants import VariantConfig
from labkit.planning import host_configurations
from labkit.planning.cells import PlannedCells, build_cells, compute_digest, group_cells
from labkit.planning.host_configurations import NO_RESTRICTIONS, HostRestrictions, SequencePosition
from labkit.results.model import TWIN, Cell, SkippedVariant, Variant
from labkit.workloads.archive import build_sent_job

_EMPTY_DATADIR_BYTES = 200 << 20  # the redo log and the system tables
USABLE_MEMORY_FRACTION = 0.7
MAX_GROUP_SIZE = 18  # a round must end before the host's speed drifts
# Notes and skip reasons are stored in run.json and are part of the resume fingerprint, so their text must not change.
_REPETITIONS_NOTE = (
    "The host's states were measured in turn, in laps of mirrored order. Intervals are over laps, not blocks, and "
    "the twin had turns of its own."
)


@dataclass(frozen=True)
class InstanceGroup:
    """Instances that run concurrently.

    Unless the run has several host configurations, the first two `variants` are the baseline and the A/A baseline.
    """

    server: ServerChoice  # if variants name their own servers, this only labels the comparison
    variants: tuple[Variant, ...]
    number: int | None = None  # distinguishes instance names when several groups share one lab
    position: SequencePosition | None = None  # within a repetition; None if the plan has no repetitions

    @property
    def memory_bytes(self) -> int:
        if self.server == NO_SERVER:
            return 0
        return sum(
            self.get_flavour(variant).idle_memory_bytes + get_buffer_pool_bytes(variant.settings)
            for variant in self.variants
        )

    def get_server_name(self, variant: Variant) -> str:
        return variant.server or self.server.name

    def get_flavour(self, variant: Variant) -> Flavour:
        return get_flavour(split_server_name(self.get_server_name(variant))[0])


@dataclass(frozen=True)
class GroupRun:
    """One provision, prove and measure cycle of `group`."""

    group: InstanceGroup
    repetition: int | None = None


@dataclass(frozen=True)
class Plan:
    """Everything that a run of `matrix` will do, and the variants that it skips."""

    matrix: Matrix
    server_labels: list[str]  # the names of the matrix's `servers`, or one label for those that its variants name
    variants: list[Variant]
    groups: list[InstanceGroup]
    cells: list[Cell]
    jobs: dict[str, CellJob]  # by cell id
    datasets: list[Dataset]
    skipped: list[SkippedVariant]

    @property
    def host_controls(self) -> list[str]:
        """The names of the host-wide controls that the run sets."""
        return sorted(
            {name for group in self.groups for name in host_configurations.get_host_configuration(group.variants[0])}
        )

    @cached_property
    def sent_jobs(self) -> dict[str, CellJob]:
        """`jobs` as they are sent to a target."""
        return {cell_id: build_sent_job(job) if job["needs_server"] else job for cell_id, job in self.jobs.items()}

    @property
    def cell_groups(self) -> list[list[Cell]]:
        """The cells, grouped by the blocks that measure them."""
        return group_cells(self.matrix, PlannedCells(self.cells, self.jobs, self.datasets))

    @property
    def has_link(self) -> bool:
        """Whether clients reach their servers through a rate-limited network link."""
        return bool(self.matrix.link and self.matrix.needs_server)

    @property
    def has_repetitions(self) -> bool:
        """Whether the run has several host configurations, which it measures in sequence, `matrix.laps` times."""
        return any(group.position for group in self.groups)

    @property
    def needs_reboots(self) -> bool:
        """Whether the host configurations span several boots. Each of those boots must then be a fresh one."""
        return any(group.position and group.position.boot_index for group in self.groups)

    @property
    def group_runs(self) -> list[GroupRun]:
        """The group runs in execution order. Every second repetition is reversed, which cancels drift."""
        if not self.has_repetitions:
            return list(map(GroupRun, self.groups))
        return [
            GroupRun(group, repetition)
            for repetition in range(self.matrix.laps)
            for group in self.groups[:: -1 if repetition % 2 else 1]
        ]

    @property
    def memory_bytes(self) -> int:
        """The peak memory: that of the largest group."""
        return max((group.memory_bytes for group in self.groups), default=0)

    @property
    def disk_bytes(self) -> int:
        """The peak disk usage: a datadir and a snapshot for each instance, and a seed datadir for each storage key."""
        groups = [group for group in self.groups if group.server != NO_SERVER]
        copy_counts = [2 * len(group.variants) + len(set(map(compute_storage_key, group.variants))) for group in groups]
        data_bytes = sum(dataset["bytes"] for dataset in self.datasets)
        concurrent_copy_count = sum(copy_counts) if self.host_controls else max(copy_counts, default=0)
        return concurrent_copy_count * (_EMPTY_DATADIR_BYTES + self.redo_log_bytes + data_bytes)

    @property
    def redo_log_bytes(self) -> int:
        """The largest redo log that a variant's settings ask for."""
        return max(get_redo_log_bytes(variant.settings) for variant in self.variants)


def build_plan(matrix: Matrix, memory_bytes: int, restrictions: HostRestrictions = NO_RESTRICTIONS) -> Plan:
    """Return the plan for `matrix`, with groups that fit in `memory_bytes`.

    A variant is skipped if its server does not support it, or if `restrictions` forbid it.
    """
    if not matrix.needs_server:
        matrix = matrix.model_copy(update={"servers": [NO_SERVER]})
    variants_by_server: list[tuple[ServerChoice, list[Variant]]] = []
    skipped: list[SkippedVariant] = []
    all_variants = {
        _get_run_server(matrix, server): [
            _build_variant(name, config, matrix, server) for name, config in matrix.expand_variants().items()
        ]
        for server in matrix.servers
    }
    for server, variants in all_variants.items():
        reasons = {
            variant.name: _get_skip_reason(variant, variants[0], server)
            or restrictions.get_skip_reason(variant, variants[0])
            for variant in variants
        }
        if baseline_reason := reasons[variants[0].name]:
            reasons = {
                name: reason or f"its baseline is skipped: {baseline_reason}" for name, reason in reasons.items()
            }
        skipped += [SkippedVariant(server.name, name, reason) for name, reason in reasons.items() if reason]
        runnable = [variant for variant in variants if not reasons[variant.name]]
        if len(runnable) > 1 or len(runnable) == len(variants):
            variants_by_server.append((server, [runnable[0], replace(runnable[0], name=TWIN), *runnable[1:]]))
    groups = _build_groups(variants_by_server, memory_bytes * USABLE_MEMORY_FRACTION)
    variants = next(iter(all_variants.values()))  # servers differ only in the groups of a settings_file that they read
    cells, jobs, datasets = build_cells(matrix, variants)
    if any(group.position for group in groups):
        cells = [replace(cell, notes=[*cell.notes, _REPETITIONS_NOTE]) for cell in cells]
    return Plan(matrix, [server.name for server in all_variants], variants, groups, cells, jobs, datasets, skipped)


def compute_storage_key(variant: Variant, server: str = "") -> str:
    """Return a key that is equal for variants of `server` that can start from copies of one loaded datadir."""
    return compute_digest([variant.storage_levels, variant.settings, variant.server or server])


def _get_run_server(matrix: Matrix, server: ServerChoice) -> ServerChoice:
    """Return `server` or, if variants name their own servers, a label for all of those."""
    if server == NO_SERVER or not matrix.compares_servers:
        return server
    return ServerChoice.model_construct(name=" vs ".join(choice.name for _, choice in matrix.locate_servers()))


def _build_variant(name: str, config: VariantConfig, matrix: Matrix, default_server: ServerChoice) -> Variant:
    choices = config.get_control_choices()
    storage_levels = {
        control: choice for control, choice in choices.items() if get_known_controls()[control].changes_storage
    }
    server = config.server or default_server
    settings = {**matrix.settings, **config.settings}
    variant = Variant(name, choices, settings, storage_levels, budget=config.budget or matrix.budget)
    if matrix.compares_servers:
        variant = replace(variant, server=server.name)
    if (option_file := config.settings_file or matrix.settings_file) and server != NO_SERVER:
        merged = override_settings(option_file.select_options(server).settings, settings)
        file_options = [option for option in merged if option not in settings]
        variant = replace(variant, settings=merged, settings_file=option_file.path.name, file_options=file_options)
    return variant


def _get_skip_reason(variant: Variant, baseline: Variant, server: ServerChoice) -> str | None:
    """Return the reason why `variant` cannot be compared with `baseline` on `server`, or None."""
    flavour = split_server_name(variant.server or server.name)[0]
    for name in variant.controls:
        control = get_known_controls()[name]
        if variant.get_level(name) != control.default_level:
            if flavour in control.unsupported:
                return control.unsupported[flavour]
            if server == NO_SERVER and not control.host_wide:
                return f"no workload uses a server, so there is none to give {name}"
    if server == NO_SERVER and variant.settings != baseline.settings:
        return "no workload uses a server, so there is none to give its settings"
    if server == NO_SERVER and variant.server != baseline.server:
        return "no workload uses a server, so there are none to compare"
    return None


def _build_groups(
    variants_by_server: Sequence[tuple[ServerChoice, list[Variant]]], memory_bytes: float
) -> list[InstanceGroup]:
    """Return the groups in execution order, each within `memory_bytes` where possible.

    `variants_by_server` lists each server's variants: the baseline, the A/A baseline, then the others.
    """
    unique_variants = list(
        {variant.name: variant for _, variants in variants_by_server for variant in variants}.values()
    )
    positions = host_configurations.assign_positions(unique_variants)
    if positions:
        groups = [
            replace(group, position=position)
            for position in sorted(set(positions.values()))
            for server, variants in variants_by_server
            if (members := [variant for variant in variants if positions[variant.name] == position])
            for group in _pack_groups(server, (), members, memory_bytes)
        ]
    else:
        groups = [
            group
            for server, variants in variants_by_server
            for group in _pack_groups(server, variants[:2], variants[2:], memory_bytes)
        ]
    if any(map(host_configurations.get_host_configuration, unique_variants)):
        return [replace(group, number=number) for number, group in enumerate(groups, 1)]
    return groups


def _pack_groups(
    server: ServerChoice, shared_variants: Sequence[Variant], other_variants: list[Variant], memory_bytes: float
) -> list[InstanceGroup]:
    """Split `other_variants`, in order, into groups within `memory_bytes` and MAX_GROUP_SIZE.

    Every group starts with `shared_variants`, and takes one other variant even if that exceeds `memory_bytes`.
    """
    groups = [InstanceGroup(server, (*shared_variants, *other_variants[:1]))]
    for variant in other_variants[1:]:
        candidate = InstanceGroup(server, (*groups[-1].variants, variant))
        if candidate.memory_bytes <= memory_bytes and len(candidate.variants) <= MAX_GROUP_SIZE:
            groups[-1] = candidate
        else:
            groups.append(InstanceGroup(server, (*shared_variants, variant)))
    return groups
