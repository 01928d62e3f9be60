"""Users' input to workloads: matrix entries, files of queries, and dumps."""

import gzip
import json
import subprocess
import sys

import pytest

from labkit.errors import BadInputError
from labkit.matrix.loader import read_matrix
from labkit.planning.plan import build_plan
from labkit.workloads.archive import write_archive
from labkit.workloads.registry import get_known_workloads
from labkit.workloads.sql.queries import parse_queries
from labkit.workloads.sql.target.errors import SqlInputError


def build_plan_from_yaml(directory, text):
    (directory / "matrix.yml").write_text("variants: {baseline: {}, tls: {tls: required}}\n" + text)
    return build_plan(read_matrix(directory / "matrix.yml")[0], 16 << 30)


def parse_events(text):
    return [(event.weight, [step.parts for step in event.steps]) for event in parse_queries(text).events]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("workloads: {name: statements, driver: mysql}", 'unknown driver "mysql"'),
        ("workloads: {name: statements, threads: 2}", "one connection"),
        ("workloads: {name: statements, compress: on}", "PyMySQL cannot compress"),
        ("workloads: {name: connect, compress: [off, on]}", "cannot compress"),
        ("workloads: {name: sql, queries: absent.sql}", "does not exist"),
        ("workloads: {name: sql, queries: .}", "not a file"),
        ("workloads: {name: sql, queries: wide.sql}", "not UTF-8"),
        ("workloads: {name: sql, queries: good.sql, load: wide.sql}", "save it as UTF-8"),
        ("workloads: {name: sql, queries: good.sql, load: cut.sql.gz}", "cannot be read to its end"),
        ("workloads: {name: sql, queries: good.sql, load: mac.sql}", "end in CR alone"),
        ("workloads: {name: sql, queries: open.sql}", "open.sql:2: this ' is never closed"),
        ("workloads: {name: lua, script: my.lua, options: {mysql-host: db.example}}", "labkit sets this"),
        ("link: 100", "bits per second"),
        ("link: 100MB/s", "bits per second"),
    ],
)
def test_read_matrix_reports_cause_of_invalid_workload_or_link(tmp_path, text, message):
    files = {"good.sql": b"SELECT 1", "cut.sql.gz": gzip.compress(b"SELECT 1")[:-9]}
    files |= {"wide.sql": "SELECT 1".encode("utf-16"), "open.sql": b"SELECT 1;\nSELECT 'a;", "my.lua": b""}
    files["mac.sql"] = b"-- a comment\rDO 1;\r"
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInputError, match=message):
        build_plan_from_yaml(tmp_path, text)


@pytest.mark.parametrize("speed", ["100mbit", "100 Mbit/s", "100Mbps", "0.1gbit"])
def test_build_plan_adds_normalized_link_speed_to_every_cell(tmp_path, speed):
    assert [cell.params["link"] for cell in build_plan_from_yaml(tmp_path, f"link: {speed}").cells] == ["100mbit"]


def test_compress_list_gives_compared_cells_that_share_one_dataset(tmp_path):
    plan = build_plan_from_yaml(tmp_path, "workloads: {name: oltp_read_only, compress: [off, on]}")
    uncompressed, compressed = plan.cells
    assert uncompressed.is_compared_with(compressed)
    assert [job["compress"] for job in plan.jobs.values()] == [False, True]
    assert len(plan.datasets) == 1


def test_every_program_starts_from_archive_with_only_pymysql_installed(tmp_path):
    import pymysql

    write_archive(tmp_path / "programs.zip")
    (tmp_path / "pymysql").symlink_to(pymysql.__path__[0])
    for program_name in {workload_type.get_program_name() for workload_type in get_known_workloads().values()}:
        (tmp_path / "context.json").write_text(json.dumps({"program": program_name}))
        command = [sys.executable, "-S", "programs.zip", "run_workload"]
        result = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": "."}, capture_output=True, text=True)
        assert result.stderr.splitlines()[-1].startswith("KeyError")  # the imports succeeded, and it read its context


def test_parse_queries_returns_weights_transactions_and_parameters():
    text = """USE shop; SET @a = 1;
        -- param id: int(1, 9)
        SELECT ':id;', `a;:id`, @b:=:id /*+ hint */ FROM t; -- weight: 3
        /* weight = 0.5 */
        start transaction; SET @c = :id; ROLLBACK TO s; commit;
        # weight of the parcels
        # height: 180
        -- param from, to: the dates
        SELECT 1--1"""
    assert parse_events(text) == [
        (3, [["SELECT ':id;', `a;:id`, @b:=", "id", " /*+ hint */ FROM t"]]),
        (0.5, [["start transaction"], ["SET @c = ", "id", ""], ["ROLLBACK TO s"], ["commit"]]),
        (1, [["SELECT 1--1"]]),
    ]
    assert [step.parts for step in parse_queries(text).set_up] == [["USE shop"], ["SET @a = 1"]]
    assert [event.steps[0].line for event in parse_queries(text).events] == [3, 5, 9]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("SELECT 1;\nSELECT :id", 2, "not declared"),
        ("SELECT 1;\nBEGIN;\nSELECT 2;", 2, "no COMMIT"),
        ("BEGIN;\nBEGIN;\nCOMMIT;", 1, "no COMMIT"),
        ("SELECT 1;\nCOMMIT;", 2, "none was begun"),
        ("SELECT 1;\nSET @a = 1;", 2, "random order"),
        ("-- weight: 1,5\nSELECT 1;", 1, "not a weight"),
        ("-- weight: 0\nSELECT 1;", 1, "not a weight"),
        ("-- wieght: 5\nSELECT 1;", 1, 'write "-- weight: 5"'),
        ("SELECT 1; -- weigth 0.5", 1, "not a weight"),
        ("-- weights: 9\nSELECT 1;", 1, "not a weight"),
        ("-- weight 90%\nSELECT 1;", 1, "not a weight"),
        ("SELECT 1;\n-- weight: 2", 2, "just before"),
        ("-- param a: int(9, 1)\nSELECT 1", 1, "lower bound first"),
        ("-- param a: date()\nSELECT 1", 1, "not one of"),
        ("-- param a: choice(1 * 0)\nSELECT 1", 1, "not a weight"),
        ("-- param a: choice(1, int(1, 2)\nSELECT 1", 1, "not one of"),
        ("-- param a: list(0, 1)\nSELECT 1", 1, "not one of"),
        ("-- param a: " + "choice(" * 99 + "\nSELECT 1", 1, "nested"),
        ("-- param a: :b + 1\n-- param b: int(1, 2)\nSELECT 1", 1, "declared above"),
        ("-- param (a, b): choice((1, 2), (3))\nSELECT 1", 1, "a row has 1 values for 2 names"),
        ("-- param a, a: int(1, 2)\nSELECT 1", 1, "declared twice"),
        ("".join(f"-- new session\nSET @a = {n};\nDO 1;\n" for n in range(17)), 50, "over 16 different"),
        ("DELIMITER //\nSELECT 1//", 1, "DELIMITER"),
    ],
)
def test_parse_queries_reports_line_of_error(text, line, message):
    with pytest.raises(SqlInputError, match=message) as raised:
        parse_queries(text)
    assert raised.value.line == line
