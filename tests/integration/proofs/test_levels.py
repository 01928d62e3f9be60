"""What the proof of each level sees on a real server."""

import pytest

from tests.integration.proofs.matrices import SMOKE_SERVERS

each_phase = pytest.mark.parametrize("phase", ["before", "after"])


def get_marker_file_kinds(outcome, variant, phase):
    proof = outcome.get_proof(variant, "encryption", phase)
    assert proof["status"] == "pass", proof["evidence"]
    return {match["kind"] for match in proof["details"]["found_in"]}


@pytest.mark.parametrize("server_name", SMOKE_SERVERS)
def test_the_smoke_matrix_is_proven_and_measured(get_outcome, server_name):
    outcome = get_outcome(server_name)
    assert (outcome.status, outcome.get_measured_variants()) == (0, {"locked"}), outcome.stdout


@each_phase
def test_the_marker_is_in_every_kind_of_file_when_off_and_in_none_when_full(outcome, phase):
    baseline_kinds = get_marker_file_kinds(outcome, "baseline", phase)
    assert {"tablespace", "redo log", "binary log", "temporary file"} <= baseline_kinds
    assert {"undo log", "system tablespace"} & baseline_kinds
    assert get_marker_file_kinds(outcome, "locked", phase) == set()
    assert "1 of 1 InnoDB tables are ciphertext" in outcome.get_proof("locked", "encryption", phase)["evidence"]


@each_phase
def test_the_level_tables_leaves_the_marker_in_the_logs_only(full_outcome, phase):
    kinds = get_marker_file_kinds(full_outcome, "tables", phase)
    assert "tablespace" not in kinds
    assert {"redo log", "binary log"} <= kinds


@each_phase
def test_tls_off_and_mutual_are_proven_on_the_load_generators_sessions(outcome, phase):
    baseline, mutual = (outcome.get_proof(variant, "tls", phase)["evidence"] for variant in ("baseline", "locked"))
    assert "sysbench: plaintext" in baseline
    assert "sysbench: TLSv1.3" in mutual
    assert "no certificate was refused" in mutual
    assert "foreign certificate was refused" in mutual


@each_phase
def test_tls_required_is_proven_with_the_requested_version_and_cipher(full_outcome, phase):
    evidence = full_outcome.get_proof("tables", "tls", phase)["evidence"]
    assert "sysbench: TLSv1.2 ECDHE-RSA-AES128-GCM-SHA256" in evidence
    assert "plaintext login was refused" in evidence


@each_phase
def test_hardening_is_proven_off_and_on(outcome, phase):
    proofs = [outcome.get_proof(variant, "hardening", phase) for variant in ("baseline", "locked")]
    assert [(proof["level"], proof["status"]) for proof in proofs] == [("off", "pass"), ("on", "pass")]
