"""Each rule, on a real server where it fails and on one where it passes."""

import json
import os
import re
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.audit.context import AuditContext
from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import RULES, audit_server
from ansible_collections.labkit.lab.plugins.module_utils.audit.rule import CheckResult, Rule
from ansible_collections.labkit.lab.plugins.module_utils.audit.rules import encryption as encryption_rules
from ansible_collections.labkit.lab.plugins.module_utils.audit.rules import host as host_rules
from ansible_collections.labkit.lab.plugins.module_utils.audit.rules.version import check_series_support
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lab.instance import BASE_OPTION_FILE
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from labkit.audit.result import RULE_IDS
from tests.support.audit_cli import HOSTILE_NAME, evaluate_rule, get_findings, select_by_status
from tests.support.plain_servers import (
    FLAVOURS,
    count_other_sessions_queries,
    restart_server,
    run_plain_server,
    run_sql,
    write_options,
)

IS_ROOT = os.geteuid() == 0
# These depend on who runs the tests, on what host, and when. Each has a test of its own.
ENVIRONMENT_DEPENDENT = {
    *("process.user", "process.confinement", "process.alone", "files.options", "files.plugins"),
    *("version.end-of-life", "version.vulnerabilities"),
}
# A server cannot have these faults and the others at once.
MUTUALLY_EXCLUSIVE = {
    "authentication.enforced",
    "tls.offered",
    "defaults.listen-address",
    "process.password-in-environment",
}
RULES_NOT_FAILING_ON_MYSQL = {
    *("authentication.cleartext", "authentication.old-hashes", "defaults.implicit-accounts", "defaults.symbolic-links"),
    *("encryption.key-location", "encryption.temporary-files", "tls.old-protocols", "tls.weak-ciphers"),
}
RULES_NOT_FIXED_BY_ROLES = {
    "mariadb": {"authentication.weak-plugin"},  # which passes on MySQL
    # These pass on MariaDB. MySQL writes its first undo and redo records before it can have a keyring.
    "mysql": {
        *("audit-log.active", "audit-log.permanent", "encryption.temporary-files"),
        *("encryption.system-tablespaces", "encryption.redo-log"),
    },
}


def test_every_rule_fails_on_the_faulty_server(faulty):
    with faulty.client():
        findings_by_id = get_findings(faulty)
    exempt = MUTUALLY_EXCLUSIVE | (RULES_NOT_FAILING_ON_MYSQL if faulty.flavour == "mysql" else set())
    assert (
        select_by_status(findings_by_id, "fail") - ENVIRONMENT_DEPENDENT
        == set(RULE_IDS) - ENVIRONMENT_DEPENDENT - exempt
    )
    through_roles = ["nested@%.example.org (through inner_role)"]
    expected = {
        "accounts.passwordless": [f"{HOSTILE_NAME}@10.0.0.9", "@localhost", "open@10.0.0.%"],
        "accounts.wildcard-host": ["nested@%.example.org", "root@%"],
        "authentication.weak-password": ["common@localhost", "named@localhost"],
        "privileges.file": through_roles,
        "privileges.super": through_roles,
        "privileges.grant": ["common@localhost"],
        "privileges.escalation": ["named@localhost"],
        "privileges.grant-tables": ["named@localhost"],
        "tls.plaintext-sessions": ["lab@127.0.0.1"],
    }
    assert {rule: findings_by_id[rule]["subjects"] for rule in expected} == expected
    assert "expired on 2020-02-03" in findings_by_id["tls.certificate-expiry"]["evidence"]
    assert "60-test.cnf (mode 0666" in findings_by_id["files.options"]["evidence"]


def test_every_rule_passes_once_the_roles_are_applied(hardened):
    with hardened.client():
        findings_by_id = get_findings(hardened)
    assert (
        set(findings_by_id) - select_by_status(findings_by_id, "pass") - ENVIRONMENT_DEPENDENT
        == RULES_NOT_FIXED_BY_ROLES[hardened.flavour]
    ), findings_by_id["encryption.text-logs"]
    assert findings_by_id["tls.plaintext-sessions"]["evidence"].endswith("(1 open)")
    assert {findings_by_id[rule]["status"] for rule in ("files.options", "files.plugins")} == {
        "pass" if IS_ROOT else "fail"
    }
    assert findings_by_id["process.user"]["status"] == ("fail" if IS_ROOT else "pass")


