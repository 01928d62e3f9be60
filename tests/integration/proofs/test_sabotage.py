"""A variant whose settings undo its control gets no number."""

import re

import pytest

from tests.support import QUICK


def test_only_proven_variants_are_measured(full_outcome):
    assert full_outcome.get_measured_variants() == {"tables", "locked", "offered"}, full_outcome.stdout
    assert full_outcome.status == 1
    assert re.search(r"redo +fail +no number", full_outcome.stdout)


def test_sabotage_fails_the_proof_and_names_the_file(full_outcome):
    encryption, tls = full_outcome.get_proof("redo", "encryption"), full_outcome.get_proof("redo", "tls")
    assert (encryption["status"], tls["status"]) == ("fail", "fail")
    leak, option = encryption["evidence"].split("; ")
    assert re.fullmatch(r"the marker is readable in data/\S*ib_(logfile|redo)\d+ \(redo log\)", leak)
    assert re.fullmatch(r"innodb_\w+ is OFF, not ON", option)
    assert tls["evidence"] == "a plaintext login was accepted; require_secure_transport is OFF, not ON"


@pytest.mark.parametrize(
    ("control", "finding"),
    [
        ("encryption", "(binary log)"),
        ("encryption", "innodb_encrypt_tables is ON, not FORCE"),
        ("encryption", "a table with ENCRYPTED = NO was accepted"),
        ("audit", "the marked query is in no log"),
        ("audit", "server_audit_events is CONNECT,QUERY_DML, not CONNECT,QUERY"),
        ("hardening", "allowed: a password with no digit, a value too long for its column"),
        ("tls", "a login with TLSv1.2 was accepted"),
    ],
)
def test_a_control_that_is_undone_in_part_or_only_for_the_workload_fails(get_outcome, control, finding):
    proof = get_outcome("mariadb").get_proof("partial", control)
    assert (proof["status"], finding in proof["evidence"]) == ("fail", True), proof["evidence"]


def test_other_leaks_are_caught(get_outcome):
    outcome = get_outcome("mariadb")
    assert {evidence["kind"] for evidence in outcome.get_proof("logs", "encryption")["details"]["found_in"]} == {
        "binary log",
        "temporary file",
    }
    assert re.search(r"unencrypted tables: lab_\w+/sbtest1", outcome.get_proof("plain", "encryption")["evidence"])


def test_a_setting_that_undoes_hardening_is_caught(get_outcome):
    proof = get_outcome("mariadb").get_proof("logs", "hardening")
    assert (proof["status"], proof["evidence"]) == ("fail", "allowed: LOAD DATA LOCAL; local_infile is ON, not OFF")


def test_a_blind_probe_is_unknown(get_outcome):
    assert get_outcome("mariadb").get_proof("logs", "tls")["status"] == "unknown"


def test_tls_off_is_proven_without_the_performance_schema(get_outcome):
    proof = get_outcome("mariadb").get_proof("plain", "tls")
    assert (proof["status"], proof["evidence"]) == ("pass", "a login with TLS was refused (2026)")


def test_a_server_that_will_not_start_is_explained_by_its_log(get_outcome):
    outcome = get_outcome("mariadb")
    assert "unknown variable 'no_such_option=1'" in outcome.stdout, outcome.report["failures"]
    assert "Traceback" not in outcome.stdout + outcome.stderr
    assert len(outcome.stderr.splitlines()) < 20


def test_nothing_is_measured_against_a_baseline_that_is_not_off(labkit):
    outcome = labkit.run_matrix(
        "variants: {baseline: {tls: required, settings: {require_secure_transport: off}}, other: {}}\n" + QUICK
    )
    assert (outcome.status, outcome.get_measured_variants()) == (1, set())
    assert "no proven baseline" in outcome.stdout
