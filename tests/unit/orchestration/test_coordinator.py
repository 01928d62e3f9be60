"""The coordinator's replies and records for a playbook's messages, and its attribution of failures."""

import random

import pytest

from labkit.errors import LabkitError
from labkit.orchestration.coordinator import Coordinator
from labkit.orchestration.inventory import assign_instance_names
from labkit.orchestration.progress import ProgressDisplay
from labkit.orchestration.resume import build_header
from labkit.results.model import TWIN
from labkit.results.records import BlockRecord, FailureRecord, SkipRecord
from labkit.results.run_directory import RunDirectory
from tests.support.simulated_host import build_block_result, build_plan_from_yaml
from tests.support.synthetic import HOST

MATRIX = """
variants: {baseline: {}, tls: {tls: required}, audited: {settings: {wsrep_sst_auth: 'sst:hunter2'}}}
workloads: {name: oltp_read_write, threads: [1, 2]}
"""


class CoordinatorDriver:
    """A coordinator whose `machines` have all proven their instances and received the job after the pilot block."""

    def __init__(self, directory, machines=(), time_limit=60):
        plan = build_plan_from_yaml(directory, MATRIX)
        self.instances = {variant.name: name for name, variant in assign_instance_names(plan.groups[0]).items()}
        self.run = RunDirectory(directory / "run")
        self.run.create(build_header(plan, 1))
        self.coordinator = Coordinator(
            plan, plan.groups[0], self.run, ProgressDisplay(), random.Random(1), time_limit, machines
        )
        for machine in machines or ["localhost"]:
            for instance in self.instances.values():
                self.send_message("proofs", machine, instance=instance, version="1", proofs={})
        for machine in machines or ["localhost"]:
            self.pilot_job = self.send_message("ready", machine, host=HOST, tools={}, programs={})
        for machine in machines or ["localhost"]:
            self.job = self.send_message("measured", machine, block=build_block_result(self.pilot_job, 1000))

    def send_message(self, kind, machine="localhost", **fields):
        return self.coordinator.handle_message({"kind": kind, "machine": machine, **fields})

    def send_failure(self, variant, machine="localhost", cell=None):
        failure = {"instance": self.instances[variant], "cell": cell, "reason": "it crashed"}
        return self.send_message("measured", machine, block=None, failed_instance=failure)

    def list_records(self, record_type):
        return [record for record in self.run.read_records() if isinstance(record, record_type)]


def test_measured_block_is_recorded_by_variant_and_its_timing_goes_into_the_next_job(tmp_path):
    driver = CoordinatorDriver(tmp_path)
    result = build_block_result(driver.job, 1000)
    job = driver.send_message("measured", block=result, failed_instance=None)
    (block,) = driver.list_records(BlockRecord)
    assert list(block.cells[0].samples) == ["baseline", TWIN, "tls", "audited"]
    assert (driver.job["cells"][0]["timing"], job["cells"][0]["timing"]) == (None, result["cells"][0]["pace"])


def test_pilot_block_measures_only_the_baseline_and_is_not_recorded(tmp_path):
    driver = CoordinatorDriver(tmp_path)
    assert driver.pilot_job["instances"] == [driver.instances["baseline"]]
    assert driver.list_records(BlockRecord) == []


@pytest.mark.parametrize(("time_limit", "message_count"), [(30, 1), (60, 0)])
def test_minimum_duration_is_printed_once_after_the_pilot_if_it_exceeds_the_limit(
    tmp_path, capsys, time_limit, message_count
):
    driver = CoordinatorDriver(tmp_path, time_limit=time_limit)
    # 3 blocks, 2 cells and 4 instances, each with 0.5 s of warm-up and a slice of 1 s.
    assert capsys.readouterr().err.count("measuring will take at least 36 s") == message_count
    driver.send_message("measured", block=build_block_result(driver.job, 1000))
    assert "at least" not in capsys.readouterr().err


def test_failed_instance_drops_its_variant(tmp_path):
    driver = CoordinatorDriver(tmp_path)
    job = driver.send_failure("tls")
    assert set(job["instances"]) == set(driver.instances.values()) - {driver.instances["tls"]}
    assert driver.list_records(FailureRecord) == [
        FailureRecord(server="mariadb", variant="tls", reason="in oltp_read_write, it crashed")
    ]


def test_failed_load_generator_drops_only_its_cell_and_is_recorded_once(tmp_path):
    driver = CoordinatorDriver(tmp_path)
    driver.send_failure("tls", cell="cell1")
    job = driver.send_failure("tls", cell="cell1")
    assert [driver.instances["tls"] in cell["instances"] for cell in job["cells"]] == [False, True]
    assert [(record.variant, record.cell_id) for record in driver.list_records(FailureRecord)] == [("tls", "cell1")]


def test_failed_instance_excludes_its_machine_unless_that_is_the_last(tmp_path):
    driver = CoordinatorDriver(tmp_path, ["db1", "db2"])
    assert driver.send_failure("tls", "db1") is None
    assert driver.instances["tls"] not in driver.send_failure("tls", "db2")["instances"]
    assert [record.reason for record in driver.list_records(FailureRecord)] == [
        f"in oltp_read_write, it crashed (on {machine})" for machine in ("db1", "db2")
    ]


def test_host_failure_is_a_skip_only_for_an_instance_and_has_its_secrets_redacted(tmp_path):
    driver = CoordinatorDriver(tmp_path)
    driver.coordinator.on_host_failure(driver.instances["tls"], "task: cannot run here: no TLS library")
    driver.coordinator.on_host_failure("localhost", "cannot run here: sst:hunter2")
    assert driver.list_records(SkipRecord) == [SkipRecord("mariadb", "tls", "no TLS library")]
    assert driver.list_records(FailureRecord) == [
        FailureRecord(server="mariadb", variant=None, reason="cannot run here: (hidden)")
    ]


def test_invalid_message_raises_an_error_that_names_the_field(tmp_path):
    with pytest.raises(LabkitError, match=r"the proofs message from localhost is invalid: .*`status`"):
        CoordinatorDriver(tmp_path).send_message("proofs", version="1", proofs={"tls": {"level": "off"}})
