"""Measuring a block of a workload that needs no server. Its program measures the whole block and writes block.json."""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import TargetError
from ..lab.service import InstanceService
from ..load.jobs import BlockJob, BlockResult
from ..server import DESCRIPTION_FILE, Server
from ..system import processes
from ..system.logs import extract_error_lines
from .cpu_layout import split_cpus


def run_serverless_block(lab: Path, job: BlockJob, tools: Mapping[str, str]) -> BlockResult:
    """Suspend the servers of `lab`, and run the program of `job` on one CPU."""
    _suspend_servers(lab)
    layout = split_cpus(job["cpus"] or sorted(os.sched_getaffinity(0)), job["share_cpu"])
    program = job["cells"][0]["program"]
    with tempfile.TemporaryDirectory(prefix="load-", dir=lab) as temporary_directory:
        directory = Path(temporary_directory)
        context = {**job, "program": program, "tools": tools, "cpu": layout["client"][-1]}
        (directory / "context.json").write_text(json.dumps(context))
        log = directory / "output.log"
        if processes.spawn_process(
            [sys.executable, "-B", lab / "programs.zip", "run_workload"], directory, log, cwd=directory
        ).wait():
            processes.stop_processes(processes.list_owned_pids(directory))
            raise TargetError(f"{program} failed:{extract_error_lines(log)}")
        output = json.loads((directory / "block.json").read_text())
    return {"layout": layout, "restart_seconds": 0.0, "load_seconds": output["load_seconds"], "cells": output["cells"]}


def _suspend_servers(lab: Path) -> None:
    """Suspend the servers that the matrix's other workloads use. Their own blocks and proofs resume them."""
    for description_file in lab.glob(f"*/{DESCRIPTION_FILE}"):
        pid = InstanceService(Server.load_from_directory(description_file.parent)).get_pid()
        if pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
