"""Every pair of controls works together, on each flavour that has both."""

import itertools

import pytest

from labkit.matrix.controls import get_known_controls
from tests.integration.proofs.matrices import FULL_SERVERS, PROVEN


@pytest.mark.parametrize("server_name", FULL_SERVERS)
@pytest.mark.parametrize("phase", ["before", "after"])
def test_every_level_of_every_control_is_proven(get_outcome, server_name, phase):
    flavour = server_name.partition(":")[0]
    controls = [
        each for each in get_known_controls().values() if flavour not in each.unsupported and not each.host_wide
    ]
    assert len(controls) >= 3
    for control in controls:
        proofs = [get_outcome(server_name).get_proof(variant, control.name, phase) for variant in PROVEN[server_name]]
        outcomes = {(proof["level"], proof["status"]) for proof in proofs} - {(control.levels[0], "pass")}
        assert outcomes == {(level, "pass") for level in control.levels[1:]}, proofs


def test_each_combination_is_measured_on_every_workload(full_outcome):
    measured = {(result["variant"], result["workload"]) for result in full_outcome.report["results"]}
    assert measured == set(itertools.product(["tables", "locked", "offered"], ["oltp_read_write", "connect"]))
    assert {failure["variant"] for failure in full_outcome.report["failures"]} <= {"broken"}


@pytest.mark.parametrize(
    "sentence",
    [
        "The audit log holds query text in clear, values included. Encryption at rest does not cover it.",
        "connect logs in as a lab-only account that may reuse a code and has no rate limit",
        "The cost of auth is not measured on oltp_read_write.",
    ],
)
def test_the_report_states_the_limits(get_outcome, sentence):
    assert sentence in " ".join(get_outcome("mariadb").stdout.split())


def test_mysql_skips_pam_and_the_audit_log(get_outcome):
    assert {skip["variant"]: skip["reason"] for skip in get_outcome("mysql:8.4").report["skipped"]} == {
        "totp": "MySQL Community has no PAM plugin",
        "audited": "MySQL Community has no audit plugin",
    }
