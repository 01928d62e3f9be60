"""Plans and reports of a matrix whose variants name their own servers."""

import json

import pytest

from labkit.reports.registry import render_report
from labkit.reports.report import Report
from labkit.results.records import ConfigurationRecord
from tests.support.synthetic import list_samples, write_synthetic_run

MATRIX = """
variants:
  old: {}
  new: {server: "mysql:8.4"}
  encrypted: {server: "mysql:8.4", encryption: full, settings: {innodb_flush_log_at_trx_commit: 2}}
  audited: {server: "mysql:8.4", audit: queries}
"""
LABEL = "mariadb vs mysql:8.4"


def test_plan_gives_each_variant_its_server_and_skips_what_that_one_lacks(labkit):
    labkit.write_matrix(MATRIX)
    output = labkit("matrix", "plan").stdout
    assert [line.split()[1:3] for line in output.splitlines()[2:6]] == [
        *(["mariadb", "old"], ["mariadb", "(twin)"], ["mysql:8.4", "new"], ["mysql:8.4", "encrypted"])
    ]
    assert f"Skipped: {LABEL}, audited: MySQL Community has no audit plugin" in output


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (MATRIX + "servers: [mariadb, mysql]", "servers: a variant names its own server"),
        (MATRIX + "  other: {server: {name: 'mysql:8.4', basedir: .}}", "other.server: two servers are named"),
        (MATRIX + "  other: {server: postgres}", 'matrix.yml:7:11: variants.other.server: unknown server "postgres"'),
    ],
)
def test_plan_rejects_ambiguous_servers(labkit, matrix, message):
    labkit.write_matrix(matrix)
    result = labkit("matrix", "plan")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_report_lists_the_defaults_that_differ_and_not_the_settings(tmp_path):
    run = write_synthetic_run(tmp_path, MATRIX, {"new": 10})
    common = {"innodb_flush_log_at_trx_commit": "1", "innodb_log_file_size": "48"}
    mysql = {**common, "sync_binlog": "1", "innodb_redo_log_capacity": "100", "transaction_isolation": "RR"}
    for variant, variables in {
        "old": {**common, "sync_binlog": "0", "tx_isolation": "RR", "query_cache_type": "OFF"},
        "new": mysql,
        "encrypted": {**mysql, "innodb_flush_log_at_trx_commit": "2"},
    }.items():
        run.append_record(ConfigurationRecord(LABEL, variant, variables, ["query_cache_size"] * (variant == "new")))
    report = Report.from_run_directory(run)
    differences = json.loads(render_report(report, "json"))["server_differences"]
    assert [(each["affects"], each["baseline"], each["value"]) for each in differences] == [
        *(("durability", "0", "1"), ("disk writes", "48", "100"))
    ]
    table = render_report(report, "table")
    assert "Durability changes from mariadb to mysql:8.4: sync_binlog 0 to 1." in table
    assert "A server ignored options of settings_file: query_cache_size." in table
    assert "<td>sync_binlog</td><td>durability</td><td>0 on mariadb</td>" in render_report(report, "html")


@pytest.mark.parametrize(("encrypted_rows", "measured"), [(300, {"new", "encrypted"}), (600, {"new"})])
def test_report_requires_equal_work_only_on_one_server(tmp_path, encrypted_rows, measured):
    def set_work(record):
        for variant, row_count in {"old": 100, "(twin)": 100, "new": 300, "encrypted": encrypted_rows}.items():
            for samples in list_samples(record, variant):
                samples["counters"]["row_operations"] = row_count * sum(samples["counts"])

    report = Report.from_run_directory(write_synthetic_run(tmp_path, MATRIX, edit=set_work))
    assert {result.variant for result in report.results} == measured
    assert "300.0 rows for each event, and the baseline 100.0" in report.run_summary.work_notes[0]
