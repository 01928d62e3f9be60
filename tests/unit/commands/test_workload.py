"""`labkit workload import`, and workloads from LABKIT_WORKLOADS."""

import zipfile

import pytest

from labkit.workloads import archive, registry
from tests.support.manual import write_manual_workload
from tests.support.synthetic_logs import format_log

OUTSIDE_MATRIX = "variants: {baseline: {}}\nworkloads: {name: counters, rows: 50}"


def test_import_writes_a_private_file_that_a_matrix_accepts(labkit):
    (labkit.directory / "slow.log").write_text(format_log(["SELECT 1", "SELECT 2", "DO 3", "FLUSH LOGS"], "mysql-slow"))
    result = labkit("workload", "import", "slow.log", "--out", "mine.sql")
    assert result.stdout.startswith("The file covers 75.0% of the 4 logged statements, with 2 distinct statements")
    assert "1   25.0%  administration" in result.stdout
    assert (labkit.directory / "mine.sql").stat().st_mode & 0o777 == 0o600
    labkit.write_matrix("variants: {baseline: {}}\nworkloads: {name: sql, queries: mine.sql}")
    assert labkit("matrix", "plan").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slow.log"], "queries.sql already exists"),
        (["slow.log", "--out", "slow.log", "--force"], "is an input"),
        (["slow.log", "./slow.log", "--force"], "is given twice"),
        (["slow.log", "--out", "missing/queries.sql"], "is not a directory"),
        (["slow.log", "--force", "--read-only"], "has no statement to replay"),
        (["slow.log", "--force", "--server", "mysql"], "need --load"),
        (["slow.log", "--force", "--load", "slow.log", "--server", "oracle"], 'unknown server "oracle"'),
        (["queries.sql", "--out", "other.sql"], "queries.sql:1: this is no entry"),
    ],
)
def test_import_rejects_bad_input_and_changes_no_file(labkit, arguments, message):
    files = {"slow.log": format_log(["DELETE FROM t"], "mysql-slow"), "queries.sql": "SELECT 'mine';"}
    for name, text in files.items():
        (labkit.directory / name).write_text(text)
    result = labkit("workload", "import", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert {path.name: path.read_text() for path in labkit.directory.glob("*.*")} == files


def test_plan_and_schema_know_an_outside_workload(labkit):
    directory = write_manual_workload(labkit.directory)
    labkit.write_matrix(OUTSIDE_MATRIX)
    assert "counters, 2 threads" in labkit("matrix", "plan", LABKIT_WORKLOADS=str(directory)).stdout
    assert '"counters"' in labkit("schema", LABKIT_WORKLOADS=str(directory)).stdout
    assert 'unknown workload "counters"' in labkit("matrix", "plan").stderr


def test_write_archive_has_the_program_of_an_outside_workload_but_not_its_model(tmp_path, monkeypatch):
    monkeypatch.setenv("LABKIT_WORKLOADS", str(write_manual_workload(tmp_path)))
    monkeypatch.setattr(registry, "find_workload_packages", registry.find_workload_packages.__wrapped__)
    archive.write_archive(tmp_path / "programs.zip")
    with zipfile.ZipFile(tmp_path / "programs.zip") as programs:
        assert b"def run_workload" in programs.read("labkit/workloads/counters/target/main.py")
        assert programs.read("labkit/workloads/counters/__init__.py") == b""


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("__init__.py", "from typing", "import missing\nfrom typing", "__init__.py:3: ModuleNotFoundError"),
        ("__init__.py", "WORKLOAD = Counters", "", "must set WORKLOAD"),
        ("__init__.py", '("counters",)', '"counters"', "names must be a tuple"),
        ("__init__.py", '("counters",)', '("sql",)', "already a workload called sql"),
        ("target/main.py", "import queue", "import queue(", "main.py:5: "),
    ],
)
def test_plan_names_the_file_and_cause_of_a_faulty_outside_workload(labkit, path, old, new, message):
    directory = write_manual_workload(labkit.directory)
    file = directory / "counters" / path
    file.write_text(file.read_text().replace(old, new))
    result = labkit("matrix", "plan", LABKIT_WORKLOADS=str(directory))
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