def test_a_server_with_no_grant_tables_no_tls_and_open_plugins(tmp_path, monkeypatch):
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    plugins.chmod(0o777)
    with run_plain_server(tmp_path, "mariadb") as server:
        # No port is opened: the socket is in a private directory.
        write_options(server, {"skip_grant_tables": None, "skip_networking": None, "plugin_dir": plugins})
        restart_server(server)
        monkeypatch.setenv("MYSQL_PWD", "unused")
        expected = {"authentication.enforced", "files.plugins", "process.password-in-environment"}
        assert select_by_status(get_findings(server), "fail") >= expected
        write_options(server, {"skip_ssl": None})
        restart_server(server)
        assert evaluate_rule(server, "tls.offered")["status"] == "fail"


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_server_that_listens_everywhere(flavour, tmp_path):
    """In a network namespace of its own, where every address is none that the machine has."""
    namespace = ["unshare", "--net", *([] if IS_ROOT else ["--map-current-user"])]
    with run_plain_server(tmp_path, flavour) as server:
        assert get_findings(server)["defaults.listen-address"]["status"] == "pass"
        (server.home / "wrappers.d/10-test.json").write_text(json.dumps(namespace))
        base = server.option_dir / BASE_OPTION_FILE
        base.write_text(re.sub(r"bind_address.*\n", "", base.read_text()))  # as each flavour is by default
        restart_server(server)
        network = Path(f"/proc/{InstanceService(server).require_pid()}/net")
        sockets = "".join(table.read_text() for table in network.glob("tcp*"))
        assert re.search(rf" 0+:{server.port:04X} 0+:0000 0A ", sockets), "the kernel must show it listening on all"
        finding = get_findings(server)["defaults.listen-address"]
    assert (finding["status"], finding["evidence"]) == ("fail", "the server listens on every address")


def test_an_account_without_privileges_passes_nothing_that_it_cannot_see(faulty, tmp_path):
    (tmp_path / "my.cnf").write_text("[client]\nuser=powerless\npassword=Str0ng-enough\n")
    with faulty.client():
        everything = get_findings(faulty)
        limited = get_findings(
            faulty, "--defaults-file", tmp_path / "my.cnf", "--host", faulty.host, "--port", faulty.port
        )
    assert select_by_status(limited, "pass") <= select_by_status(everything, "pass")
    hidden = {"accounts.anonymous", "encryption.tables", "encryption.other-engines", "tls.plaintext-sessions"}
    assert select_by_status(limited, "unknown") >= hidden | {"files.datadir"}


def test_the_privileges_that_the_manual_names_are_enough(hardened, tmp_path):
    extra = ", REPLICATION CLIENT" if hardened.flavour == "mysql" else ""
    create = "CREATE USER auditor@localhost IDENTIFIED BY 'Str0ng-enough'"
    run_sql(hardened, create, f"GRANT SELECT, SHOW VIEW, PROCESS{extra} ON *.* TO auditor@localhost")
    (tmp_path / "my.cnf").write_text(f"[client]\nuser=auditor\npassword=Str0ng-enough\nsocket={hardened.socket}\n")
    try:
        with hardened.client():
            limited = get_findings(
                hardened, "--defaults-file", tmp_path / "my.cnf", "--administrator", "auditor@localhost"
            )
    finally:
        run_sql(hardened, "DROP USER auditor@localhost")
    assert select_by_status(limited, "unknown") == select_by_status(get_findings(hardened), "unknown")
    assert limited["privileges.grant-tables"]["status"] == "pass"


def test_it_changes_nothing_and_fails_no_login(faulty):
    with faulty.admin() as admin:

        def get_server_state():
            counters = dict(admin.run("SHOW GLOBAL STATUS WHERE Variable_name REGEXP '^Com_|^Access_denied'"))
            changing = {
                name: count for name, count in counters.items() if not re.match("Com_(show|select|set_op)", name)
            }
            return changing, admin.run("SHOW BINARY LOGS")

        before = get_server_state()
        get_findings(faulty)
        assert get_server_state() == before


def test_more_tables_and_accounts_take_no_more_queries(faulty):
    def count_audit_queries():
        with faulty.admin() as admin:
            before = count_other_sessions_queries(admin)
            get_findings(faulty)
            return count_other_sessions_queries(admin) - before

    few, accounts = (
        count_audit_queries(),
        ", ".join(f"many{number}@localhost IDENTIFIED BY 'x{number}y'" for number in range(40)),
    )
    tables = (f"CREATE TABLE many.t{number} (i INT)" for number in range(5))
    run_sql(faulty, "CREATE DATABASE many", f"CREATE USER {accounts}", *tables)
    try:
        assert count_audit_queries() == few
        if faulty.flavour == "mysql":
            assert "--thorough" in evaluate_rule(faulty, "authentication.weak-password")["evidence"]
    finally:
        run_sql(faulty, "DROP DATABASE many", "DROP USER " + re.sub(r" IDENTIFIED BY '\w+'", "", accounts))


