"""Attributing a failure to a cell, a variant, a machine or a whole group, and recording it."""

from collections.abc import Sequence

from ansible_collections.labkit.lab.plugins.module_utils.secret_options import REDACTED, list_secrets
from labkit.orchestration.inventory import assign_instance_names
from labkit.planning.plan import InstanceGroup
from labkit.results.labels import format_workload_label
from labkit.results.model import Cell
from labkit.results.records import FailureRecord, SkipRecord
from labkit.results.run_directory import RunDirectory

_SKIP_MARKER = "cannot run here: "  # in a task's error: the host lacks support, and the control is not at fault


class FailureTracker:
    """Records each failure of one group run in `run` once, and tracks the machines that may get no more blocks.

    `machines` are the inventory's hosts, and empty for a local run.
    """

    def __init__(self, run: RunDirectory, group: InstanceGroup, cells: Sequence[Cell], machines: Sequence[str]) -> None:
        self._run, self._group, self._cells, self._machines = run, group, cells, machines
        self._variants = assign_instance_names(group)  # by instance
        self._aliases = {
            _format_alias(machine, name): (machine, name) for machine in machines for name in self._variants
        }
        self._failed_hosts: set[str] = set()
        self._failed_cells: set[tuple[str, str]] = set()  # variant and cell id
        self._excluded_machines: set[str] = set()

    def record_host_failure(self, host: str, reason: str) -> None:
        """Record a failure or skip of a variant if the inventory `host` is an instance, else a failure of the group."""
        machine, instance = self._aliases.get(host, (host, host))
        if host in self._failed_hosts or machine in self._excluded_machines:
            return
        self._failed_hosts.add(host)
        if host in self._machines:
            self._excluded_machines.add(host)
        if machine in self._machines:
            reason = f"{reason} (on {machine})"
        reason = self._redact_secrets(reason)
        _, is_skipped, skip_reason = reason.partition(_SKIP_MARKER)
        server = self._group.server.name
        variant = self._variants[instance].name if instance in self._variants else None
        if is_skipped and variant:
            self._run.append_record(SkipRecord(server, variant, skip_reason))
        else:
            self._run.append_record(FailureRecord(server=server, variant=variant, reason=reason))

    def record_instance_failure(self, machine: str, instance: str, reason: str) -> None:
        self.record_host_failure(_format_alias(machine, instance) if self._machines else instance, reason)

    def record_cell_failure(self, variant: str, cell: Cell, reason: str) -> None:
        """Record that the workload of `cell` failed on `variant`, whose other cells are unaffected."""
        if (variant, cell.id) in self._failed_cells:
            return
        self._failed_cells.add((variant, cell.id))
        reason = f"in {format_workload_label(self._cells, cell)}, {self._redact_secrets(reason)}"
        self._run.append_record(
            FailureRecord(server=self._group.server.name, variant=variant, cell_id=cell.id, reason=reason)
        )

    def try_exclude_machine(self, machine: str) -> bool:
        """Exclude `machine` from the rest of the group run and return True, unless no other machine would remain."""
        if set(self._machines) - self._excluded_machines <= {machine}:
            return False
        self._excluded_machines.add(machine)
        return True

    def is_excluded(self, machine: str) -> bool:
        return machine in self._excluded_machines

    def _redact_secrets(self, text: str) -> str:
        option_sets = [*(variant.settings for variant in self._group.variants), *(cell.params for cell in self._cells)]
        for secret in {secret for options in option_sets for secret in list_secrets(options)}:
            text = text.replace(secret, REDACTED)
        return text


def record_configuration_failure(run: RunDirectory, group: InstanceGroup, error: str) -> None:
    """Record the `error` of applying the host configuration of `group`: as skips if the host lacks support."""
    _, is_skipped, skip_reason = error.partition(_SKIP_MARKER)
    if not is_skipped:
        record_group_failure(run, group, error)
        return
    for variant in group.variants:
        run.append_record(SkipRecord(group.server.name, variant.name, skip_reason.splitlines()[0]))


def record_group_failure(run: RunDirectory, group: InstanceGroup, reason: str) -> None:
    run.append_record(FailureRecord(server=group.server.name, variant=None, reason=reason))


def _format_alias(machine: str, instance: str) -> str:
    """Return the inventory host name of `instance` on a remote `machine`."""
    return f"{machine}-{instance}"
