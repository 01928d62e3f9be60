"""The syscalls workload, with the real lmbench."""

import statistics

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.software import lmbench as builds
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from labkit.paths import get_cache_directory
from labkit.workloads.syscalls.target import lmbench
from tests.support.cli import Labkit

CALLS = ["null", "read", "write", "stat", "open/close", "pipe", "socket", "fork", "exec"]


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    return Labkit(tmp_path_factory.mktemp("syscalls"))


@pytest.fixture(scope="module")
def run(user):
    # A build that does not exist: to look for the server at all would fail the run.
    return user.run_matrix("""
        servers: {name: mariadb, basedir: .}
        variants: {baseline: {}, again: {}, tls: {tls: required}}
        workloads: syscalls
        time_limit: 1s""")


def get_results(run, metric):
    return {result["params"]["call"]: result for result in run.report["results"] if result["metric"] == metric}


def test_every_call_has_an_interval_with_no_server(user, run):
    assert run.status == 0, run.stdout + run.stderr
    rates, times = get_results(run, "throughput"), get_results(run, "latency_mean")
    assert list(rates) == list(times) == [*CALLS, "geometric mean"]
    for call, rate in rates.items():
        assert (rate["server"], rate["unit"], rate["blocks"]) == ("linux", "calls/s", 3)
        assert rate["low_pct"] < rate["change_pct"] < rate["high_pct"]
        assert rate["value"] * times[call]["value"] == pytest.approx(1e6, rel=1e-5)
    assert times["exec"]["baseline"] > 20 * times["null"]["baseline"]
    assert run.report["versions"]["lmbench"].startswith("lmbench")
    assert not user.list_orphans()


def test_the_mean_is_that_of_the_figures_shown(run):
    rates = get_results(run, "throughput")
    for side in ("baseline", "value"):
        mean = statistics.geometric_mean(rates[call][side] for call in CALLS)
        assert rates["geometric mean"][side] == pytest.approx(mean, rel=1e-5)


def test_a_control_of_the_server_is_skipped(run):
    (skipped,) = run.report["skipped"]
    assert (skipped["variant"], skipped["reason"]) == ("tls", "no workload uses a server, so there is none to give tls")


@pytest.mark.parametrize("format_name", ["table", "markdown", "csv", "html", "junit"])
def test_every_report_has_the_mean(user, run, format_name):
    assert "geometric mean" in user("report", run.directory, "--format", format_name).stdout


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return (tmp_path / builds.obtain_lmbench(SoftwareCache(get_cache_directory()))[0]).parent


def test_a_call_that_fails_gets_no_time(programs):
    with pytest.raises(TargetError, match="absent: No such file"):
        lmbench.measure_call_latency([*lmbench.build_command(programs, "stat")[:-1], "absent"])


def test_exec_gets_no_time_unless_its_program_runs(programs, tmp_path):
    command = lmbench.build_command(programs, "exec")
    assert lmbench.measure_call_latency(command) > 0
    next(tmp_path.rglob("hello")).chmod(0o644)
    with pytest.raises(TargetError, match="hello"):
        lmbench.measure_call_latency(command)
