"""A control from a directory outside the repository is planned, applied, proven and reported like any other."""

from tests.support.outside_controls import CONNECTION_LIMIT_MATRIX, copy_example_controls


def test_an_outside_control_is_proven_and_measured(labkit):
    run = labkit.run_matrix(CONNECTION_LIMIT_MATRIX, LABKIT_CONTROLS=str(copy_example_controls(labkit.directory)))
    proofs = [run.get_proof(variant, "connection_limit") for variant in ("baseline", "limited", "overridden")]
    assert [(proof["status"], proof["evidence"]) for proof in proofs] == [
        ("pass", "session 21 was accepted"),
        ("pass", "session 8 was refused"),
        ("fail", "session 21 was accepted"),
    ]
    assert run.status == 1
    assert "limited" in run.get_measured_variants()
    assert "overridden" not in run.get_measured_variants()
    assert "The limit on sessions does not bind administrators." in run.report["notes"]
