"""Executing a plan: each group in turn is provisioned, proven, measured, proven again and torn down."""

import random
import signal
import sys
import threading
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import BlockJob
from labkit.errors import LabkitError
from labkit.executor import playbook
from labkit.executor.callback_server import CallbackMessage, CallbackServer
from labkit.executor.workspace import count_live_runs, get_lab_directory
from labkit.orchestration.cleanup import open_workspace
from labkit.orchestration.coordinator import Coordinator
from labkit.orchestration.failures import record_configuration_failure, record_group_failure
from labkit.orchestration.host_configurator import HostConfigurator
from labkit.orchestration.input_files import InputFiles
from labkit.orchestration.inventory import HOSTS_LIMIT, write_inventory, write_run_variables
from labkit.orchestration.progress import ProgressDisplay
from labkit.paths import get_labs_directory
from labkit.planning import estimates
from labkit.planning.environment import TargetEnvironment
from labkit.planning.plan import GroupRun, InstanceGroup, Plan
from labkit.planning.resources import DiskSpaceMonitor
from labkit.results.records import FinishedRecord
from labkit.results.run_directory import RunDirectory
from labkit.scheduling.repetitions import FixedDurationSchedule, RepetitionState
from labkit.vm.scratch import are_guest_inventories


def run_plan(plan: Plan, run: RunDirectory, environment: TargetEnvironment, inputs: InputFiles) -> bool:
    """Measure whatever part of `plan` is not yet recorded in `run`. Return False if a signal interrupted it."""
    if plan.host_controls and not environment.machines:
        raise LabkitError("labkit never changes the machine that it runs on")
    if count_live_runs() and not environment.machines:
        print("Another labkit run is active on this machine, and the two will disturb each other.", file=sys.stderr)
    with _catch_termination_signals() as interrupted, ProgressDisplay() as progress:
        runner = _PlanRunner(plan, run, environment, inputs, progress, interrupted)
        is_finished = runner.run_with_host_controls() if plan.host_controls else runner.run_without_host_controls()
    if is_finished:
        run.append_record(FinishedRecord())
    return is_finished


