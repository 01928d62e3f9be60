"""`--resume` of a run that a released labkit left unfinished."""

import json
import shutil

import pytest

from tests.support import format_fixture_id, list_stored_fixtures


@pytest.mark.parametrize("fixture", list_stored_fixtures("unfinished-run"), ids=format_fixture_id)
def test_resume_keeps_the_stored_blocks_and_measures_only_the_missing_one(labkit, fixture):
    shutil.copytree(fixture, labkit.directory, dirs_exist_ok=True)
    stored = (fixture / "run/records.jsonl").read_text()
    process = labkit("matrix", "run", "--out", "run", "--resume")
    assert process.returncode == 0, process.stdout + process.stderr
    records = (labkit.directory / "run/records.jsonl").read_text()
    assert records.startswith(stored)
    assert (stored.count('"kind":"block"'), records.count('"kind":"block"')) == (2, 3)
    report = json.loads(labkit("report", "run", "--format", "json").stdout)
    assert report["finished"]
    assert {(result["variant"], result["blocks"]) for result in report["results"]} == {("locked", 3)}
