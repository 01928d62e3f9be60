"""Plays that are killed repeatedly, each at a later point than the previous one."""

import itertools

from tests.hosts.check_encryption import FULL_ENCRYPTION, KEY_IDS_QUERY

MUTUAL_TLS = {"tls_level": "mutual", "server_allow_restart": True}
# Kills a module's interpreter after each os.replace or ALTER statement, once for each distinct change.
FAULT_INJECTION_SITECUSTOMIZE = """
import os, pathlib, pymysql.cursors

def kill_after_change(function, is_change):
    def call(first, change, *rest):
        result = function(first, change, *rest)
        record = pathlib.Path("/opt/fault-injection/changes")
        if is_change(change) and repr(change) not in record.read_text():
            record.write_text(record.read_text() + repr(change))
            os.kill(os.getpid(), 9)
        return result
    return call

os.replace = kill_after_change(os.replace, lambda path: True)
cursor = pymysql.cursors.Cursor
cursor.execute = kill_after_change(cursor.execute, lambda statement: statement.startswith("ALTER"))
"""


def assert_mutual_tls(database):
    client = f"--ssl-ca={database.home}/tls/ca-cert.pem --ssl-verify-server-cert"
    assert database.try_login(client).failed
    files = f"--ssl-cert={database.home}/tls/client-cert.pem --ssl-key={database.home}/tls/client-key.pem"
    assert database.try_login(f"{client} {files}").succeeded


def assert_encrypted(managed_host, key_id):
    database = managed_host.database
    assert database.has_every_row()
    assert database.find_plaintext_tablespaces() == set()
    assert database.run_sql(KEY_IDS_QUERY) == key_id
    assert database.run_sql("SELECT @@innodb_encryption_threads, @@innodb_encryption_rotation_iops").split() == [
        "1",
        "100",
    ]
    backups = {path.read_text() for path in (managed_host.directory / "backups/db1").glob("*keys.txt")}
    assert database.host.file(f"{database.home}/keys/keys.txt").content_string in backups


def test_roles_converge_when_module_is_killed_after_each_change(managed_host):
    python = '#!/bin/sh\nPYTHONPATH=/opt/fault-injection exec python3 "$@"'
    managed_host.database.run_shell(
        "mkdir /opt/fault-injection && cd /opt/fault-injection && echo %s >sitecustomize.py",
        FAULT_INJECTION_SITECUSTOMIZE,
    )
    managed_host.database.run_shell(
        "echo %s >/opt/fault-injection/python && chmod +x /opt/fault-injection/python", python
    )
    (managed_host.directory / "fault-injection.ini").write_text(
        "db1 ansible_python_interpreter=/opt/fault-injection/python"
    )
    inventory_option = f"--inventory={managed_host.directory}/fault-injection.ini"
    encryption_variables = {**FULL_ENCRYPTION, "encryption_key_backup_dir": str(managed_host.directory / "backups")}
    for role, variables in (("tls", MUTUAL_TLS), ("encryption", encryption_variables)):
        managed_host.database.run_shell(": >/opt/fault-injection/changes")
        for kill_count in itertools.count():
            play = managed_host.try_role(role, inventory_option, **variables)
            if not play.exit_status:
                break
            assert "rc: 137" in play.output or "rc: -9" in play.output, play.output
            assert kill_count < 40, "the play still fails after 40 attempts"
        assert kill_count > 5
        assert managed_host.database.find_probe_remains() == ""
    assert_mutual_tls(managed_host.database)
    assert_encrypted(managed_host, "1")


def test_roles_converge_when_play_is_killed_at_every_third_task(managed_host):
    rotation_variables = {
        **FULL_ENCRYPTION,
        "encryption_key_generation": 2,
        "encryption_key_backup_dir": str(managed_host.directory / "backups"),
    }
    for role, variables in (("tls", {**MUTUAL_TLS, "tls_key_type": "ECDSA"}), ("encryption", rotation_variables)):
        last_task_number = next(
            number for number in itertools.count(3, 3) if not managed_host.kill_play_at_task(number, role, **variables)
        )
        assert last_task_number > 6
    assert_mutual_tls(managed_host.database)
    assert_encrypted(managed_host, "2")
