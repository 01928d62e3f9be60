"""The load generators in Lua, Python and PHP count the same events, checked against the server's own count."""

import time

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.load.generator import LoadGenerator
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session
from benchmarks.lab import open_lab

MATRIX = """
variants: {baseline: {}}
workloads:
  - {name: oltp_point_select, tables: 1, rows: 1000, threads: 3}
  - {name: statements, driver: [pymysql, php-mysqli], statement: select_10}
"""


def fetch_select_count(admin: Session):
    return int(admin.get_status("Com_select")["Com_select"])


@pytest.fixture(scope="module")
def lab(module_labkit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", module_labkit.environment["XDG_CACHE_HOME"])
        with open_lab(MATRIX) as running_lab:
            yield running_lab


@pytest.fixture
def server(lab):
    return Server.load_from_directory(lab.directory / "instance1")


@pytest.fixture(params=range(3), ids=["lua", "python", "php"])
def generator(lab, server, request):
    with LoadGenerator(
        server, lab.plan.jobs[lab.plan.cells[request.param].id], lab.setup_messages[-1]["programs"]
    ) as load_generator:
        load_generator.wait_until_connected()
        yield load_generator


def test_run_slice_excludes_the_ramp_up_from_the_events_the_duration_and_the_latencies(
    server: Server, generator: LoadGenerator
):
    with server.admin() as admin:
        initial_count, start_time = fetch_select_count(admin), time.monotonic()
        result = generator.run_slice(0.6, ramp_up_seconds=0.4)
        elapsed_seconds, select_count = time.monotonic() - start_time, fetch_select_count(admin) - initial_count
    assert result.events + result.ramp_events == select_count
    assert result.events == sum(result.latencies.values())
    assert min(result.events, result.ramp_events) >= generator.thread_count
    assert 0 < result.seconds < elapsed_seconds - 0.39


def test_run_slice_counts_one_event_per_thread_when_the_ramp_up_is_longer_than_the_slice(generator: LoadGenerator):
    result = generator.run_slice(0, ramp_up_seconds=0.001)
    assert result.events == generator.thread_count
    assert result.seconds > 0


def test_run_slice_ends_with_a_ramp_down_only_if_there_are_several_threads(generator: LoadGenerator):
    result = generator.run_slice(0, ramp_up_seconds=0.000001)  # shorter than any event
    assert result.ramp_events == (2 * generator.thread_count if generator.thread_count > 1 else 1)


def test_run_slice_counts_every_event_when_there_is_no_ramp_up(server: Server, generator: LoadGenerator):
    with server.admin() as admin:
        initial_count = fetch_select_count(admin)
        result = generator.run_slice(0.5)
        assert result.events == fetch_select_count(admin) - initial_count > 0
    assert result.ramp_events == 0
