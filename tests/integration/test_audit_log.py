"""The audit role on real lab instances."""

from contextlib import contextmanager

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.system.logs import LogTail
from ansible_collections.labkit.lab.plugins.modules import audit_log_proof
from tests.support.standing_lab import StandingLab

LEVELS = ("off", "connections", "queries")


@pytest.fixture(scope="module")
def lab(module_labkit):
    with StandingLab(module_labkit) as lab:
        lab.converge({level: {"audit_level": level} for level in LEVELS} | {"switched": {"audit_level": "queries"}})
        yield lab


def run_audit_proof(lab, instance, level, events=()):
    return lab.prove(
        audit_log_proof, instance, level=level, events=events, path=str(lab[instance].home / "audit/audit.log")
    )


@contextmanager
def set_temporary_global(server, name, value):
    with server.admin() as admin:
        before = admin.fetch_value(f"SELECT @@GLOBAL.{name}")
        admin.run(f"SET GLOBAL {name} = %s", value)
        yield
        admin.run(f"SET GLOBAL {name} = %s", before)


@pytest.mark.parametrize("claimed", LEVELS)
@pytest.mark.parametrize("actual", LEVELS)
def test_only_the_true_level_is_proven(lab, actual, claimed):
    assert run_audit_proof(lab, actual, claimed)["status"] == ("pass" if actual == claimed else "fail")


@pytest.mark.parametrize(
    ("name", "value", "finding"),
    [
        ("server_audit_logging", 0, "the marked login is in no log"),
        ("server_audit_events", "CONNECT,QUERY_DDL", "the marked query is in no log"),
        ("server_audit_file_rotations", 0, "it never rotates"),
    ],
)
def test_the_proof_fails_on_a_weakened_log(lab, name, value, finding):
    with set_temporary_global(lab["queries"], name, value):
        outcome = run_audit_proof(lab, "queries", "queries")
    assert outcome["status"] == "fail"
    assert finding in outcome["evidence"]


def test_the_proof_fails_on_a_log_that_others_can_read(lab):
    directory = lab["queries"].home / "audit"
    directory.chmod(0o750)
    outcome = run_audit_proof(lab, "queries", "queries")
    directory.chmod(0o700)
    assert (outcome["status"], outcome["evidence"]) == ("fail", "the log's directory has mode 0750")


def test_proof_of_events_fails_for_a_missing_kind_and_for_an_extra_one(lab):
    with set_temporary_global(lab["connections"], "server_audit_events", "CONNECT,QUERY_DDL"):
        outcomes = [run_audit_proof(lab, "connections", "connections", events) for events in (["DDL"], ["DCL"])]
    assert [outcome["status"] for outcome in outcomes] == ["pass", "fail"]
    assert outcomes[1]["evidence"] == "the marked DDL statement is in the log; the marked DCL statement is in no log"


def test_entries_are_followed_across_a_rotation(lab):
    log = lab["queries"].home / "audit/audit.log"
    with lab["queries"].admin() as admin:
        admin.run("SELECT 'too early'")
        admin.run("SELECT 1")
        entries = LogTail(log)
        admin.run("SELECT 'before rotation'")
        admin.run("SET GLOBAL server_audit_file_rotate_now = ON")
        admin.run("SELECT 'after rotation'")
        admin.run("SELECT 1")
    assert [mark in entries.read_new_text() for mark in ("too early", "before rotation", "after rotation")] == [
        False,
        True,
        True,
    ]
    assert "before rotation" in log.with_suffix(".log.1").read_text()


def test_switching_off_keeps_the_log_and_a_second_run_changes_nothing(lab):
    changes = lab.converge({"connections": {"audit_level": "connections"}, "switched": {"audit_level": "off"}})
    assert changes["connections"] == 0 < changes["switched"]
    assert ",QUERY," in (lab["switched"].home / "audit/audit.log").read_text()
