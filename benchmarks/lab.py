"""A lab that stays up, so that labkit and other tools can be measured alternately on the same instances."""

import os
import queue
import random
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab import datadir
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import BlockJob
from ansible_collections.labkit.lab.plugins.module_utils.measurement import buffer_pool
from ansible_collections.labkit.lab.plugins.module_utils.measurement.cpu_layout import split_cpus
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from labkit.analysis.comparisons import MetricResult
from labkit.executor import playbook
from labkit.executor.callback_server import CallbackMessage, CallbackServer
from labkit.executor.workspace import get_lab_directory
from labkit.matrix.loader import read_matrix
from labkit.orchestration.cleanup import open_workspace
from labkit.orchestration.coordinator import Coordinator
from labkit.orchestration.inventory import assign_instance_names, write_inventory, write_run_variables
from labkit.orchestration.progress import ProgressDisplay
from labkit.orchestration.resume import build_header
from labkit.planning import resources
from labkit.planning.plan import Plan, build_plan
from labkit.reports.report import Report
from labkit.results.run_directory import RunDirectory


class _SilentProgress(ProgressDisplay):
    def show_step(self, phase: str, detail: str) -> None:
        pass


class BenchmarkLab:
    """The playbook waits in its measuring task, and each `run_measurement` drives it with a new schedule."""

    def __init__(self, plan: Plan, scratch_directory: Path) -> None:
        self.plan, self.scratch_directory = plan, scratch_directory
        self.directory = get_lab_directory(scratch_directory)
        self.setup_messages: list[CallbackMessage] = []
        self.received_messages: queue.Queue[CallbackMessage] = queue.Queue()
        self.replies: queue.Queue[BlockJob | None] = queue.Queue()

    def relay_message(self, message: CallbackMessage) -> BlockJob | None:
        if message["kind"] != "measured":
            self.setup_messages.append(message)
        if message["kind"] in ("proofs", "configuration"):
            return None
        self.received_messages.put(message)
        return self.replies.get()

    def run_measurement(self, precision: float, time_limit: float) -> Report:
        run, coordinator, job = self._start_run(precision, time_limit)
        while job:
            job = coordinator.handle_message(self._measure_block(job))
        return Report.from_run_directory(run)

    def iterate_block_rates(self) -> Iterator[dict[str, float]]:
        """Yield each variant's throughput in successive blocks. The caller may use the instances between blocks."""
        _, coordinator, pilot_job = self._start_run(1, 300)
        assert pilot_job
        job = coordinator.handle_message(self._measure_block(pilot_job))
        assert job
        names = assign_instance_names(self.plan.groups[0])
        while True:
            (cell,) = self._measure_block(job)["block"]["cells"]
            job["cells"][0]["timing"], job["seed"] = cell["pace"], random.getrandbits(48)
            yield {names[name].name: sum(v["counts"]) / sum(v["seconds"]) for name, v in cell["visits"].items()}

    def _start_run(self, precision: float, time_limit: float) -> tuple[RunDirectory, Coordinator, BlockJob | None]:
        plan = replace(self.plan, matrix=self.plan.matrix.model_copy(update={"precision": precision}))
        run = RunDirectory(Path(tempfile.mkdtemp(dir=self.scratch_directory)))
        run.create(build_header(plan, 0))
        coordinator = Coordinator(plan, plan.groups[0], run, _SilentProgress(), random.Random(), time_limit)
        *_, job = map(coordinator.handle_message, self.setup_messages)
        return run, coordinator, job

    def _measure_block(self, job: BlockJob) -> CallbackMessage:
        self.replies.put(job)
        return self.received_messages.get(timeout=900)

    def start_reference_instances(self, variants: list[str], shared: bool) -> dict[str, PlainSysbench]:
        """Restart and pin the instances of `variants`, as for a manual benchmark, and return a client for each."""
        layout = split_cpus(sorted(os.sched_getaffinity(0)), shared)
        clients = {}
        for instance, variant in assign_instance_names(self.plan.groups[0]).items():
            if variant.name in variants:
                server = Server.load_from_directory(self.directory / instance)
                datadir.stop_and_snapshot(server)
                datadir.start_from_snapshot(server)
                with server.admin() as admin:
                    buffer_pool.fill_buffer_pool(admin, self.plan.jobs[self.plan.cells[0].id]["database"])
                processes.set_cpu_affinity(InstanceService(server).require_pid(), layout["server"])
                clients[variant.name] = PlainSysbench(server, self, layout["client"])
        return clients


