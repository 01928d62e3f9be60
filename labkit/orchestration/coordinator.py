"""The controller's side of one group run: it records the playbook's messages, and replies with block jobs."""

import os
import random
import time
from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import BlockCellJob, BlockJob, FailedInstance
from labkit.errors import LabkitError
from labkit.executor.callback_server import CallbackMessage
from labkit.executor.workspace import count_live_runs
from labkit.orchestration.failures import FailureTracker
from labkit.orchestration.inventory import assign_instance_names
from labkit.orchestration.messages import (
    ConfigurationMessage,
    MeasuredBlock,
    MeasuredMessage,
    ProofsMessage,
    ReadyMessage,
    decode_benchmark_message,
)
from labkit.orchestration.progress import ProgressDisplay
from labkit.orchestration.resume import CompletedWork
from labkit.planning.plan import InstanceGroup, Plan
from labkit.results.labels import format_workload_label
from labkit.results.records import BlockRecord, ConfigurationRecord, EmulatedRecord, ProofsRecord, ProvisionedRecord
from labkit.results.run_directory import RunDirectory
from labkit.scheduling.adaptive import AdaptiveSchedule
from labkit.scheduling.schedule import BlockRequest, Schedule


class Coordinator:
    """Handles the playbook events and callback messages of one run of `group`, and appends the records to `run`.

    `rng` provides the blocks' seeds. `machines` are the inventory's hosts, and empty for a local run. In a run with
    repetitions, the caller passes the index `repetition` and its `schedule`. The default schedule is adaptive: it
    continues from the group's blocks in `run`, within `time_limit` seconds.
    """

    def __init__(
        self,
        plan: Plan,
        group: InstanceGroup,
        run: RunDirectory,
        progress: ProgressDisplay,
        rng: random.Random,
        time_limit: float,
        machines: Sequence[str] = (),
        *,
        repetition: int | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self._plan, self._group, self._run, self._progress = plan, group, run, progress
        self._rng, self._machines, self._repetition = rng, machines, repetition
        self._server_name = group.server.name
        self._variants_by_instance = {
            instance: variant.name for instance, variant in assign_instance_names(group).items()
        }
        self._instances_by_variant = {variant: instance for instance, variant in self._variants_by_instance.items()}
        self._failures = FailureTracker(run, group, plan.cells, machines)
        self._completed_work = CompletedWork(run, group)
        if schedule is None:
            server_cells = [cell for cell in plan.cells if plan.jobs[cell.id]["needs_server"]]
            schedule = AdaptiveSchedule(
                plan.cell_groups, group.variants, plan.matrix.precision, time_limit, piloted_cells=server_cells
            )
            for block in self._completed_work.blocks:
                schedule.add_block(block)
        self._schedule = schedule
        self._proven_variants: dict[str, set[str]] = defaultdict(set)  # by machine
        self._server_versions: dict[str, str] = {}  # by variant
        self._is_provisioned = False
        self._is_measuring = False
        self._start_time = time.monotonic()
        self._block_start_times: dict[str, float] = {}  # by machine
        self._requests: dict[str, BlockRequest] = {}  # by machine: that of its latest block job
        self._has_reported_overrun = False
        self.boot_ids: dict[str, str] | None = None  # by machine; stored with each proof and block if it is set

    @property
    def measured_seconds(self) -> float:
        return self._schedule.elapsed_seconds

    @property
    def is_complete(self) -> bool:
        """Whether the run directory already holds all the blocks and proofs that the group needs."""
        return self._completed_work.has_final_proofs and self._schedule.get_next_request() is None

    def on_task_start(self, name: str) -> None:
        if not self._is_measuring:
            self._progress.show_step("proving again" if self._is_provisioned else "setting up", name)

    def on_host_failure(self, host: str, reason: str) -> None:
        self._failures.record_host_failure(host, reason)

    def handle_message(self, message: CallbackMessage) -> BlockJob | None:
        """Record `message`, and return the next block job for its machine, or None if the playbook should go on."""
        match decoded := decode_benchmark_message(message):
            case ProofsMessage():
                self._handle_proofs(decoded)
                return None
            case ConfigurationMessage():
                self._handle_configuration(decoded)
                return None
            case ReadyMessage():
                self._handle_ready(decoded)
            case MeasuredMessage() if decoded.block:
                self._handle_block(decoded.block, decoded.machine)
            case MeasuredMessage() if decoded.failed_instance:
                self._handle_failed_instance(decoded.failed_instance, decoded.machine)
        return self._schedule_next_block(decoded.machine)

    def _handle_proofs(self, message: ProofsMessage) -> None:
        # These are recorded as failures, with their secrets redacted, and therefore not with the proofs.
        failed_cells: dict[str, str] = {}
        for proof in message.proofs.values():
            failed_cells |= proof.details.pop("failed_cells", {})
        # With no server, the machine's own proofs are those of every variant on it.
        for variant in (
            self._instances_by_variant if message.instance is None else [self._variants_by_instance[message.instance]]
        ):
            self._require_same_version(variant, message.version)
            record = ProofsRecord(
                server=self._server_name,
                variant=variant,
                phase="after" if self._is_provisioned else "before",
                version=message.version,
                proofs=message.proofs,
                repetition=self._repetition,
                position=self._group.position,
                boot_ids=self.boot_ids,
            )
            self._run.append_record(record)
            if record.status == "pass":
                self._proven_variants[message.machine].add(variant)
            for cell_id, reason in failed_cells.items():
                self._drop_failed_cell(variant, cell_id, reason)

    def _require_same_version(self, variant: str, version: str) -> None:
        """Raise LabkitError unless `version` is that of `variant` in the earlier records and on the other machines."""
        if (recorded_version := self._completed_work.server_versions.get(variant, version)) != version:
            raise LabkitError(f"the server was {recorded_version} and is now {version}", remedy="start a new run")
        if (other_version := self._server_versions.setdefault(variant, version)) != version:
            raise LabkitError(
                f"the hosts run {other_version} and {version}", remedy="give each version a run of its own"
            )

    def _handle_configuration(self, message: ConfigurationMessage) -> None:
        variant = assign_instance_names(self._group)[message.instance]
        ignored_options = [name for name in variant.file_options if name in message.ignored_options]
        self._run.append_record(
            ConfigurationRecord(self._server_name, variant.name, message.variables, ignored_options)
        )

    def _handle_ready(self, message: ReadyMessage) -> None:
        machine = message.machine
        self._block_start_times[machine] = time.monotonic()
        if not self._proven_variants[machine] and self._failures.try_exclude_machine(machine):
            return
        if message.host.get("emulated"):
            self._run.append_record(EmulatedRecord(self._server_name, machine))
        if not self._is_provisioned:
            seconds = round(self._block_start_times[machine] - self._start_time, 4)
            self._run.append_record(ProvisionedRecord(self._server_name, seconds, message.host, message.tool_versions))
        self._is_provisioned = True
        for variant in self._instances_by_variant.keys() - self._proven_variants[machine]:
            self._schedule.drop_variant(variant)

    def _handle_block(self, block: MeasuredBlock, machine: str) -> None:
        start_time, end_time = self._block_start_times[machine], time.monotonic()
        self._block_start_times[machine] = end_time
        cells = [
            structs.replace(
                cell, samples={self._variants_by_instance[name]: samples for name, samples in cell.samples.items()}
            )
            for cell in block.cells
        ]
        record = BlockRecord(
            server=self._server_name,
            layout=block.layout,
            load_host=block.load_host,
            restart_seconds=block.restart_seconds,
            load_seconds=block.load_seconds,
            cells=cells,
            seconds=round(end_time - start_time, 4),
            machine=machine,
            repetition=self._repetition,
            position=self._group.position,
            boot_ids=self.boot_ids,
            concurrent_run_count=0 if self._machines else max(0, count_live_runs() - 1),
            pools_variance=self._repetition is None,
            pilot_seconds=round(self._schedule.unrecorded_pilot_seconds, 4),
        )
        if self._requests[machine].is_pilot:
            self._schedule.add_pilot_block(record)
        else:
            self._run.append_record(record)
            self._schedule.add_block(record)

    def _handle_failed_instance(self, failure: FailedInstance, machine: str) -> None:
        """Drop the cell if only a load generator failed. Otherwise exclude `machine`.

        The last machine is kept, and the failed variant is dropped instead.
        """
        variant = self._variants_by_instance[failure["instance"]]
        if failure["cell"]:
            self._drop_failed_cell(variant, failure["cell"], failure["reason"])
            return
        workloads = " and ".join(dict.fromkeys(cell.workload for cell in self._requests[machine].variants))
        reason = f"in {workloads}, {failure['reason']}"
        self._failures.record_instance_failure(machine, failure["instance"], reason)
        if not self._failures.try_exclude_machine(machine):
            self._schedule.drop_variant(variant)

    def _drop_failed_cell(self, variant: str, cell_id: str, reason: str) -> None:
        cell = next(cell for cell in self._plan.cells if cell.id == cell_id)
        self._schedule.drop_cell(variant, cell)
        self._failures.record_cell_failure(variant, cell, reason)

    def _schedule_next_block(self, machine: str) -> BlockJob | None:
        if self._failures.is_excluded(machine):
            return None
        schedule = self._schedule
        request = schedule.get_next_request(machine)
        self._is_measuring = request is not None
        if not self._has_reported_overrun and (overrun := schedule.estimate_overrun()):
            self._has_reported_overrun = True
            self._progress.show_overrun(overrun, format_workload_label(self._plan.cells, overrun.slowest_cell))
        self._progress.show_measuring(
            schedule.elapsed_seconds, schedule.estimate_remaining_seconds(), schedule.get_max_half_width_pct()
        )
        if request is None:
            return None
        self._requests[machine] = request
        return self._build_block_job(request)

    def _build_block_job(self, request: BlockRequest) -> BlockJob:
        cells: list[BlockCellJob] = [
            {
                **self._plan.sent_jobs[cell.id],
                "comparison_id": next(
                    (first.id for first in self._plan.cells if cell.is_compared_with(first)), cell.id
                ),
                "is_read_only": self._plan.matrix.workloads[cell.workload_index].is_read_only,
                "timing": request.timings.get(cell.id),
                "instances": [self._instances_by_variant[variant] for variant in variants],
            }
            for cell, variants in request.variants.items()
        ]
        return {
            "seed": self._rng.getrandbits(48),
            # Mitogen would not pass the affinity mask on to a local module. A remote host uses its own mask.
            "cpus": [] if self._machines else sorted(os.sched_getaffinity(0)),
            "share_cpu": self._plan.matrix.cpus == "shared",
            "instances": sorted({instance for cell in cells for instance in cell["instances"]}),
            "cells": cells,
            "max_seconds": request.max_seconds,
            "overhead_seconds": request.overhead_seconds,
        }
