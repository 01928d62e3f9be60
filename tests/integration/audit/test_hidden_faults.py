"""Faults that a look at the obvious variable or grant would miss, each added to a server that passes without it."""

import os
import struct
from contextlib import contextmanager

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.audit.context import AuditContext
from tests.support.audit_cli import evaluate_rule, get_findings
from tests.support.plain_servers import run_sql

STRONG = "IDENTIFIED BY 'Xy9!long-enough'"


@contextmanager
def create_temporary_accounts(server, accounts, *statements):
    run_sql(server, *(f"CREATE USER {account} {STRONG}" for account in accounts), *statements)
    try:
        yield
    finally:
        run_sql(server, f"DROP USER IF EXISTS {', '.join(accounts)}")


@contextmanager
def set_temporary_globals(server, **values):
    with server.admin() as admin:
        original_values = {name: admin.fetch_value(f"SELECT @@GLOBAL.{name}") for name in values}
        try:
            for name, value in values.items():
                admin.run(f"SET GLOBAL {name} = %s", value)
            yield
        finally:
            for name, value in original_values.items():
                admin.run(f"SET GLOBAL {name} = %s", value)


def test_no_global_setting_changes_a_verdict(faulty):
    modes = {"mariadb": "ORACLE,EMPTY_STRING_IS_NULL,", "mysql": ""}[faulty.flavour]
    modes += "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,HIGH_NOT_PRECEDENCE,PIPES_AS_CONCAT"
    limit = {"mariadb": {"max_statement_time": 0.0001}, "mysql": {"max_execution_time": 1}}[faulty.flavour]

    def get_verdicts():
        return {
            name: (each["status"], each["subjects"])
            for name, each in get_findings(faulty).items()
            if name != "process.alone"
        }

    expected = get_verdicts()
    with set_temporary_globals(
        faulty, sql_mode=modes, sql_select_limit=1, max_join_size=1, sql_quote_show_create=0, **limit
    ):
        actual = get_verdicts()
    assert {name for name in expected if actual[name] != expected[name]} <= {"defaults.implicit-accounts"}


@pytest.mark.parametrize(
    ("rule", "grant"),
    [
        ("privileges.grant-tables", "INSERT, UPDATE ON mysql.tables_priv TO {}"),
        ("privileges.grant-tables", "UPDATE (Proxied_user) ON mysql.proxies_priv TO {}"),
        ("privileges.grant-tables", "CREATE, DROP ON *.* TO {}"),
        ("privileges.escalation", "CREATE USER ON *.* TO {}"),
        ("privileges.escalation", "PROXY ON ''@'' TO {} WITH GRANT OPTION"),
        ("privileges.escalation", {"mariadb": "BINLOG REPLAY ON *.* TO {}", "mysql": "BINLOG_ADMIN ON *.* TO {}"}),
        ("privileges.super", "PROXY ON root@localhost TO {}"),
    ],
    ids=repr,
)
def test_each_way_to_become_an_administrator_is_found(hardened, rule, grant):
    grant = grant[hardened.flavour] if isinstance(grant, dict) else grant
    with create_temporary_accounts(hardened, ["climber@localhost"], f"GRANT {grant.format('climber@localhost')}"):
        assert [name.split()[0] for name in evaluate_rule(hardened, rule)["subjects"]] == ["climber@localhost"]


def test_a_grant_to_another_host_pattern_reaches_the_accounts_that_it_overlaps(hardened):
    accounts = ["split@localhost", "split@'%'", "apart@localhost", "apart@'10.%'"]
    locks = ["ALTER USER split@'%' ACCOUNT LOCK", "ALTER USER apart@'10.%' ACCOUNT LOCK"]
    with create_temporary_accounts(hardened, accounts, *locks, "GRANT SELECT ON mysql.* TO split@'%', apart@'10.%'"):
        with hardened.client(user="split", password="Xy9!long-enough", unix_socket=str(hardened.socket)) as session:
            assert session.fetch_value("SELECT COUNT(*) FROM mysql.db")
        assert evaluate_rule(hardened, "privileges.grant-tables")["subjects"] == ["split@localhost (through split@%)"]


def test_an_administrators_view_of_the_grant_tables_is_unknown(hardened):
    run_sql(hardened, "CREATE VIEW lab.window_on AS SELECT * FROM mysql.db")
    finding = evaluate_rule(hardened, "privileges.escalation")
    run_sql(hardened, "DROP VIEW lab.window_on")
    assert (finding["status"], "lab.window_on" in finding["evidence"]) == ("unknown", True)


def test_an_account_that_is_only_in_memory_is_unknown(hardened):
    table = {"mariadb": "global_priv", "mysql": "user"}[hardened.flavour]
    run_sql(hardened, f"CREATE USER ghost@localhost {STRONG}", f"DELETE FROM mysql.{table} WHERE User = 'ghost'")
    finding = evaluate_rule(hardened, "accounts.passwordless")
    run_sql(hardened, "FLUSH PRIVILEGES")
    assert (finding["status"], "'ghost'@'localhost'" in finding["evidence"]) == ("unknown", True)


