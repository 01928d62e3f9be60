"""Running a workload's program: to load its data, or as a load generator that stays connected between slices.

docs/architecture.md describes the slice protocol.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypedDict

from ..errors import TargetError
from ..server import Server
from ..system import processes
from ..system.files import read_text_or_empty, write_atomic
from ..system.host_info import require_free_disk
from ..system.logs import extract_error_lines
from .jobs import CellJob, DataSpec

_REPLY_TIMEOUT_SECONDS = 600
_MAX_REPLY_BYTES = 1 << 16
# In the datadir, so that the instances that copy the loaded data get it too.
_LOAD_FAILURES_FILE = "labkit-load-failures.json"


class WorkloadProcess:
    """One process that runs the function `action` of a workload's `main.py` against `server`.

    It runs in a private directory, where context.json holds `parameters`, the login and the server's description.
    """

    def __init__(self, server: Server, action: str, parameters: Mapping[str, object], **spawn_options: Any) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="load-", dir=server.home))
        self._log = self.directory / "output.log"
        lab = server.home.parent
        login = server.read_admin_options() if action == "load_data" else server.read_client_options()
        context = {**parameters, "login": login, "server": server.to_fact(), "files_dir": str(lab / "files")}
        write_atomic(self.directory / "context.json", json.dumps(context))
        command: list[str | Path] = [sys.executable, "-B", lab / "programs.zip", action]
        self.process = processes.spawn_process(command, self.directory, self._log, cwd=self.directory, **spawn_options)

    def build_error(self, message: str) -> TargetError:
        """Return an error with `message`, followed by the error lines of the program's output."""
        return TargetError(f"{message}:{extract_error_lines(self._log)}")

    def wait_for_result(self, failure_message: str) -> Any:
        """Wait until the program exits, close it, and return the value that its function returned."""
        try:
            while self.process.poll() is None:
                require_free_disk(self.directory)
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(1)
            if self.process.returncode:
                raise self.build_error(failure_message)
            return json.loads(read_text_or_empty(self.directory / "result.json") or "null")
        finally:
            self.close()

    def close(self) -> None:
        """Kill the program's process group and delete its directory."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        shutil.rmtree(self.directory)


def load_datasets(server: Server, datasets: Sequence[DataSpec], tools: Mapping[str, str]) -> None:
    """Load each of `datasets` into `server`. Raise TargetError if all of them fail.

    Otherwise a failure is recorded for `require_dataset_loaded`, and affects only the workloads of that dataset.
    """
    failures: dict[str, str] = {}
    for dataset in datasets:
        with server.admin() as admin:
            admin.run(f"CREATE DATABASE `{dataset['database']}`")
        try:
            WorkloadProcess(server, "load_data", {**dataset, "tools": tools}).wait_for_result("loading the data failed")
        except TargetError as error:
            failures[dataset["database"]] = str(error)
            if len(failures) == len(datasets):
                raise TargetError("\n".join(dict.fromkeys(failures.values()))) from None
    if failures:
        write_atomic(server.datadir / _LOAD_FAILURES_FILE, json.dumps(failures))


def require_dataset_loaded(server: Server, cell: CellJob) -> None:
    """Raise TargetError with the original reason if loading the dataset of `cell` failed."""
    if reason := json.loads(read_text_or_empty(server.datadir / _LOAD_FAILURES_FILE) or "{}").get(cell["database"]):
        raise TargetError(reason)


def prepare_server(server: Server, cell: CellJob) -> Any:
    """Run the server-side set-up of the program of `cell`, and return its result.

    A generator on a load host cannot run that itself, because it needs the administrator's socket.
    """
    return WorkloadProcess(server, "prepare_server", cell).wait_for_result(
        "preparing the server for the load generator failed"
    )


class _DecodedSliceReply(TypedDict):
    """One thread's reply at the end of a slice. Times are those of the monotonic clock."""

    count: int  # events after the ramp-up
    uncounted: int  # events during the ramp-up and the ramp-down
    errors: int
    start: float  # when the ramp-up ended
    end: float
    latency: dict[str, int]  # event counts by logarithmic bucket


class SliceResult(NamedTuple):
    """The totals of one slice."""

    events: int
    seconds: float  # the threads' mean duration, without the ramps
    ramp_events: int  # the uncounted events before and after `events`
    error_count: int
    latencies: dict[str, int]  # event counts by logarithmic bucket