class _PlanRunner:
    """The state of one call of `run_plan`. Each `run_` method returns False if `interrupted` was set."""

    def __init__(
        self,
        plan: Plan,
        run: RunDirectory,
        environment: TargetEnvironment,
        inputs: InputFiles,
        progress: ProgressDisplay,
        interrupted: threading.Event,
    ) -> None:
        self._plan, self._run, self._environment, self._inputs = plan, run, environment, inputs
        self._progress, self._interrupted = progress, interrupted
        record_count = sum(1 for _ in run.read_records())  # so that a resumed run repeats no block's seed
        self._rng = random.Random(f"{run.read_header().seed} {record_count}")

    def run_without_host_controls(self) -> bool:
        """Measure each group in a lab of its own."""
        for group_run, coordinator, _ in self._iterate_due_group_runs():
            with open_workspace(self._environment.inventories) as workspace:
                self._measure_group(group_run.group, coordinator, workspace)
        return not self._interrupted.is_set()

    def run_with_host_controls(self) -> bool:
        """Measure each group under its host configuration. All share one lab, which keeps its data across reboots."""
        environment = self._environment
        record_cleanup_failure = partial(record_group_failure, self._run, self._plan.groups[0])
        with open_workspace(environment.inventories, record_cleanup_failure) as workspace:
            configurator = HostConfigurator(self._plan, environment, workspace)
            try:
                for group_run, coordinator, dropped_variants in self._iterate_due_group_runs():
                    self._progress.show_step("applying the host configuration", "Ctrl-C waits for this step to end")
                    if error := configurator.apply_configuration(group_run, self._interrupted.is_set):
                        record_configuration_failure(self._run, group_run.group, error)
                    elif not self._interrupted.is_set():
                        coordinator.boot_ids = dict(configurator.boot_ids)
                        self._measure_group(group_run.group, coordinator, workspace, dropped_variants)
            finally:
                if not environment.is_disposable:
                    self._progress.start_stage(", ".join(environment.machines), estimates.REBOOT_SECONDS, 0, 0)
                    self._progress.show_step("restoring the original host configuration", "")
            return not self._interrupted.is_set()

    def _iterate_due_group_runs(self) -> Iterator[tuple[GroupRun, Coordinator, set[str]]]:
        """Yield each group run that still has something to measure, its coordinator, and the variants to omit."""
        plan, group_runs = self._plan, self._plan.group_runs
        remaining_seconds = plan.matrix.time_limit
        for index, group_run in enumerate(group_runs):
            if self._interrupted.is_set():
                return
            group, later_groups = group_run.group, [later.group for later in group_runs[index + 1 :]]
            if plan.has_repetitions:
                state = RepetitionState(plan, self._run.read_records())
                if not state.is_due(group_run):
                    continue
                schedule = FixedDurationSchedule(plan, group_run, state.get_timings(group.server.name))
                time_limit, dropped_variants = schedule.seconds, state.get_dropped_variants(group.server.name)
            else:
                variant_count = sum(len(each.variants) for each in (group, *later_groups))
                time_limit = remaining_seconds * len(group.variants) / variant_count
                schedule, dropped_variants = None, set()
            self._start_progress_stage(group_run, later_groups, time_limit, max(0, remaining_seconds - time_limit))
            coordinator = Coordinator(
                plan,
                group,
                self._run,
                self._progress,
                self._rng,
                time_limit,
                self._environment.machines,
                repetition=group_run.repetition,
                schedule=schedule,
            )
            if plan.has_repetitions or not coordinator.is_complete:
                yield group_run, coordinator, dropped_variants
            remaining_seconds = max(0.0, remaining_seconds - coordinator.measured_seconds)

    def _start_progress_stage(
        self, group_run: GroupRun, later_groups: list[InstanceGroup], time_limit: float, later_time_limit: float
    ) -> None:
        """Show the title of `group_run` and the time estimates. The two limits are seconds of measuring."""
        plan = self._plan
        reboot_seconds = estimates.REBOOT_SECONDS * plan.needs_reboots
        set_up_seconds = estimates.estimate_setup_seconds(plan, group_run.group)
        later_seconds = sum(reboot_seconds + estimates.estimate_overhead_seconds(plan, group) for group in later_groups)
        self._progress.start_stage(
            _format_title(plan, group_run),
            reboot_seconds + set_up_seconds,
            time_limit,
            set_up_seconds * estimates.CLOSING_FRACTION + later_seconds + later_time_limit,
        )

    def _measure_group(
        self, group: InstanceGroup, coordinator: Coordinator, workspace: Path, excluded_variants: Container[str] = ()
    ) -> None:
        """Run the benchmark playbook for `group`, with `coordinator` handling its events and messages."""
        plan, machines, inventories = self._plan, self._environment.machines, self._environment.inventories
        self._inputs.require_unchanged()

        def handle_message(message: CallbackMessage) -> BlockJob | None:
            self._inputs.require_unchanged()  # before a block is recorded, since a local lab links to the files
            return coordinator.handle_message(message)

        disk_monitor = None if machines else DiskSpaceMonitor(get_labs_directory())
        socket_path = workspace / playbook.CALLBACK_SOCKET
        with CallbackServer(socket_path, handle_message) as callback_server:

            def is_cancelled() -> bool:
                if self._interrupted.is_set() or callback_server.error is not None:
                    return True
                return bool(disk_monitor and disk_monitor.find_error())

            write_inventory(workspace / playbook.INVENTORY_FILE, plan, group, machines, excluded_variants)
            variables_path = workspace / playbook.VARIABLES_FILE
            write_run_variables(variables_path, plan, get_lab_directory(workspace), socket_path, is_local=not machines)
            error = playbook.run_playbook(
                "internal_benchmark_remote.yml" if machines else "internal_benchmark.yml",
                workspace,
                coordinator,
                is_cancelled,
                inventories,
                limit=HOSTS_LIMIT if machines else None,
                # Behind a link, modules run in another network namespace, and so not inside Ansible's workers.
                use_mitogen=are_guest_inventories(inventories) if machines else plan.has_link,
            )
            if error:
                coordinator.on_host_failure("", error)
        if disk_monitor and (disk_error := disk_monitor.find_error()):
            raise disk_error


def _format_title(plan: Plan, group_run: GroupRun) -> str:
    group = group_run.group
    if group_run.repetition is not None:
        names = ", ".join(variant.name for variant in group.variants)
        return f"{group.server.name}, {names} (lap {group_run.repetition + 1} of {plan.matrix.laps})"
    suffix = f" (group {plan.groups.index(group) + 1} of {len(plan.groups)})" if len(plan.groups) > 1 else ""
    return group.server.name + suffix


@contextmanager
def _catch_termination_signals() -> Iterator[threading.Event]:
    """Yield an event that SIGINT, SIGTERM and SIGHUP set, so that the run can stop cleanly."""
    interrupted = threading.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup it stays ignored
        signals.append(signal.SIGHUP)
    previous_handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
