"""Run directories that a released labkit wrote. tests/data/stored/README.md describes them."""

import csv
import fcntl
import io
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from labkit.results.run_directory import FORMAT_VERSION
from tests.support import DATA, format_fixture_id, list_stored_fixtures
from tests.support.outside_controls import copy_example_controls

FINISHED_RUNS = list_stored_fixtures("finished-run")
RUNS = [*FINISHED_RUNS, *list_stored_fixtures("unfinished-run"), *list_stored_fixtures("run-over-boots")]
# The wording of notes and warnings may change. Everything else in the JSON report is pinned.
PROSE_KEYS = {"notes", "warnings"}


@pytest.fixture(params=RUNS, ids=format_fixture_id)
def stored_run(request):
    return request.param


@pytest.fixture
def expected(stored_run):
    """The JSON report that the release printed."""
    return json.loads((stored_run / "report.json").read_bytes())


@pytest.fixture
def render_report(labkit, stored_run):
    def render_report(format_name):
        result = labkit("report", stored_run / "run", "--format", format_name)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return render_report


def select_expected_keys(actual, expected):
    """Return `actual` without the keys that `expected` lacks, at any depth: a later release may add fields."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: select_expected_keys(actual[key], expected[key]) for key in actual if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_expected_keys, actual, expected, strict=False))
    return actual


def list_throughput_results(report):
    results = [each for each in report["results"] if each["metric"] == "throughput" and "rate" not in each["params"]]
    assert results
    return results


def test_stored_runs_cover_every_format_version():
    versions = {json.loads((stored_run / "run/run.json").read_bytes())["format"] for stored_run in FINISHED_RUNS}
    assert versions == set(range(1, FORMAT_VERSION + 1))


def test_json_report_of_stored_run_has_the_released_figures_proofs_and_verdicts(render_report, expected):
    actual = json.loads(render_report("json"))
    pinned = {key: value for key, value in expected.items() if key not in PROSE_KEYS}
    assert select_expected_keys(actual, pinned) == pinned
    assert {each["id"] for each in actual["warnings"]} >= {each["id"] for each in expected["warnings"]}


def test_csv_report_of_stored_run_has_every_result(render_report, expected):
    rows = list(csv.DictReader(io.StringIO(render_report("csv"))))
    for field, parse in {"variant": str, "metric": str, "value": float, "low_pct": float, "high_pct": float}.items():
        assert [parse(row[field]) for row in rows] == [result[field] for result in expected["results"]]


@pytest.mark.parametrize("format_name", ["table", "markdown", "html"])
def test_text_report_of_stored_run_shows_each_change_and_interval(render_report, expected, format_name):
    text = " ".join(render_report(format_name).split())
    for result in list_throughput_results(expected):
        change, low, high = (re.escape(f"{result[key]:+,.1f}") for key in ("change_pct", "low_pct", "high_pct"))
        assert re.search(rf"{result['variant']}\b.{{0,2000}}?{change}%.{{0,200}}?{low} to {high}", text), result


def test_junit_report_of_stored_run_fails_exactly_the_failed_proofs(render_report, expected):
    cases = ElementTree.fromstring(render_report("junit")).iter("testcase")
    proof_cases = [case for case in cases if "proof" in case.get("name")]
    failed = {case.get("name").partition(":")[0] for case in proof_cases if case.find("failure") is not None}
    assert proof_cases
    assert failed == {proof["variant"] for proof in expected["proofs"] if proof["status"] == "fail"}


@pytest.mark.parametrize("run", [*FINISHED_RUNS, *list_stored_fixtures("unfinished-run")], ids=format_fixture_id)
def test_resume_of_stored_run_accepts_the_same_matrix_and_rejects_a_changed_one(labkit, run, monkeypatch):
    """tests/integration/test_stored_resume.py resumes on real servers."""
    monkeypatch.setattr("labkit.commands.matrix.run_plan", lambda *_: True)
    shutil.copytree(run, labkit.directory, dirs_exist_ok=True)
    labkit("matrix", "run", "--out", "run", "--resume")
    stored = (run / "run/records.jsonl").read_text()
    assert (labkit.directory / "run/records.jsonl").read_text() == stored + '{"kind":"resumed"}\n'
    assert (labkit.directory / "run/run.json").read_text() == (run / "run/run.json").read_text()
    labkit.write_matrix((run / "matrix.yml").read_text().replace("rows: 1000", "rows: 1001"))
    assert "matrix has changed" in labkit("matrix", "run", "--out", "run", "--resume").stderr


@pytest.mark.parametrize(
    "secret",
    ["settings: {wsrep_sst_auth: 'sst:hunter2'}", "workloads: {name: lua, script: my.lua, options: {token: hunter2}}"],
)
def test_run_with_plaintext_secret_is_redacted_in_reports_and_resumes(labkit, monkeypatch, secret):
    monkeypatch.setattr("labkit.commands.matrix.run_plan", lambda *_: True)
    (labkit.directory / "my.lua").write_text("function event() end")
    labkit.write_matrix(f"variants: {{baseline: {{}}}}\n{secret}")
    assert "(hidden)" in labkit("matrix", "plan").stdout
    with monkeypatch.context() as patch:  # as a labkit that does not know this option
        patch.setattr("labkit.results.run_directory.redact_options", dict)
        labkit("matrix", "run", "--out", "locked-run")
    shutil.copytree(labkit.directory / "locked-run", labkit.directory / "run")
    assert "hunter2" in (labkit.directory / "run/run.json").read_text()
    assert "hunter2" not in labkit("report", "run", "--format", "html").stdout
    labkit("matrix", "run", "--out", "run", "--resume")
    assert '"resumed"' in (labkit.directory / "run/records.jsonl").read_text()


@pytest.mark.parametrize(("level", "expected_error"), [("off", "still writing"), ("on", "matrix has changed")])
def test_resume_with_a_newly_installed_control_is_accepted_only_while_it_is_off(labkit, level, expected_error):
    run = DATA / "stored/79e8b17/finished-run"
    shutil.copytree(run, labkit.directory, dirs_exist_ok=True)
    labkit.write_matrix((run / "matrix.yml").read_text().replace("both: {", f"both: {{connection_limit: {level}, "))
    controls = str(copy_example_controls(labkit.directory))
    with (labkit.directory / "run/records.jsonl").open() as records:
        fcntl.flock(records, fcntl.LOCK_EX)  # stops the run after the matrix has been accepted
        process = labkit("matrix", "run", "--out", "run", "--resume", LABKIT_CONTROLS=controls)
    assert expected_error in process.stderr
