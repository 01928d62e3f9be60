"""The server's view of sessions, while they are being opened and closed."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pymysql
import pytest

from ansible_collections.labkit.lab.plugins.module_utils.audit.rules import tls
from ansible_collections.labkit.lab.plugins.module_utils.database.connections import read_transports
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.sql import SqlError
from ansible_collections.labkit.lab.plugins.module_utils.system.polling import wait_until
from ansible_collections.labkit.lab.plugins.modules import tls_proof
from tests.support.plain_servers import FLAVOURS, run_sql
from tests.support.standing_lab import StandingLab


@pytest.fixture(scope="module")
def lab(module_labkit):
    with StandingLab(module_labkit) as lab:
        with_tls = {flavour: {"tls_level": "required", "server_flavour": flavour} for flavour in FLAVOURS}
        lab.converge({"plaintext": {}, **with_tls})
        yield lab


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_proof_of_offered_fails_when_plaintext_is_refused(lab, flavour):
    outcome = lab.prove(tls_proof, flavour, level="offered", version="any", cipher=None, cells=[], tools={})
    assert outcome["status"] == "fail" and outcome["evidence"].startswith("a plaintext login was refused")


@contextmanager
def open_idle_compressed_session(server, *_):
    """Log in with compression and, like sysbench, send nothing afterwards."""
    login = server.read_client_options()
    connection = pymysql.connect(
        **{key: login[key] for key in ("host", "user", "password")},
        port=int(login["port"]),
        client_flag=pymysql.constants.CLIENT.COMPRESS,
        ssl_disabled=True,
        autocommit=None,
        defer_connect=True,
    )
    connection.set_character_set = lambda *_: None
    with connection:
        yield SimpleNamespace(wait_until_connected=connection.connect)


def prioritize_session(server, admin):
    """Make the server's other threads yield to this session's, so that it observes their intermediate states."""
    own = admin.fetch_value(
        "SELECT THREAD_OS_ID FROM performance_schema.threads WHERE PROCESSLIST_ID = CONNECTION_ID()"
    )
    for thread in {int(task.name) for task in Path(f"/proc/{InstanceService(server).require_pid()}/task").iterdir()} - {
        own
    }:
        with suppress(ProcessLookupError):
            os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))


def test_a_login_that_the_server_has_not_finished_is_not_taken_for_uncompressed(lab, monkeypatch):
    monkeypatch.setattr(tls_proof, "open_generator", open_idle_compressed_session)
    arguments = {"cells": [{"client": "silent"}], "tools": {}}
    server = lab["plaintext"]
    with server.admin() as admin:
        prioritize_session(server, admin)
        views = [tls_proof.collect_client_transports(server, admin, arguments, {}) for _ in range(300)]
    assert {str(transport) for view in views for transport in view["silent"]} == {"plaintext, compressed"}


@contextmanager
def run_continuous_logins(server):
    stop_event = threading.Event()

    def log_in_and_out():
        while not stop_event.is_set():
            server.client().close()

    clients = [threading.Thread(target=log_in_and_out) for _ in range(3)]
    for client in clients:
        client.start()
    try:
        yield
    finally:
        stop_event.set()
        for client in clients:
            client.join()


def audit_sessions(admin):
    return tls.check_plaintext_sessions.check(
        SimpleNamespace(session=admin, handshake=True, require_privilege=lambda _: None)
    )


@pytest.fixture
def delaying_server(lab):
    """MySQL with connection_control, which waits after it has checked a login and before the cipher shows."""
    server = lab["mysql"]
    run_sql(
        server,
        "INSTALL PLUGIN connection_control SONAME 'connection_control.so'",
        "SET GLOBAL connection_control_failed_connections_threshold = 1",
        "SET GLOBAL connection_control_min_connection_delay = 4000",
    )
    yield server
    run_sql(server, "UNINSTALL PLUGIN connection_control")


def test_a_tls_login_that_mysql_holds_back_is_not_taken_for_plaintext(delaying_server):
    server = delaying_server
    with server.admin() as admin, ThreadPoolExecutor() as pool:
        with pytest.raises(SqlError):
            server.client(password="wrong")
        refused = "SELECT ID FROM information_schema.PROCESSLIST WHERE HOST REGEXP ':[0-9]+$'"
        assert wait_until(lambda: not admin.run(refused), 60, interval=0.01)
        login = pool.submit(server.client)
        held = "SELECT ID FROM information_schema.PROCESSLIST WHERE STATE LIKE 'Waiting in connection_control%'"
        assert wait_until(lambda: admin.run(held), 60, interval=0.01)
        verdict, seen = audit_sessions(admin), read_transports(admin)
        login.result().close()
    plain = {transport.user for transport in seen.values() if not transport.cipher}
    assert (verdict.passed, server.read_client_options()["user"] in plain) == (True, False)


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_the_audit_takes_no_opening_or_closing_session_for_plaintext(lab, flavour):
    verdicts = []
    with lab[flavour].admin() as admin, run_continuous_logins(lab[flavour]):
        prioritize_session(lab[flavour], admin)
        for _ in range(3000):
            with suppress(TargetError):  # "cannot tell" is a fair answer
                verdicts.append(audit_sessions(admin).passed)
    assert set(verdicts) == {True}
