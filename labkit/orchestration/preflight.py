"""The read-only check before planning: the hosts' free resources, and whether a run may change and reboot them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import msgspec

from labkit.errors import BadInputError
from labkit.matrix.controls import get_known_controls
from labkit.matrix.schema import Matrix
from labkit.planning.environment import TargetEnvironment
from labkit.planning.host_configurations import NO_RESTRICTIONS, HostRestrictions
from labkit.planning.resources import AvailableResources
lazy from labkit.executor.playbook import run_query_playbook
lazy from labkit.vm.scratch import are_guest_inventories

_CONTROLLER_RESTRICTION = "labkit never changes the machine that it runs on"


class PreflightMessage(msgspec.Struct, frozen=True):
    """What playbooks/internal_preflight.yml sends for each machine."""

    machine: str
    available_memory_bytes: int
    free_disk_bytes: int
    cache_directory: str
    has_load_host: bool
    # These two are None unless the matrix has a host-wide control.
    is_controller: bool | None
    is_reboot_allowed: bool | None


class _RequiredServer(TypedDict):
    """An element of the option `servers` of labkit.lab.server_availability_info."""

    flavour: str
    version: str | None
    basedir: str | None


def run_preflight(
    matrix: Matrix, inventories: Sequence[Path], *, is_resumed: bool = False
) -> tuple[TargetEnvironment, HostRestrictions]:
    """Return the environment that `matrix` would run in, and the restrictions on changing its hosts.

    The machines are those of `inventories`, or this machine if there are none. Unless `is_resumed`, each machine of an
    inventory must be able to provide every server of `matrix`.
    """
    has_host_control = _has_host_wide_control(matrix)
    if not inventories:
        restrictions = (
            HostRestrictions(no_change_reason=f"{_CONTROLLER_RESTRICTION}; give -i or --vm")
            if has_host_control
            else NO_RESTRICTIONS
        )
        return TargetEnvironment(AvailableResources.from_local_host()), restrictions

    messages: list[PreflightMessage] = []
    variables = {
        "labkit_required_servers": _list_required_servers(matrix) if matrix.needs_server and not is_resumed else [],
        "labkit_check_restrictions": has_host_control,
    }
    error = run_query_playbook(
        "internal_preflight.yml",
        inventories,
        PreflightMessage,
        messages.append,
        variables=variables,
        use_mitogen=are_guest_inventories(inventories),
    )
    if error:
        raise BadInputError(f"not every host can be used, and none was changed:\n  {error}")
    if not messages:
        raise BadInputError(
            f"Ansible found no host in {', '.join(map(str, inventories))}",
            remedy="`ansible-inventory --graph -i FILE` shows why",
        )
    restrictions = _get_host_restrictions(messages) if has_host_control else NO_RESTRICTIONS
    return _build_environment(inventories, messages), restrictions


def _has_host_wide_control(matrix: Matrix) -> bool:
    control_names = {name for variant in matrix.expand_variants().values() for name in variant.get_control_choices()}
    return any(get_known_controls()[name].host_wide for name in control_names)


def _list_required_servers(matrix: Matrix) -> list[_RequiredServer]:
    """Return the servers of `matrix` that a host may be unable to provide. Every platform packages some MariaDB."""
    return [
        _RequiredServer(
            flavour=server.flavour, version=server.version, basedir=str(server.basedir) if server.basedir else None
        )
        for _, server in matrix.locate_servers()
        if server.flavour != "mariadb" or server.version or server.basedir
    ]


def _build_environment(inventories: Sequence[Path], messages: Sequence[PreflightMessage]) -> TargetEnvironment:
    """Return an environment with the minimum memory and disk of `messages`, since each machine holds the whole lab."""
    least_disk = min(messages, key=lambda message: message.free_disk_bytes)
    resources = AvailableResources(
        min(message.available_memory_bytes for message in messages),
        least_disk.free_disk_bytes,
        f"{least_disk.machine}:{least_disk.cache_directory}",
    )
    machines = sorted(message.machine for message in messages)
    has_load_host = any(message.has_load_host for message in messages)
    return TargetEnvironment(resources, [path.absolute() for path in inventories], machines, has_load_host)


def _get_host_restrictions(messages: Sequence[PreflightMessage]) -> HostRestrictions:
    controller_hosts = ", ".join(sorted(message.machine for message in messages if message.is_controller))
    no_reboot_hosts = ", ".join(sorted(message.machine for message in messages if not message.is_reboot_allowed))
    change_reason = f"{_CONTROLLER_RESTRICTION}, whose kernel {controller_hosts} shares"
    reboot_reason = f"the inventory does not set labkit_allow_reboot: true for {no_reboot_hosts}"
    return HostRestrictions(
        no_change_reason=change_reason if controller_hosts else None,
        no_reboot_reason=reboot_reason if no_reboot_hosts else None,
    )
