#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: benchmark_block
short_description: Measure one block of a benchmark
description:
  - Restarts the instances from their snapshots, and measures each cell of O(job) in rounds of short slices.
  - For a workload that needs no server, suspends the lab's servers and lets the workload's program measure the block.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
options:
  lab:
    description: The lab's directory.
    type: path
    required: true
  job:
    description: The block to measure, as the controller builds it.
    type: dict
    required: true
    suboptions:
      seed:
        description: The seed of the block's random choices.
        type: int
        required: true
      cpus:
        description: The CPUs to use. If empty, those of the module's own affinity mask are used.
        type: list
        required: true
        elements: int
      share_cpu:
        description: Whether the server and the load generator run on the same core.
        type: bool
        required: true
      instances:
        description: The instances of all the cells.
        type: list
        required: true
        elements: str
      cells:
        description: The cells to measure.
        type: list
        required: true
        elements: dict
        suboptions:
          program:
            description: The name of the workload's package.
            type: str
            required: true
          database:
            description: The database that holds the data.
            type: str
            required: true
          data:
            description: The parameters with which the program loads the data.
            type: dict
            required: true
          id:
            description: The cell's id.
            type: str
            required: true
          needs_server:
            description: Whether the workload uses a database server.
            type: bool
            required: true
          threads:
            description: The load generator's thread count.
            type: int
            required: true
          rate:
            description: The events per second. If null, the load is a closed loop.
            type: float
          client:
            description: The client program, as proofs name it.
            type: str
            required: true
          compress:
            description: Whether the client uses protocol compression.
            type: bool
            required: true
          private:
            description: The parameters that only the workload's program interprets.
            type: dict
            required: true
          comparison_id:
            description: Cells with the same value are compared with each other, so their rounds are interleaved.
            type: str
            required: true
          is_read_only:
            description: Whether the workload writes no data. Such cells are measured first.
            type: bool
            required: true
          timing:
            description: The timing that the cell's previous block returned. If null, it is calibrated.
            type: dict
            suboptions:
              warm_up:
                description: The seconds of warm-up for each instance.
                type: float
                required: true
              slice:
                description: The seconds of each slice.
                type: float
                required: true
              ramps:
                description: Whether slices begin and end with uncounted events. By default, those under 0.1 s do.
                type: bool
              settled:
                description: Whether the warm-up reached a steady state.
                type: bool
                required: true
          instances:
            description: The instances to measure in this cell.
            type: list
            required: true
            elements: str
      max_seconds:
        description: The time limit of the block, in seconds.
        type: float
        required: true
      overhead_seconds:
        description: The seconds that a block costs besides its restarts and its load.
        type: float
        required: true
  tools:
    description: The path of each load tool, by name, as in the fact C(labkit_tools).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Measure a block
  labkit.lab.benchmark_block:
    lab: "{{ labkit_lab_dir }}"
    job: "{{ block_job }}"
    tools: "{{ labkit_tools }}"
"""

RETURN = r"""
block:
  description: The block's samples.
  returned: unless an instance or a load generator failed
  type: dict
  contains:
    layout:
      description: The CPUs of C(server) and of C(client).
      type: dict
    load_host:
      description: The load host's name, description and tool versions.
      returned: if the lab has a load host
      type: dict
    restart_seconds:
      description: The time spent restarting the instances.
      type: float
    load_seconds:
      description: The time spent under load.
      type: float
    cells:
      description: For each cell, its id, its timing, the host's CPU time, and each instance's samples.
      type: list
      elements: dict
failed_instance:
  description: The failure that ended the block.
  returned: if an instance or a load generator failed
  type: dict
  contains:
    instance:
      description: The instance's name.
      type: str
    cell:
      description: The cell's id if only its load generator failed, or null if the server did.
      type: str
    reason:
      description: The error message.
      type: str
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import BlockJob, FailedInstance
from ansible_collections.labkit.lab.plugins.module_utils.measurement.block import BlockRunner
from ansible_collections.labkit.lab.plugins.module_utils.measurement.instance import InstanceFailedError
from ansible_collections.labkit.lab.plugins.module_utils.measurement.serverless_block import run_serverless_block
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module

ARGUMENT_SPEC = {
    "lab": {"type": "path", "required": True},
    "job": {
        "type": "dict",
        "required": True,
        "options": {
            "seed": {"type": "int", "required": True},
            "cpus": {"type": "list", "required": True, "elements": "int"},
            "share_cpu": {"type": "bool", "required": True},
            "instances": {"type": "list", "required": True, "elements": "str"},
            "cells": {
                "type": "list",
                "required": True,
                "elements": "dict",
                "options": {
                    "program": {"type": "str", "required": True},
                    "database": {"type": "str", "required": True},
                    "data": {"type": "dict", "required": True},
                    "id": {"type": "str", "required": True},
                    "needs_server": {"type": "bool", "required": True},
                    "threads": {"type": "int", "required": True},
                    "rate": {"type": "float"},
                    "client": {"type": "str", "required": True},
                    "compress": {"type": "bool", "required": True},
                    "private": {"type": "dict", "required": True},
                    "comparison_id": {"type": "str", "required": True},
                    "is_read_only": {"type": "bool", "required": True},
                    "timing": {
                        "type": "dict",
                        "options": {
                            "warm_up": {"type": "float", "required": True},
                            "slice": {"type": "float", "required": True},
                            "settled": {"type": "bool", "required": True},
                            "ramps": {"type": "bool"},
                        },
                    },
                    "instances": {"type": "list", "required": True, "elements": "str"},
                },
            },
            "max_seconds": {"type": "float", "required": True},
            "overhead_seconds": {"type": "float", "required": True},
        },
    },
    "tools": {"type": "dict", "required": True},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    lab, tools = Path(arguments["lab"]), arguments["tools"]
    job: BlockJob = arguments["job"]
    if not job["cells"][0]["needs_server"]:
        return {"changed": True, "block": run_serverless_block(lab, job, tools)}
    try:
        return {"changed": True, "block": BlockRunner(lab, job, tools).run_block()}
    except InstanceFailedError as error:
        failure: FailedInstance = {"instance": error.instance_name, "cell": error.cell_id, "reason": str(error)}
        return {"changed": True, "failed_instance": failure}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
