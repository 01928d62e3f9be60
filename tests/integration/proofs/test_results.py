"""What a run records and reports."""

import json
import math
import re
import statistics
import subprocess
from pathlib import Path

import pytest
from scipy.stats import t as student_t

from tests.support.plain_servers import obtain_build


def read_block_samples(outcome, cell_id="cell1"):
    """Return the samples by variant of each block of `cell_id`, read without labkit's code."""
    records = map(json.loads, (outcome.directory / "records.jsonl").read_text().splitlines())
    cells = (cell for record in records if record["kind"] == "block" for cell in record["cells"])
    return [cell["visits"] for cell in cells if cell["cell"] == cell_id]


def compute_throughput(blocks, *variants):
    samples = [block[variant] for block in blocks for variant in variants]
    return sum(sum(each["counts"]) for each in samples) / sum(sum(each["seconds"]) for each in samples)


def compute_cpu_microseconds(blocks, *variants):
    samples = [block[variant] for block in blocks for variant in variants]
    return 1e6 * sum(each["counters"]["server_cpu"] for each in samples) / sum(sum(each["counts"]) for each in samples)


def test_the_server_has_the_requested_flavour_and_the_reported_version(server, outcome):
    flavour, _, series = server.partition(":")
    executable = obtain_build(flavour, series).executable
    recorded_command = read_block_samples(outcome)[0]["baseline"]["commands"]["server"]
    assert Path(recorded_command[0]).name == executable.name
    banner = subprocess.check_output([executable, "--no-defaults", "--version"], text=True)
    version = re.search(r"Ver (\d+\.\d+\.\d+)", banner)[1]
    assert {result["server"] for result in outcome.report["results"]} == {server}
    assert outcome.report["versions"][server] == version
    assert ("MariaDB" in banner) == (flavour == "mariadb")
    if series:
        assert version.startswith(f"{series}.")


@pytest.mark.parametrize(
    ("metric", "compute_metric"), [("throughput", compute_throughput), ("server_cpu", compute_cpu_microseconds)]
)
def test_change_and_its_interval_follow_from_the_records_by_the_documented_method(outcome, metric, compute_metric):
    def compute_log_ratio(blocks):
        return math.log(compute_metric(blocks, "locked") / compute_metric(blocks, "baseline", "(twin)"))

    blocks = read_block_samples(outcome)
    block_count = len(blocks)
    jackknife = [compute_log_ratio(blocks[:index] + blocks[index + 1 :]) for index in range(block_count)]
    standard_error = math.sqrt((block_count - 1) * statistics.pvariance(jackknife))
    expected = {
        "blocks": block_count,
        "baseline": compute_metric(blocks, "baseline", "(twin)"),
        "value": compute_metric(blocks, "locked"),
        "change_pct": 100 * math.expm1(compute_log_ratio(blocks)),
    }
    (result,) = (
        each
        for each in outcome.report["results"]
        if (each["variant"], each["workload"], each["metric"]) == ("locked", "oltp_read_write", metric)
    )
    assert {field: result[field] for field in expected} == pytest.approx(expected, rel=1e-5, abs=1e-3)
    margin = math.log1p(result["high_pct"] / 100) - compute_log_ratio(blocks)
    if metric == "throughput":  # pooling adds degrees of freedom, and never lowers the standard error
        assert margin > 1.96 * standard_error
    else:
        quantile = student_t.ppf(0.975, block_count - 1)
        assert margin == pytest.approx(quantile * standard_error * (1 + 1.5 / block_count), abs=1e-4)


def test_results_are_consistent_and_the_twin_ran(outcome):
    for result in outcome.report["results"]:
        ratio = result["value"] / result["baseline"]
        assert result["change_pct"] == pytest.approx(100 * (ratio - 1), abs=0.01, rel=1e-5)
    assert {"throughput", "latency_p95", "server_cpu", "bytes_sent"} <= {r["metric"] for r in outcome.report["results"]}
    assert any(result["metric"] == "throughput" for result in outcome.report["twin"]["results"])


def test_the_run_holds_real_command_lines_and_no_secret(outcome):
    stored = "".join(path.read_text() for path in outcome.directory.iterdir())
    assert "--rand-type=uniform" in stored
    assert "--defaults-file=" in stored
    assert not re.search(r"Lk7-|hunter2|PRIVATE KEY", stored + outcome.stdout + outcome.stderr)
