"""A CVE store that a released labkit wrote."""

import json
import shutil

import pytest

from tests.support import format_fixture_id, list_stored_fixtures
from tests.support.cve_feeds import build_json_feed, build_product, build_record


@pytest.fixture(params=list_stored_fixtures("cve-store"), ids=format_fixture_id)
def expected_outputs(request, db):
    """Make the stored file the default store, and return the release's JSON output by command."""
    db.parent.mkdir()
    shutil.copy(request.param / "cve.sqlite", db)
    return json.loads((request.param / "outputs.json").read_bytes())


def test_search_and_show_give_the_output_of_the_release(cve, expected_outputs):
    outputs = {command: json.loads(cve(*command.split(), "--format", "json").stdout) for command in expected_outputs}
    assert outputs == expected_outputs


def test_import_adds_to_the_store_and_cannot_bring_back_its_rejected_record(load, search, expected_outputs):
    load(
        build_json_feed(
            build_record(8, build_product()), build_record(5, build_product(), modified="2021-01-01T00:00:00.000")
        )
    )
    assert set(search("mariadb:10.5.8")) == {1, 2, 6, 8}