def test_mysqls_partial_revoke_and_a_subnet_are_no_faults(hardened_servers):
    server = hardened_servers["mysql"]
    grants = ["GRANT SELECT ON *.* TO revoked@localhost", "REVOKE SELECT ON mysql.* FROM revoked@localhost"]
    with (
        set_temporary_globals(server, partial_revokes=1),
        create_temporary_accounts(server, ["revoked@localhost", "net@'192.168.%.%'"], *grants),
    ):
        assert [
            evaluate_rule(server, rule)["status"] for rule in ("privileges.grant-tables", "accounts.wildcard-host")
        ] == ["pass"] * 2


WEAK_LOGINS = [
    ("mariadb", ["ALTER USER {} IDENTIFIED BY PASSWORD '*2470c0c06dee42fd1618bb99005adca2ec9d1e19'"]),
    ("mariadb", ["INSTALL SONAME 'auth_ed25519'", "ALTER USER {} IDENTIFIED VIA ed25519 USING PASSWORD('Letmein1')"]),
    ("mysql", ["ALTER USER {} IDENTIFIED BY 'password'", f"ALTER USER {{}} {STRONG} RETAIN CURRENT PASSWORD"]),
    ("mysql", ["ALTER USER {} IDENTIFIED WITH sha256_password BY 'changeme'"]),
]


@pytest.mark.parametrize(("flavour", "statements"), WEAK_LOGINS, ids=["lower case", "ed25519", "retained", "sha256"])
def test_a_weak_password_is_found_however_it_is_stored(faulty_servers, flavour, statements):
    server, account = faulty_servers[flavour], "hidden@localhost"
    with create_temporary_accounts(server, [account], *(statement.format(account) for statement in statements)):
        assert account in evaluate_rule(server, "authentication.weak-password")["subjects"]


def test_an_audit_log_that_is_discarded_or_holds_statements_fails(hardened_servers):
    server = hardened_servers["mariadb"]
    with set_temporary_globals(server, server_audit_file_path="/dev/null"):
        assert evaluate_rule(server, "audit-log.active")["status"] == "fail"
    log = server.home / "audit/statements.log"
    with set_temporary_globals(server, server_audit_file_path=str(log)):
        with set_temporary_globals(server, server_audit_events="CONNECT,QUERY"):
            run_sql(server, "SELECT '4111111111111111'")
        assert evaluate_rule(server, "encryption.text-logs")["subjects"] == [str(log)]


def test_an_older_binary_log_in_plaintext_fails_and_is_unknown_over_the_network(hardened, faulty_servers, tmp_path):
    older = hardened.datadir / "earlier-name.000001"
    older.write_bytes(max(faulty_servers[hardened.flavour].datadir.glob("binlog.0*")).read_bytes())
    finding = evaluate_rule(hardened, "encryption.binary-log")
    older.unlink()
    assert finding["subjects"] == [str(older)]
    (tmp_path / "my.cnf").write_text(
        f"[client]\nuser=remote\npassword=Xy9!long-enough\nhost={hardened.host}\nport={hardened.port}"
    )
    with create_temporary_accounts(hardened, ["remote@'127.0.0.1'"], "GRANT ALL ON *.* TO remote@'127.0.0.1'"):
        assert (
            get_findings(hardened, "--defaults-file", tmp_path / "my.cnf")["encryption.binary-log"]["status"]
            == "unknown"
        )


def test_a_compressed_page_in_plaintext_is_found(hardened, faulty_servers):
    plain_server = faulty_servers[hardened.flavour]
    create = "CREATE TABLE lab.packed (i INT PRIMARY KEY) ROW_FORMAT = COMPRESSED"
    for server in (hardened, plain_server):
        run_sql(server, create, "INSERT INTO lab.packed VALUES (1)", "FLUSH TABLES lab.packed FOR EXPORT")
    try:
        assert evaluate_rule(hardened, "encryption.on-disk")["status"] == "pass"
        with (hardened.datadir / "lab/packed.ibd").open("ab") as file:
            file.write((plain_server.datadir / "lab/packed.ibd").read_bytes().replace(b"infimum", b"-------"))
        assert evaluate_rule(hardened, "encryption.on-disk")["subjects"] == [
            "lab/packed (although the server calls it encrypted)"
        ]
    finally:
        for server in (hardened, plain_server):
            run_sql(server, "DROP TABLE lab.packed")


def test_an_access_control_list_makes_a_file_rule_unknown(hardened):
    no_id, nobody = 0xFFFFFFFF, 65534
    # The owner, a named user, the group, the mask and others.
    entries = [(0x01, 7, no_id), (0x02, 5, nobody), (0x04, 0, no_id), (0x10, 5, no_id), (0x20, 0, no_id)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(hardened.datadir, "system.posix_acl_access", acl)
    except OSError as error:
        pytest.skip(f"this file system has no access control lists: {error}")
    finding = evaluate_rule(hardened, "files.datadir")
    os.removexattr(hardened.datadir, "system.posix_acl_access")
    hardened.datadir.chmod(0o700)
    assert (finding["status"], "access control list" in finding["evidence"]) == ("unknown", True)


def test_a_version_that_an_option_sets_is_noticed(faulty_servers, hardened_servers):
    for servers, expected in ((faulty_servers, False), (hardened_servers, True)):
        login = ClientLogin.from_options({}, servers["mariadb"].admin_file)
        with login.connect() as session:
            assert AuditContext(login, session).has_unmodified_version == expected
