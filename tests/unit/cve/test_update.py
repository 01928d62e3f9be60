import gzip
import hashlib
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from labkit.cve import update
from tests.support.cve_feeds import build_catalogue, build_json_feed, build_product, build_record

THIS_YEAR = datetime.now(UTC).year


class Mirror(HTTPServer):
    """NVD's feed directory, on loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {"/cwe.xml": build_catalogue()}
        self.faults = {}
        self.requests = []
        for label in (*range(2002, THIS_YEAR + 1), "modified"):
            self.publish(label, build_json_feed())
        self.publish(2020, build_json_feed(build_record(1, build_product())))

    def publish(self, label, content):
        checksum = hashlib.sha256(content).hexdigest().upper()
        self.files[f"/nvdcve-2.0-{label}.meta"] = f"size:{len(content)}\r\nsha256:{checksum}\r\n".encode()
        self.files[f"/nvdcve-2.0-{label}.json.gz"] = gzip.compress(content)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        faults = self.server.faults.get(self.path)
        fault = faults.pop() if faults else None
        body = self.server.files.get(self.path)
        if body is None or fault in ("busy", "absent"):
            self.send_error(503 if fault == "busy" else 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:10] if fault == "cut" else body[::-1] if fault == "damaged" else body)

    def log_message(self, *arguments):
        """Keeps the command's standard error its own."""


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    with Mirror() as server:
        # No test may reach the official sites, even by mistake.
        monkeypatch.setattr(update, "NVD_URL", server.url)
        monkeypatch.setattr(update, "CWE_URL", f"{server.url}/cwe.xml")
        monkeypatch.setattr(update, "RETRY_DELAYS_SECONDS", (0, 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_only_what_changed_is_downloaded_again(mirror, cve, search):
    cve("update", "--url", mirror.url, "--cwe-url", f"{mirror.url}/cwe.xml")
    assert search("mariadb")[1]["weaknesses"] == [{"id": "CWE-89", "name": "SQL Injection"}]
    mirror.publish("modified", build_json_feed(build_record(2, build_product())))
    mirror.requests.clear()
    cve("update", "--url", mirror.url + "/")
    assert [path for path in mirror.requests if not path.endswith(".meta")] == ["/nvdcve-2.0-modified.json.gz"]
    assert list(search("mariadb")) == [2, 1]


def test_the_new_years_feed_may_not_exist_yet(mirror, cve):
    del mirror.files[f"/nvdcve-2.0-{THIS_YEAR}.meta"]
    assert f"no feed for {THIS_YEAR}" in cve("update", "--url", mirror.url).stderr


def test_passing_faults_are_retried(mirror, cve, search):
    mirror.faults["/nvdcve-2.0-2020.json.gz"] = ["busy", "cut"]
    mirror.faults["/nvdcve-2.0-2021.json.gz"] = ["absent", "damaged"]
    cve("update", "--url", mirror.url)
    assert list(search("mariadb")) == [1]


FAULTS = {
    "does not match": lambda mirror: mirror.files.update(
        {"/nvdcve-2.0-2021.json.gz": gzip.compress(build_json_feed())}
    ),
    "damaged": lambda mirror: mirror.files.update({"/nvdcve-2.0-2021.json.gz": b"<html>"}),
    "no sha256": lambda mirror: mirror.files.update({"/nvdcve-2.0-2021.meta": b"<html>"}),
    "404": lambda mirror: mirror.files.pop("/nvdcve-2.0-2021.meta"),
    "503": lambda mirror: mirror.faults.update({"/nvdcve-2.0-2021.meta": ["busy"] * 3}),
    "truncated": lambda mirror: mirror.publish(2021, build_json_feed(build_record(3))[:-1]),
}


@pytest.mark.parametrize("complaint", FAULTS)
def test_a_failed_update_changes_nothing(mirror, cve, db, complaint):
    cve("update", "--url", mirror.url)
    before = db.read_bytes()
    mirror.publish(2020, build_json_feed(build_record(2, build_product())))
    mirror.publish(2021, build_json_feed(build_record(3, build_product())))
    FAULTS[complaint](mirror)
    assert complaint in cve("update", "--url", mirror.url, status=1).stderr
    assert db.read_bytes() == before


@pytest.mark.parametrize("url", ["file:///nonexistent", "feeds", "http://user:secret@127.0.0.1:{port}", "http://["])
def test_a_bad_address_is_refused(mirror, cve, url):
    message = cve("update", "--url", url.format(port=mirror.server_port), status=2).stderr
    assert "http or https" in message
    assert "secret" not in message
    assert mirror.requests == []


def test_verified_feeds_outlast_a_failed_update_and_are_removed_after_a_good_one(mirror, cve, db, search):
    mirror.faults["/nvdcve-2.0-2021.json.gz"] = ["busy"] * 3
    cve("update", "--url", mirror.url, status=1)
    mirror.requests.clear()
    cve("update", "--url", mirror.url)
    assert next(path for path in mirror.requests if path.endswith(".gz")) == "/nvdcve-2.0-2021.json.gz"
    assert list(search("mariadb")) == [1]
    assert not list(db.parent.glob("*.downloads"))
