"""The commands of docs/own-server.md, on the example's files, and a run of MariaDB against MySQL."""

import json
import shlex
import shutil

from tests.support import ROOT
from tests.support.manual import read_code_blocks, write_manual_workload

SERVERS_MATRIX = """
settings_file: prod.cnf
variants:
  mariadb: {}
  mysql: {server: "mysql:8.4", hardening: on}
workloads: {name: counters, rows: 50}
time_limit: 1s
"""


def test_the_guide_goes_from_three_files_to_a_report(labkit):
    shutil.copytree(ROOT / "examples/production", labkit.directory, dirs_exist_ok=True)
    blocks = read_code_blocks("own-server.md")
    assert ("yaml", (labkit.directory / "matrix.yml").read_text().partition("\n\n")[2]) in blocks
    lines = [line for language, text in blocks if language == "sh" for line in text.splitlines()]
    imported, planned, run = (
        labkit(*shlex.split(line)[1:], *["--time-limit=1s", "--out=run"] * ("matrix run" in line))
        for line in lines
        if line.startswith("labkit ")
    )
    assert ("text", imported.stdout) in blocks, imported.stdout + imported.stderr
    assert "Left out (replication)" in planned.stdout
    assert run.returncode == 0, run.stdout + run.stderr
    report = json.loads(labkit("report", "run", "--format=json").stdout)
    assert {result["variant"] for result in report["results"]} == {"locked-down"}
    assert "retries" not in [warning["id"] for warning in report["warnings"]]


def test_two_flavours_are_compared_with_one_option_file_on_an_outside_workload(labkit):
    (labkit.directory / "prod.cnf").write_text("[mysqld]\nquery_cache_size = 0\nsql_mode = NO_ZERO_DATE\nport = 3306")
    run = labkit.run_matrix(SERVERS_MATRIX, LABKIT_WORKLOADS=str(write_manual_workload(labkit.directory)))
    assert (run.status, run.get_measured_variants()) == (0, {"mysql"}), run.stdout + run.stderr
    assert [run.report["versions"][name][:3] for name in ("mariadb", "mysql:8.4")] in (["10.", "8.4"], ["11.", "8.4"])
    durability = {
        "server": "mysql:8.4",
        "variable": "sync_binlog",
        "affects": "durability",
        "baseline": "0",
        "value": "1",
    }
    assert durability in run.report["server_differences"]
    assert [warning["text"] for warning in run.report["warnings"] if warning["id"] == "options-ignored"] == [
        "mysql:8.4 ignored options of settings_file that it does not have: query_cache_size."
    ]
