import codecs
import gzip
import io
import json
import os
import sqlite3
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import closing

import pytest

from labkit.cve import Store, database, files, json_stream
from tests.support.cve_feeds import (
    build_catalogue,
    build_json_feed,
    build_metric,
    build_product,
    build_record,
    build_xml_entry,
    build_xml_feed,
)

JSON = build_json_feed(build_record(1, build_product()))
XML = build_xml_feed(build_xml_entry(1, "cpe:/a:mariadb:mariadb:10.5.8"))
LATER = "2025-06-01T00:00:00.000"


def build_zip(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, content in enumerate(contents):
            archive.writestr(f"member-{index}", content)
    return buffer.getvalue()


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(json_stream, "CHUNK_BYTES", 300)


@pytest.mark.parametrize("content", [JSON, XML], ids=["json", "xml"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, build_zip, codecs.BOM_UTF8.__add__])
def test_content_decides_how_a_file_is_read(load, search, content, pack):
    load(pack(content))
    assert list(search("mariadb:10.5.8")) == [1]


def test_an_xml_entry_is_read_whole(load, cve):
    load(XML, build_catalogue())
    shown = json.loads(cve("show", "CVE-2020-0001", "--format", "json").stdout)
    assert (shown["score"], shown["severity"], shown["vector"]) == (9.3, "high", "AV:N/AC:M")
    assert shown["published"] == "2012-01-01T03:00:00+00:00"
    assert shown["weaknesses"] == [{"id": "CWE-264", "name": "Permissions"}]
    assert shown["references"] == ["https://example.org/old"]


def test_the_score_is_the_primary_one_of_the_newest_cvss(load, search):
    metrics = {
        "cvssMetricV2": [build_metric(5)],
        "cvssMetricV31": [build_metric(4, "Secondary"), build_metric(9.8)],
        "ssvcV203": [{}],
    }
    load(build_json_feed(build_record(1, build_product(), metrics=metrics)))
    assert [search("mariadb")[1][key] for key in ("score", "severity", "cvss")] == [9.8, "critical", "3.1"]


@pytest.mark.parametrize("layout", [{}, {"indent": 4}, {"separators": (",", ":")}, {"sort_keys": True, "indent": "\t"}])
def test_text_that_looks_like_a_boundary_is_not_one(load, search, small_chunks, layout):
    summary = 'é }, {"cve": {"id": ]} \\'
    nested = [{"cve": {"id": "nested"}}] * 30
    load(
        build_json_feed(
            *(build_record(n, build_product(), summary=summary, extension=nested) for n in range(40)), **layout
        )
    )
    assert {n: result["summary"] for n, result in search("mariadb").items()} == dict.fromkeys(range(40), summary)


def test_errors_give_positions_in_the_whole_file(load, small_chunks):
    records = [build_record(n) for n in range(20)]
    assert (
        "vulnerabilities[20].cve.metrics"
        in load(build_json_feed(*records, build_record(99, score=11)), status=2).stderr
    )
    broken = build_json_feed(*records).replace(b'"CVE-2020-0015"', b"!")
    assert f"byte {broken.index(b'!')}" in load(broken, status=2).stderr


def test_a_broken_file_is_not_buffered_to_its_end(load, small_chunks, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_CHUNK_BYTES", 3000)
    broken = build_json_feed(*map(build_record, range(50))).replace(b'"CVE-2020-0005"', b"!")
    assert f"byte {broken.index(b'!')}" in load(broken, status=2).stderr
    assert "no record ends" in load(b'{"other": "' + b"x" * 9000 + b'"}', status=2).stderr


@pytest.mark.parametrize(
    ("feed", "entry"), [(build_json_feed, build_record), (build_xml_feed, build_xml_entry)], ids=["json", "xml"]
)
def test_reading_streams(tmp_path, monkeypatch, feed, entry):
    monkeypatch.setattr(json_stream, "CHUNK_BYTES", 1 << 16)
    path = tmp_path / "feed"
    path.write_bytes(feed(*(entry(n, extra="x" * 8000) for n in range(1500))))
    tracemalloc.start()
    try:
        count = sum(len(batch) for batch in files.read_feed_file(path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 1500
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("one_file", [True, False])
def test_the_newer_record_wins_in_any_order(load, search, order, one_file):
    old = build_record(1, build_product(version="10.5.8"), cwe="CWE-79")
    new = build_record(1, build_product(version="10.6.1"), modified=LATER)
    records = [old, new][::order]
    load(*([build_json_feed(*records)] if one_file else map(build_json_feed, records)))
    assert [list(search(what)) for what in ("mariadb:10.5.8", "CWE-79", "mariadb:10.6.1", "CWE-89")] == [
        [],
        [],
        [1],
        [1],
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_json_wins_over_xml_of_the_same_moment(load, search, order):
    same_moment = build_json_feed(
        build_record(1, build_product(), summary="From JSON.", modified="2012-01-01T05:00:00.000")
    )
    load(*[same_moment, XML][::order])
    assert search("mariadb")[1]["summary"] == "From JSON."


@pytest.mark.parametrize(
    "rejection",
    [
        build_json_feed(build_record(1, build_product(), modified=LATER, vulnStatus="Rejected")),
        build_xml_feed(build_xml_entry(1, summary="** REJECT ** A duplicate.", modified=LATER)),
    ],
    ids=["json", "xml"],
)
def test_a_rejection_removes_a_record_for_good(load, search, cve, rejection):
    for content in (JSON, rejection, JSON):
        load(content)
    assert search("mariadb") == {}
    assert "rejected" in cve("show", "CVE-2020-0001", status=1).stderr
    with Store.open() as store:
        assert store.coverage().records == 0


def test_counts_follow_replacements(load):
    platform_only = build_record(3, build_product(vulnerable=False))
    assert "Not assessed: 3." in load(build_json_feed(build_record(1), build_record(2), platform_only)).stdout
    report = load(
        build_json_feed(
            build_record(1, build_product(), modified=LATER), build_record(2), build_record(4, build_product())
        )
    ).stdout
    assert "1 added, 1 replaced, 1 already current" in report
    assert "4 records, up to 2025-06-01. Not assessed: 2." in report


def test_an_older_catalogue_does_not_replace_a_newer_one(load, cve):
    load(
        build_catalogue("First", "4.9", "cwe-6"),
        build_catalogue("Newest", "4.14"),
        build_catalogue("Old", "3.0", "cwe-6"),
    )
    assert cve("show", "cwe-89").stdout.splitlines()[:2] == ["CWE-89 Newest", "Input becomes SQL."]


BAD_FILES = {
    "empty": (b"", "empty"),
    "text": (b"id,score\n", "expected an NVD"),
    "cut json": (JSON[:-2], "truncated"),
    "cut xml": (XML[:-3], "truncated"),
    "cut catalogue": (build_catalogue()[:-3], "truncated"),
    "cut gzip": (gzip.compress(JSON)[:-4], "truncated"),
    "cut zip": (build_zip(JSON)[:-30], "truncated"),
    "gzip checksum": (gzip.compress(JSON)[:-8] + bytes(8), "damaged"),
    "two members": (build_zip(JSON, JSON), "2 files"),
    "two documents": (JSON + JSON, "trailing"),
    "json 1.1": (b'{"CVE_Items": []}', "not an NVD JSON 2.0 feed"),
    "xml 1.2": (b'<nvd xmlns="http://nvd.nist.gov/feeds/cve/1.2"/>', "root element"),
    "latin-1": (JSON.replace(b"A flaw", b"\xe9"), "UTF-8"),
    "unknown encoding": (XML.replace(b"UTF-8", b"nonesuch"), "encoding"),
    "deep": (b'{"x":' + b"[" * 2_000_000, "nested"),
    "id": (build_json_feed(build_record(1, id="CVE-\x1b[2J")), r"'CVE-\x1b[2J' is not a CVE id"),
    "time": (build_json_feed(build_record(7, modified="soon")), "CVE-2020-0007"),
    "cpe": (build_json_feed(build_record(7, {"vulnerable": True, "criteria": "mysql"})), "not a CPE"),
    "xml score": (XML.replace(b"9.3", b"nan"), "score"),
    "entity": (
        build_xml_feed(build_xml_entry(1, summary="&a;"), prolog='<!DOCTYPE nvd [<!ENTITY a "text">]>'),
        "entities",
    ),
    "external entity": (b'<!DOCTYPE c [<!ENTITY a SYSTEM "other.txt">]>' + build_catalogue("&a;"), "entities"),
    "late doctype": (build_xml_feed(prolog=" " * 70_000 + '<!DOCTYPE nvd [<!ENTITY a "text">]>'), "malformed"),
}


@pytest.mark.parametrize(("content", "complaint"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_changes_nothing(load, db, content, complaint):
    good = build_json_feed(build_record(1, modified=LATER), build_record(2, build_product()))
    load(good, content, status=2)
    assert not db.exists()
    load(JSON)
    before = db.read_bytes()
    message = load(good, content, status=2).stderr.splitlines()[-1]
    assert complaint in message.partition("file-4: ")[2]
    assert db.read_bytes() == before
    assert list(db.parent.iterdir()) == [db]


def test_a_killed_import_is_rolled_back_by_the_next_reader(load, search, db):
    load(JSON)
    dies_while_writing = """
import os
from labkit.cve import database
with database.open_transaction(database.get_default_path()) as connection:
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("DELETE FROM cve_product")
    connection.execute("UPDATE cve SET summary = zeroblob(1000000)")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", dies_while_writing], env=os.environ).returncode == 9
    assert db.with_name("cve.sqlite-journal").exists()
    assert search("mariadb")[1]["summary"] == "A flaw."


def test_a_second_import_is_told_to_wait(load, db, monkeypatch):
    load(JSON)
    monkeypatch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0)
    with database.open_transaction(db):
        assert "other import" in load(JSON, status=1).stderr


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("PRAGMA application_id = 0", "not a labkit CVE store"),
        ("PRAGMA user_version = 99", "format 99"),
        (None, "not a"),
    ],
)
def test_any_other_file_is_refused_and_left_alone(load, cve, db, statement, complaint):
    load(JSON)
    if statement:
        with closing(sqlite3.connect(db)) as connection:
            connection.execute(statement)
    else:
        db.write_bytes(JSON)
    before = db.read_bytes()
    assert complaint in load(JSON, status=2).stderr
    assert complaint in cve("search", "mysql", status=2).stderr
    assert db.read_bytes() == before


def test_a_store_that_cannot_be_reached_is_not_taken_for_none(cve, db):
    db.parent.symlink_to(db.parent)
    assert "cannot use the store" in cve("search", "mariadb:10.5.8", status=1).stderr
