"""Applying each host configuration of a run to its machines. `orchestration.cleanup` restores them afterwards."""

from collections.abc import Callable
from pathlib import Path

from labkit.executor import playbook
from labkit.executor.callback_server import CallbackMessage, CallbackServer
from labkit.executor.workspace import get_lab_directory
from labkit.orchestration.cleanup import mark_restore_pending
from labkit.orchestration.inventory import HOSTS_LIMIT, write_inventory, write_run_variables
from labkit.orchestration.messages import decode_host_configured_message
from labkit.planning.environment import TargetEnvironment
from labkit.planning.host_configurations import get_host_configuration
from labkit.planning.plan import GroupRun, InstanceGroup, Plan
from labkit.vm.scratch import are_guest_inventories


class HostConfigurator:
    """Applies the host-wide levels of `plan` to the machines of `environment`, rebooting them where necessary."""

    def __init__(self, plan: Plan, environment: TargetEnvironment, workspace: Path) -> None:
        self._plan, self._environment, self._workspace = plan, environment, workspace
        self._socket_path = workspace / playbook.CALLBACK_SOCKET
        self._current_boot: object = None  # the repetition, and the boot's index in it
        self._current_configuration: object = None  # None if it is unknown
        self._has_saved_original_state = False
        self.boot_ids: dict[str, str] = {}  # by machine
        if not environment.is_disposable:
            # Even if no group run is due: the run that this one resumes may have died before it restored the hosts.
            write_inventory(workspace / playbook.INVENTORY_FILE, plan, plan.groups[0], environment.machines)
            self._write_variables({})
            mark_restore_pending(workspace, plan.host_controls)

    def apply_configuration(self, group_run: GroupRun, is_cancelled: Callable[[], bool]) -> str | None:
        """Apply the host configuration of `group_run`. Return the error text if that failed, else None.

        `is_cancelled` is consulted only before the change starts, so that no host is left partly configured.
        """
        plan, environment, group = self._plan, self._environment, group_run.group
        is_first_reboot = plan.needs_reboots and not self._has_saved_original_state and not environment.is_disposable
        error = self._check_tools(group, is_cancelled) if is_first_reboot else None
        if error or is_cancelled():
            return error
        boot = (group_run.repetition, group.position and group.position.boot_index)
        configuration = get_host_configuration(group.variants[0])
        flags = {
            "labkit_configuration_changed": configuration != self._current_configuration,
            "labkit_save_original_state": not self._has_saved_original_state,
            "labkit_require_new_boot": plan.needs_reboots and boot != self._current_boot,
        }
        write_inventory(self._workspace / playbook.INVENTORY_FILE, plan, group, environment.machines)
        self._write_variables(flags)
        with CallbackServer(self._socket_path, self._store_boot_id):
            error = playbook.run_playbook(
                "internal_configure_hosts.yml",
                self._workspace,
                inventories=environment.inventories,
                use_mitogen=are_guest_inventories(environment.inventories),
            )
        self._current_configuration = None if error else configuration
        if not error:
            self._has_saved_original_state, self._current_boot = True, boot
        return error

    def _check_tools(self, group: InstanceGroup, is_cancelled: Callable[[], bool]) -> str | None:
        """Run lab.yml with no instances, so that a host that cannot run the workloads fails before it is rebooted."""
        machines, inventories = self._environment.machines, self._environment.inventories
        excluded_variants = {variant.name for variant in group.variants}
        write_inventory(self._workspace / playbook.INVENTORY_FILE, self._plan, group, machines, excluded_variants)
        self._write_variables({})
        use_mitogen = are_guest_inventories(inventories)
        return playbook.run_playbook(
            "lab.yml", self._workspace, None, is_cancelled, inventories, HOSTS_LIMIT, use_mitogen=use_mitogen
        )

    def _write_variables(self, flags: dict[str, bool]) -> None:
        path, lab_directory = self._workspace / playbook.VARIABLES_FILE, get_lab_directory(self._workspace)
        write_run_variables(path, self._plan, lab_directory, self._socket_path, is_local=False, extra_variables=flags)

    def _store_boot_id(self, message: CallbackMessage) -> None:
        decoded = decode_host_configured_message(message)
        self.boot_ids[decoded.machine] = decoded.boot_id