def test_a_privilege_that_every_account_has(hardened):
    everyone = {
        "mariadb": (["GRANT everyone TO PUBLIC"], []),
        "mysql": (["SET GLOBAL mandatory_roles = '`everyone`@`%`'"], ["SET GLOBAL mandatory_roles = ''"]),
    }
    grant, revoke = everyone[hardened.flavour]
    run_sql(hardened, "CREATE ROLE everyone", "GRANT FILE ON *.* TO everyone", *grant)
    try:
        assert evaluate_rule(hardened, "privileges.file")["subjects"] == ["lab@127.0.0.1 (through everyone)"]
    finally:
        run_sql(hardened, *revoke, "DROP ROLE everyone")


def test_a_strong_part_of_super_counts_as_super(hardened):
    part = {"mariadb": "SET USER", "mysql": "ROLE_ADMIN"}[hardened.flavour]
    run_sql(hardened, f"GRANT {part} ON *.* TO lab@'127.0.0.1'")
    try:
        assert evaluate_rule(hardened, "privileges.super")["subjects"] == ["lab@127.0.0.1"]
    finally:
        run_sql(hardened, f"REVOKE {part} ON *.* FROM lab@'127.0.0.1'")


def test_a_connection_lost_on_the_way_is_an_error(faulty):
    login = ClientLogin.from_options({}, faulty.admin_file)
    with login.connect() as session:
        target, own = AuditContext(login, session), session.fetch_value("SELECT CONNECTION_ID()")
        rules = {"first": Rule("first", "low", "", None, lambda _: CheckResult(not run_sql(faulty, f"KILL {own}"), ""))}
        with patch.dict(RULES, rules, clear=True), pytest.raises(TargetError):
            audit_server(target)


def test_a_readable_page_in_a_table_that_the_server_calls_encrypted(hardened, monkeypatch):
    table = hardened.datadir / "lab/secret.ibd"
    size = table.stat().st_size
    with table.open("ab") as file:
        file.write(b"infimum\0".ljust(16384))
    monkeypatch.setattr(encryption_rules, "_MAX_SCAN_BYTES", 1)
    try:
        assert evaluate_rule(hardened, "encryption.on-disk")["status"] == "unknown"
        subjects = evaluate_rule(hardened, "encryption.on-disk", is_thorough=True)["subjects"]
        assert subjects == ["lab/secret (although the server calls it encrypted)"]
    finally:
        os.truncate(table, size)


@pytest.mark.parametrize(
    ("label", "enforce", "confined"),
    [
        ("system_u:system_r:mysqld_t:s0\0", "1", "pass"),
        ("system_u:system_r:mysqld_t:s0\0", "0", "fail"),
        ("system_u:system_r:unconfined_service_t:s0\0", "1", "fail"),
        ("/usr/sbin/mysqld (enforce)\n", "", "pass"),
        ("/usr/sbin/mysqld (complain)\n", "", "fail"),
    ],
)
def test_the_process_rules_with_a_fake_proc(hardened_servers, tmp_path, monkeypatch, label, enforce, confined):
    server = hardened_servers["mariadb"]
    files = {"comm": "mariadbd\n", "attr/current": label, "status": f"Uid:\t0\t{int(enforce or 0)}\t0\t0\n"}
    for name, text in files.items():
        path = tmp_path / str(InstanceService(server).require_pid()) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "enforce").write_text(enforce)
    for query in ("is_permissive_domain", "is_write_allowed_by_apparmor"):  # tests/kernel asks real kernels
        monkeypatch.setattr(host_rules.confinement_queries, query, lambda *_: False)
    monkeypatch.setattr(host_rules, "SELINUX_ENFORCE", tmp_path / "enforce")
    assert evaluate_rule(server, "process.confinement", proc_directory=tmp_path)["status"] == confined
    assert evaluate_rule(server, "process.user", proc_directory=tmp_path)["status"] == (
        "pass" if enforce == "1" else "fail"
    )
    assert evaluate_rule(server, "process.alone", proc_directory=tmp_path)["status"] == "pass"


def test_a_neighbour_is_seen_and_a_server_in_a_container_is_unknown(hardened_servers, tmp_path):
    neighbour = str(InstanceService(hardened_servers["mysql"]).require_pid())
    assert neighbour in evaluate_rule(hardened_servers["mariadb"], "process.alone")["subjects"]
    assert evaluate_rule(hardened_servers["mariadb"], "files.datadir", proc_directory=tmp_path)["status"] == "unknown"


def test_end_of_life(faulty_servers):
    assert evaluate_rule(faulty_servers["mariadb"], "version.end-of-life")["status"] == "fail"
    in_support = date.today() <= date(2032, 4, 30)
    assert evaluate_rule(faulty_servers["mysql"], "version.end-of-life")["status"] == ("pass" if in_support else "fail")
    assert [check_series_support("mariadb", "10.6.1", date(2026, 7, day)).passed for day in (6, 7)] == [True, False]
    assert not check_series_support("mariadb", "11.2.3-MariaDB", date(2026, 1, 1)).passed
    with pytest.raises(TargetError, match="newer"):
        check_series_support("mysql", "27.1.0", date(2026, 1, 1))