class LoadGenerator:
    """The load generator of `cell` on this host, as a context manager. `seed` determines its random keys."""

    def __init__(self, server: Server, cell: CellJob, tools: Mapping[str, str], seed: int = 1) -> None:
        self.thread_count = cell["threads"]
        # Slices alternate between two pipes, so that a fast thread cannot read a command meant for a slower one.
        pipes = [os.pipe(), os.pipe()]
        self._command_pipes = [os.fdopen(write_end, "wb") for _unused, write_end in pipes]
        self._reply_socket, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        descriptors = [*(read_end for read_end, _unused in pipes), child_socket.detach()]
        self._program = WorkloadProcess(
            server,
            "run_workload",
            {**cell, "tools": tools, "seed": seed},
            environment={"LABKIT_DESCRIPTORS": " ".join(map(str, descriptors))},
            pass_fds=descriptors,
        )
        for descriptor in descriptors:
            os.close(descriptor)
        self.pid = self._program.process.pid

    def __enter__(self) -> LoadGenerator:
        return self

    def __exit__(self, *_: object) -> None:
        self._program.close()
        self._reply_socket.close()
        for pipe in self._command_pipes:
            pipe.raw.close()  # without flushing any command that a dead generator left in the buffer

    def wait_until_connected(self) -> None:
        """Run an empty slice, which each thread can answer only once it has connected."""
        self._send_commands(_encode_command("R", 0) * self.thread_count)

    def run_slice(
        self, seconds: float, arrivals: Sequence[float] | None = None, ramp_up_seconds: float = 0
    ) -> SliceResult:
        """Run one slice of `seconds`: in a closed loop, or with one event at each offset in `arrivals`.

        The first `ramp_up_seconds` are part of `seconds`, and are counted separately. No pause follows them.
        If there are any, each of several threads also ends with a ramp-down of one uncounted event.
        """
        start_time = time.monotonic()
        if arrivals is None:
            commands = _encode_command("R", start_time + seconds, ramp_up_seconds) * self.thread_count
        else:
            commands = b"".join(_encode_command("A", start_time + arrival) for arrival in arrivals)
            commands += _encode_command("R", 0) * self.thread_count
        replies = self._send_commands(commands)
        latencies: Counter[str] = Counter()
        for reply in replies:
            latencies.update(reply["latency"])
        durations = [reply["end"] - start_time for reply in replies]
        elapsed_seconds = fmean(durations) if arrivals is None else max(seconds, *durations)
        excluded_seconds = fmean(reply["start"] - start_time for reply in replies) if ramp_up_seconds else 0.0
        return SliceResult(
            events=sum(reply["count"] for reply in replies),
            seconds=elapsed_seconds - excluded_seconds,
            ramp_events=sum(reply["uncounted"] for reply in replies),
            error_count=sum(reply["errors"] for reply in replies),
            latencies=latencies,
        )

    def set_cpu_affinity(self, cpus: Iterable[int]) -> None:
        processes.set_cpu_affinity(self.pid, cpus)

    def get_cpu_seconds(self) -> float:
        return processes.get_cpu_seconds(self.pid)

    def get_command_line(self) -> list[str]:
        return processes.get_command_line(self.pid)

    def _send_commands(self, commands: bytes) -> list[_DecodedSliceReply]:
        """Write `commands` to the next pipe, and return one reply from each thread."""
        self._command_pipes.reverse()
        try:
            self._command_pipes[1].write(commands)
            self._command_pipes[1].flush()
        except BrokenPipeError:
            raise self._program.build_error("the load generator stopped") from None
        return [self._receive_reply() for _index in range(self.thread_count)]

    def _receive_reply(self) -> _DecodedSliceReply:
        for _index in range(_REPLY_TIMEOUT_SECONDS):
            if processes.wait_until_readable(self._reply_socket.fileno(), 1):
                break
            require_free_disk(self._program.directory)
        else:
            raise self._program.build_error(f"the load generator sent no reply in {_REPLY_TIMEOUT_SECONDS} s")
        message = self._reply_socket.recv(_MAX_REPLY_BYTES)
        if not message:
            raise self._program.build_error("the load generator stopped")
        reply: _DecodedSliceReply = json.loads(message)
        return reply


def _encode_command(kind: str, timestamp: float, ramp_up_seconds: float = 0) -> bytes:
    """Return the command "R" (run until `timestamp`, then reply) or "A" (run one event that arrives at `timestamp`).

    It is 32 bytes long, which divides a pipe's page size, so that no command is split between two readers.
    """
    return f"{kind} {timestamp:020.9f} {ramp_up_seconds:.6f}\n".encode()