class PlainSysbench:
    """The stock script of the lab's first cell, as a new process for each run."""

    def __init__(self, server: Server, lab: BenchmarkLab, cpus: list[int]) -> None:
        self.server = server
        self.directory = Path(tempfile.mkdtemp(dir=lab.scratch_directory))
        cell, login = lab.plan.cells[0], server.read_client_options()
        (self.directory / "login").write_text(f"mysql-password={login['password']}\n")
        for option, name in (("ssl-ca", "cacert"), ("ssl-cert", "client-cert"), ("ssl-key", "client-key")):
            if option in login:
                (self.directory / f"{name}.pem").symlink_to(login[option])
        self.command = [
            *("env", "-C", str(self.directory), "taskset", "-c", ",".join(map(str, cpus))),
            *(
                lab.setup_messages[-1]["programs"]["sysbench"],
                cell.workload,
                "--config-file=login",
                "--db-driver=mysql",
            ),
            *(f"--mysql-{key}={login[key]}" for key in ("host", "port", "user")),
            f"--mysql-db={lab.plan.jobs[cell.id]['database']}",
            f"--mysql-ssl={'on' if 'ssl-ca' in login else 'off'}",
            *(f"--tables={cell.params['tables']}", f"--table-size={cell.params['rows']}"),
            *("--rand-type=uniform", f"--threads={cell.threads}"),
        ]

    def measure_throughput(self, seconds: int, suspend_afterwards: bool = False) -> float:
        """Return the tx/s over `seconds`. `suspend_afterwards` keeps this server's flushing out of the next run."""
        service = InstanceService(self.server)
        service.resume()
        output = subprocess.check_output([*self.command, f"--time={seconds}", "run"], text=True)
        if suspend_afterwards:
            os.kill(service.require_pid(), signal.SIGSTOP)
        return float(re.findall(r"transactions: +\d+ +\(([\d.]+)", output)[0])


def get_throughput_result(report: Report, variant: str) -> MetricResult:
    return next(r for r in (*report.results, *report.twin_results) if r.variant == variant and r.is_primary)


@contextmanager
def open_lab(matrix: str) -> Iterator[BenchmarkLab]:
    with open_workspace() as workspace:
        (workspace / "matrix.yml").write_text(matrix)
        lab = BenchmarkLab(
            build_plan(
                read_matrix(workspace / "matrix.yml")[0], resources.AvailableResources.from_local_host().memory_bytes
            ),
            workspace,
        )
        write_inventory(workspace / playbook.INVENTORY_FILE, lab.plan, lab.plan.groups[0])
        write_run_variables(workspace / playbook.VARIABLES_FILE, lab.plan, lab.directory, workspace / "line")
        done = threading.Event()

        def run_benchmark_playbook() -> None:
            lab.received_messages.put(
                {
                    "kind": "ended",
                    "error": playbook.run_playbook("internal_benchmark.yml", workspace, None, done.is_set),
                }
            )

        with CallbackServer(workspace / "line", lab.relay_message):
            thread = threading.Thread(target=run_benchmark_playbook)
            thread.start()
            try:
                if (first := lab.received_messages.get())["kind"] == "ended":
                    raise RuntimeError(first["error"])
                yield lab
            finally:
                done.set()
                thread.join()
                lab.replies.put(None)
