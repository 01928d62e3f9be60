import csv
import io
import subprocess
import sys

import pytest

from tests.support.cve_feeds import build_catalogue, build_json_feed, build_product, build_record

HOSTILE = "=SUM(A1) \x1b[2J\x9b\u202e | <b>x</b>\n[link](https://example.org) `code`"


@pytest.mark.parametrize("output_format", ["table", "markdown", "csv", "json"])
def test_every_format_has_the_score_summary_and_named_weakness(load, cve, output_format):
    load(build_json_feed(build_record(1, build_product())), build_catalogue())
    output = cve("search", "mariadb:10.5.8-MariaDB-0+deb11u1", "--format", output_format).stdout
    assert all(part in output for part in ("CVE-2020-0001", "7.5", "A flaw.", "SQL Injection", "may be affected"))


def test_a_feeds_text_stays_text(load, cve, search):
    load(build_json_feed(build_record(1, build_product(), summary=HOSTILE, references=[{"url": HOSTILE}])))
    outputs = {name: cve("search", "mariadb", "--format", name).stdout for name in ("table", "markdown", "csv", "json")}
    outputs["show"] = cve("show", "CVE-2020-0001").stdout
    assert all(output.replace("\n", "").isprintable() for output in outputs.values())
    [row] = csv.DictReader(io.StringIO(outputs["csv"]))
    assert row["summary"].startswith("'=SUM(A1)")
    assert outputs["markdown"].splitlines()[2].endswith(r"\| \<b\>x\</b\> \[link\](https://example.org) \`code\` |")
    assert search("mariadb")[1]["summary"] == HOSTILE


def test_show(load, cve):
    ranged = build_product(StartIncluding="10.5.0", EndExcluding="10.5.9")
    load(build_json_feed(build_record(1, ranged), build_record(2, cwe="NVD-CWE-noinfo", score=None)))
    assert ">= 10.5.0, < 10.5.9" in cve("show", "cve-2020-0001").stdout
    bare = cve("show", "CVE-2020-0002").stdout
    assert "not assessed" in bare
    assert "CWE" not in bare
    assert "Import the CWE catalogue" in cve("show", "CWE-89").stdout
    assert "1 record" in cve("show", "CWE-89").stdout


@pytest.mark.parametrize(("identifier", "status"), [("CVE-2020-9999", 1), ("CWE-1", 1), ("CVE-1", 2), ("mysql", 2)])
def test_show_tells_a_missing_entry_from_a_bad_id(load, cve, identifier, status):
    load(build_json_feed())
    assert identifier.upper() in cve("show", identifier, status=status).stderr


def test_help_loads_nothing_heavy():
    program = "import sys, labkit.commands.cve; print({'labkit.cve', 'msgspec', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
