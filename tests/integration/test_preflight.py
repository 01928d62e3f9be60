"""`labkit preflight` against real servers and real sessions."""

import json
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.database.grant_rows import read_grant_rows, restore_grant_rows
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session, build_tls_context
from ansible_collections.labkit.lab.plugins.module_utils.system.certificates import ensure_self_signed_certificate
from tests.support.plain_servers import (
    FLAVOURS,
    open_test_database,
    restart_server,
    run_plain_server,
    run_sql,
    write_options,
)
from tests.support.waiting import wait_until

PASSWORD = "Passw0rd-of-clients"
USERS = ("plain", "secure", "nightly", "idle", "local")


def offer_tls(server):
    certificate, key = ensure_self_signed_certificate(server.tls_dir)
    write_options(server, {"ssl_cert": certificate, "ssl_key": key, "local_infile": True, "sql_mode": ""})


@pytest.fixture(scope="module", params=FLAVOURS)
def running_server(request, tmp_path_factory):
    with run_plain_server(tmp_path_factory.mktemp("preflight"), request.param, offer_tls) as server:
        accounts = (f"{user}@'{'localhost' if user == 'local' else '%'}' IDENTIFIED BY '{PASSWORD}'" for user in USERS)
        run_sql(server, f"CREATE USER {', '.join(accounts)}", "CREATE USER open@'127.0.0.1'")
        yield server


@pytest.fixture
def server(running_server):
    """The server, with no history of earlier tests. MySQL has cached each password, as for a login in plaintext."""
    for user in USERS[:4]:
        connect(running_server, user, tls=build_tls_context()).close()
    time.sleep(0.1)
    tables = ("accounts", "events_statements_summary_by_digest")
    run_sql(running_server, *(f"TRUNCATE performance_schema.{table}" for table in tables))
    return running_server


def connect(server, user, **options):
    return Session(**{"host": server.host, "port": server.port, "user": user, "password": PASSWORD} | options)


def build_arguments(server, *arguments):
    return ["preflight", "--defaults-file", server.admin_file, "--format", "json", *arguments]


def parse_reasons(stdout):
    (record,) = json.loads(stdout)["servers"]
    return {breakage["subject"]: breakage["reason"] for breakage in record["breakages"]}, " ".join(record["notes"])


def run_preflight(labkit, server, *arguments):
    result = labkit(*build_arguments(server, *arguments))
    assert result.returncode in (0, 1), result.stderr
    return result.returncode, *parse_reasons(result.stdout)


def test_required_names_plaintext_sessions_and_ended_ones_but_no_tls_or_socket_session(labkit, server):
    connect(server, "nightly").close()
    with (
        connect(server, "plain"),
        connect(server, "secure", tls=build_tls_context()),
        connect(server, "local", unix_socket=str(server.socket)),
    ):
        status, reasons, notes = run_preflight(labkit, server, "tls=required")
        assert run_preflight(labkit, server, "tls=required", "--allow", "plain@%", "--allow", "nightly@%")[0] == 0
        assert run_preflight(labkit, server, "tls=offered")[:2] == (0, {})
        assert set(run_preflight(labkit, server, "tls=mutual")[1]) == {"plain@%", "nightly@%", "secure@%"}
    assert (status, set(reasons), reasons["plain@%"]) == (1, {"plain@%", "nightly@%"}, "connects in plaintext")
    assert "idle@%" in notes and "secure@%" not in notes


def test_narrower_version_names_only_sessions_that_use_another(labkit, server):
    context = build_tls_context()
    context.maximum_version = context.maximum_version.TLSv1_2
    with connect(server, "plain", tls=context), connect(server, "secure", tls=build_tls_context()):
        _, reasons, _ = run_preflight(labkit, server, "tls=offered", "tls_version=TLSv1.3")
    assert list(reasons) == ["plain@%"] and reasons["plain@%"].startswith("uses TLSv1.2")


