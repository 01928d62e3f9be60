"""Connecting, waiving, exit statuses, formats, the vulnerability store, and a fleet."""

import json
import sys
from xml.etree import ElementTree

import pytest
import yaml

from ansible_collections.labkit.lab.plugins.module_utils.option_files import render_option_file
from labkit.cve import import_files
from tests.support.audit_cli import HOSTILE_NAME, get_findings, run_audit, select_by_status
from tests.support.cve_feeds import build_json_feed, build_product, build_record
from tests.support.plain_servers import run_sql


@pytest.fixture
def mariadb(faulty_servers):
    return faulty_servers["mariadb"]


def test_waivers_and_thresholds_decide_the_exit_status(mariadb):
    login = ("--defaults-file", mariadb.admin_file)
    findings_by_id = get_findings(mariadb)
    failed = select_by_status(findings_by_id, "fail")
    critical = ",".join(name for name in failed if findings_by_id[name]["severity"] == "critical")
    run_audit(*login, "--waive", critical, status=1)
    run_audit(*login, "--waive", ",".join({f"{name.partition('.')[0]}.*" for name in failed}), status=0)
    run_audit(*login, "--waive", critical, "--fail-on", "critical", status=0)
    run_audit(*login, "--waive", ",".join(failed), "--strict", status=1)
    output = run_audit(*login, "--waive", ",".join(failed), "--format", "json", status=0).stdout
    assert {f["id"] for f in json.loads(output)["findings"] if f["waived"] and f["status"] == "fail"} == failed


def test_every_format_keeps_names_as_text_and_holds_no_secret(mariadb):
    formats = ("table", "markdown", "json", "junit")
    outputs = {
        name: run_audit("--defaults-file", mariadb.admin_file, "--format", name, status=1).stdout for name in formats
    }
    hashes = [
        stored for (stored,) in run_sql(mariadb, "SELECT authentication_string FROM mysql.user") if len(stored) > 9
    ]
    for output in outputs.values():
        assert "accounts.anonymous" in output
        assert not [
            s for s in ("\x1b", "Password123", mariadb.read_admin_options()["password"], *hashes) if s in output
        ]
    assert r"\<b\>\|{{ 7\*7 }}" in outputs["markdown"]
    failed = {case.get("name") for case in ElementTree.fromstring(outputs["junit"]).iterfind(".//failure/..")}
    assert failed == {f["id"] for f in json.loads(outputs["json"])["findings"] if f["status"] == "fail"}


def test_a_password_of_any_characters_from_a_file_or_a_prompt(hardened, tmp_path):
    password = "Aa1 #'\"\\s;=пароль "
    with hardened.admin() as admin:
        admin.run("CREATE USER odd@'127.0.0.1' IDENTIFIED BY %s", password)
    location = {
        "user": "odd",
        "host": hardened.host,
        "port": hardened.port,
        "ssl-ca": hardened.read_client_options()["ssl-ca"],
    }
    (tmp_path / "with.cnf").write_text(
        render_option_file(location | {"password": password}, "client"), encoding="utf-8"
    )
    (tmp_path / "without.cnf").write_text(render_option_file(location, "client"))
    try:
        assert "as odd@127.0.0.1" in run_audit("--defaults-file", tmp_path / "with.cnf").stdout
        assert (
            "as odd@127.0.0.1"
            in run_audit("--defaults-file", tmp_path / "without.cnf", "-p", input=f"{password}\n").stdout
        )
        assert (
            "Access denied"
            in run_audit("--defaults-file", tmp_path / "without.cnf", "-p", input="no\n", status=2).stderr
        )
    finally:
        run_sql(hardened, "DROP USER odd@'127.0.0.1'")


def test_a_server_that_the_named_authority_did_not_sign_gets_no_password(hardened, mariadb, tmp_path):
    options = hardened.read_client_options() | {"ssl-ca": mariadb.tls_dir / "cert.pem"}
    (tmp_path / "my.cnf").write_text(render_option_file(options, "client"))
    assert "CERTIFICATE_VERIFY_FAILED" in run_audit("--defaults-file", tmp_path / "my.cnf", status=2).stderr


def test_known_vulnerabilities_come_with_the_stores_date(mariadb, hardened_servers, tmp_path):
    records = (
        build_record(1, build_product(EndExcluding="10.5.9")),
        build_record(2, build_product(StartIncluding="10.6")),
        build_record(3),
    )
    (tmp_path / "feed.json").write_bytes(build_json_feed(*records))
    import_files(tmp_path / "cve.sqlite", [tmp_path / "feed.json"], print)
    old, debian_findings, unlisted = (
        get_findings(server, "--cve-db", tmp_path / "cve.sqlite")["version.vulnerabilities"]
        for server in (mariadb, hardened_servers["mariadb"], hardened_servers["mysql"])
    )
    assert (old["status"], debian_findings["status"], unlisted["status"]) == ("fail", "unknown", "unknown")
    assert "CVE-2020-0001 (7.5)" in old["evidence"]
    assert debian_findings["subjects"] == ["CVE-2020-0002 (7.5): may be affected"]
    assert "2024-01-01, and 1 of its 3 records are not assessed" in unlisted["evidence"]

    (tmp_path / "feed.json").write_bytes(
        build_json_feed(build_record(4, build_product("oracle:mysql", EndExcluding="5.7")))
    )
    import_files(tmp_path / "cve.sqlite", [tmp_path / "feed.json"], print)
    newer = get_findings(hardened_servers["mysql"], "--cve-db", tmp_path / "cve.sqlite")["version.vulnerabilities"]
    assert newer["status"] == "pass"


@pytest.fixture(params=["controller", "3.9"])
def python(request, python_39):
    return sys.executable if request.param == "controller" else str(python_39)


def test_a_fleet_gives_each_servers_findings_and_names_the_host_that_gave_none(faulty_servers, labkit, python):
    hosts = {name: {"labkit_audit_defaults_file": str(server.admin_file)} for name, server in faulty_servers.items()}
    hosts["broken"] = {"labkit_audit_defaults_file": str(labkit.directory / "missing.cnf")}
    local = {"ansible_connection": "local", "ansible_python_interpreter": python, "ansible_become": False}
    (labkit.directory / "fleet.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": local}}))
    process = labkit("audit", "-i", "fleet.yml", "--format", "json", "--administrator", "{{ undefined }}@x")
    assert process.returncode == 1, process.stderr
    report = json.loads(process.stdout)
    assert [(e["host"], "missing.cnf does not exist" in e["reason"]) for e in report["errors"]] == [("broken", True)]
    for name, server in faulty_servers.items():
        findings_by_id = {finding["id"]: finding for finding in report["findings"] if finding["host"] == name}
        assert select_by_status(findings_by_id, "fail") == select_by_status(get_findings(server), "fail")
        assert f"{HOSTILE_NAME}@10.0.0.9" in findings_by_id["accounts.passwordless"]["subjects"]
    assert labkit("audit", "-i", "fleet.yml", "--limit", "nothing").returncode == 2
