"""The typed header and records: they must encode to exactly what a released labkit wrote."""

import json
import math
import shutil

import pytest

from labkit.errors import BadInputError
from labkit.results.records import combine_proof_statuses, decode_record, encode_record
from labkit.results.run_directory import RunDirectory
from tests.support import format_fixture_id, list_stored_fixtures

RUNS = [run for name in ("finished-run", "unfinished-run", "run-over-boots") for run in list_stored_fixtures(name)]
# The kinds and optional keys that no stored run has.
OTHER_RECORDS = [
    {"kind": "inputs", "sha256": {"/data/my.lua": "00ff"}},
    {"kind": "resumed"},
    {"kind": "failure", "server": "mariadb", "variant": None, "reason": "undecodable \udcff, and é"},
    {"kind": "failure", "server": "mariadb", "variant": "tls", "cell": "cell1", "reason": "it failed"},
    {
        "kind": "block",
        "server": "mariadb",
        "layout": {"server": [0], "client": ["db2:0"]},
        "load_host": {"name": "db2", "host": {"cpus": 1}, "tools": {"sysbench": "1.0.20"}},
        "restart_seconds": 1e-07,
        "load_seconds": math.inf,
        "cells": [],
        "seconds": 1,
        "machine": "db1",
        "boot_ids": {},
        "other_runs": 0,
    },
]


@pytest.fixture
def run(tmp_path) -> RunDirectory:
    return RunDirectory(shutil.copytree(RUNS[0] / "run", tmp_path / "run"))


@pytest.mark.parametrize("fixture", RUNS, ids=format_fixture_id)
def test_stored_run_is_rewritten_byte_for_byte(fixture, tmp_path):
    source, target = RunDirectory(fixture / "run"), RunDirectory(tmp_path)
    target.create(source.read_header())
    for record in source.read_records():
        target.append_record(record)
    for name in ("run.json", "records.jsonl"):
        assert (target.path / name).read_bytes() == (source.path / name).read_bytes()


@pytest.mark.parametrize("record", OTHER_RECORDS, ids=lambda record: record["kind"])
def test_encode_record_inverts_decode_record(record):
    line = json.dumps(record, separators=(",", ":"))
    assert encode_record(decode_record(line.encode())) == line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b'{"kind":"blo', "is damaged"),
        (b"\xff\x00", "is damaged"),
        (b"[]", "is not one that labkit wrote"),
        (b'{"kind":"unheard-of"}', "is not one that labkit wrote .*unheard-of"),
        (b'{"kind":"skip","server":"mariadb"}', "is not one that labkit wrote .*`variant`"),
        (b'{"kind":"emulated","server":"mariadb","machine":1}', r"is not one that labkit wrote .*\$\.machine"),
    ],
)
def test_read_records_names_the_line_and_cause_of_an_invalid_record(run, line, expected):
    (run.path / "records.jsonl").write_bytes(b'{"kind":"resumed"}\n' + line + b"\n")
    with pytest.raises(BadInputError, match=f"records.jsonl:2: this record {expected}"):
        list(run.read_records())


def test_read_records_ignores_a_truncated_last_line(run):
    (run.path / "records.jsonl").write_bytes(b'{"kind":"resumed"}\n{"kind":"fini')
    assert len(list(run.read_records())) == 1


@pytest.mark.parametrize("change", [{"cells": [{}]}, {"variants": None}, {"seed": "1"}, {"unheard-of": 1}])
def test_read_header_rejects_an_invalid_header(run: RunDirectory, change):
    header_file = run.path / "run.json"
    header_file.write_text(json.dumps(json.loads(header_file.read_text()) | change))
    with pytest.raises(BadInputError, match=r"run\.json is damaged"):
        run.read_header()


def test_read_header_accepts_a_command_line_that_is_not_utf8(run: RunDirectory):
    header_file = run.path / "run.json"
    header_file.write_text(json.dumps(json.loads(header_file.read_text()) | {"command": "labkit \udcff"}))
    assert run.read_header().command == "labkit \udcff"


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [([], "pass"), (["pass"], "pass"), (["pass", "unknown"], "unknown"), (["unknown", "fail", "pass"], "fail")],
)
def test_combine_proof_statuses_returns_the_worst(statuses, expected):
    assert combine_proof_statuses(statuses) == expected