def test_hardening_and_encryption_name_accounts_and_statements_in_use(labkit, server, tmp_path):
    open_test_database(server)
    run_sql(server, "GRANT ALL ON test.* TO plain@'%'")
    (tmp_path / "rows").write_text("1\n")
    definition = "ENCRYPTED = NO" if server.flavour == "mariadb" else "ENGINE = MyISAM"
    with connect(server, "open", password=""), connect(server, "plain", database="test", local_infile=True) as session:
        session.run(f"CREATE TABLE t (a CHAR(1)) {definition}")
        session.run("LOAD DATA LOCAL INFILE %s INTO TABLE t", str(tmp_path / "rows"))
        session.run("INSERT INTO t VALUES ('too long')")
        _, reasons, _ = run_preflight(labkit, server, "hardening=on", "encryption=tables")
        _, kept, _ = run_preflight(labkit, server, "hardening=on", "hardening_keep_accounts=open@127.0.0.1")
    statement = "ENCRYPTED = NO" if server.flavour == "mariadb" else "other engines"
    assert set(reasons) == {"open@127.0.0.1", "plain@%", "LOAD DATA LOCAL", "sql_mode", statement}
    assert "open@127.0.0.1" not in kept


def test_account_without_process_privilege_is_an_error_and_not_an_empty_list(labkit, server):
    (labkit.directory / "local.cnf").write_text(f"[client]\nuser=local\npassword={PASSWORD}\nsocket={server.socket}\n")
    result = labkit("preflight", "tls=required", "--defaults-file", "local.cnf")
    assert (result.returncode, result.stdout) == (2, "") and "grant it PROCESS" in result.stderr


def test_grant_rows_restore_a_dropped_and_a_changed_account(server):
    run_sql(server, "CREATE ROLE auditor", "GRANT auditor TO idle@'%'", "GRANT SELECT (User) ON mysql.db TO idle@'%'")
    with server.admin() as admin:

        def read_definitions():
            return [
                admin.run(f"SHOW {what} {user}@'%'")
                for user in ("idle", "secure")
                for what in ("CREATE USER", "GRANTS FOR")
            ]

        before = read_definitions()
        saved = json.dumps({user: read_grant_rows(admin, server.traits, user) for user in ("idle", "secure", "new")})
        run_sql(server, "DROP USER idle@'%'", "ALTER USER secure@'%' IDENTIFIED BY 'x' REQUIRE X509", "CREATE USER new")
        restore_grant_rows(admin, server.traits, json.loads(saved))
        assert read_definitions() == before
        assert not admin.run("SELECT 1 FROM mysql.user WHERE User = 'new'")
    connect(server, "secure", tls=build_tls_context()).close()


def test_watch_sees_job_across_restart_and_ends_on_interrupt(labkit, server):
    """With no history, only the watch can see a session that has ended. This test leaves the history off."""
    write_options(server, {"performance_schema": False}, "61-no-history.cnf")
    restart_server(server)
    argv = ["labkit", *map(str, build_arguments(server, "tls=required", "--duration", "24h"))]
    with (
        subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
        ExitStack() as stack,
    ):
        stack.callback(process.kill)

        def wait_for_watch():
            query = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = 'root' AND COMMAND = 'Sleep'"
            wait_until(lambda: run_sql(server, query) == [(1,)], timeout=60)
            time.sleep(1)

        wait_for_watch()
        restart_server(server)
        wait_for_watch()
        with connect(server, "nightly", tls=build_tls_context()):
            time.sleep(3)
        process.send_signal(signal.SIGINT)
        reasons, notes = parse_reasons(process.communicate(timeout=60)[0])
    assert list(reasons) == ["nightly@%"] and "may connect in plaintext" in reasons["nightly@%"]
    assert "keeps no history" in notes and "could not be reached" in notes and "a shorter one may be missing" in notes
    assert run_preflight(labkit, server, "tls=required")[:2] == (0, {})
    if server.flavour == "mariadb":
        run_sql(server, "SET GLOBAL userstat = ON")
        connect(server, "nightly").close()
        with connect(server, "secure", tls=build_tls_context()):
            assert run_preflight(labkit, server, "tls=required")[1] == {"nightly@%": "connects in plaintext"}
