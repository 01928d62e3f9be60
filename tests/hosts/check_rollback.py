"""Sabotaged rollouts on a primary and a replica. Each must be rolled back on both."""

import pytest

from tests.hosts.conftest import ManagedHost, start_replicated_servers

OVERRIDE_FILE = "/etc/mysql/mariadb.conf.d/zzzz-sabotage.cnf"
UNIT_OVERRIDE_FILE = "/etc/systemd/system/mariadb.service.d/sabotage.conf"
STATE_COMMAND = """
mariadb -Ne "SELECT * FROM mysql.global_priv ORDER BY 1, 2; SELECT * FROM mysql.db ORDER BY 1, 2, 3; SHOW DATABASES;
    SELECT @@have_ssl, @@ssl_cert, @@require_secure_transport, @@local_infile, @@sql_mode, @@innodb_encrypt_tables,
    @@read_only; SELECT PLUGIN_NAME FROM information_schema.PLUGINS WHERE PLUGIN_NAME RLIKE 'pam|audit|password_check'"
mariadb -Ee 'SHOW SLAVE STATUS' | grep -E 'SSL|Running:'
grep -hs = /etc/mysql/mariadb.conf.d/zz-labkit.cnf /etc/mysql/labkit/staged/* | grep -v file_key
find /etc/mysql/labkit -type f 2>/dev/null | grep -E 'pem|accounts|sql$|rollout|requests'
ls /etc/pam.d
"""


@pytest.fixture(scope="module")
def servers(request):
    servers = start_replicated_servers(request, "mariadb")
    servers.primary.run_sql(
        "INSERT INTO shop.orders VALUES (1, '4111-card'); CREATE DATABASE test; GRANT ALL ON test.* TO PUBLIC;"
        "CREATE USER open@'%', alice@localhost IDENTIFIED BY 'old'; GRANT SELECT ON shop.* TO open@'%'"
    )
    for database in servers.hosts:
        database.run_shell("useradd alice && echo alice:unix | chpasswd")
    servers.wait_until_in_sync()
    return servers


@pytest.fixture
def run_sabotaged(servers, tmp_path):
    """Return a function that runs a role with a sabotage on one host, checks the rollback, and returns the play."""

    def run_sabotaged(database, sabotage, repair, role, **variables):
        states = [host.run_shell(STATE_COMMAND) for host in servers.hosts]
        database.run_shell(sabotage)
        play = ManagedHost(servers.fleet, tmp_path, "databases").try_role(role, server_allow_restart=True, **variables)
        database.run_shell(repair)
        assert play.exit_status and play.output.count("the change was rolled back") >= 2, play.output
        assert [host.run_shell(STATE_COMMAND) for host in servers.hosts] == states
        assert [host.find_probe_remains() for host in servers.hosts] == ["", ""]
        servers.primary.run_sql("INSERT INTO shop.orders SELECT MAX(id) + 1, '4111-card' FROM shop.orders")
        servers.wait_until_in_sync()
        return play

    return run_sabotaged


def override_option(option):
    """Return the commands that add and remove an option file that the server reads after labkit's."""
    return f"printf '[mysqld]\\n{option}\\n' >{OVERRIDE_FILE}", f"rm {OVERRIDE_FILE}"


def test_tls_is_rolled_back_on_both_when_primary_accepts_plaintext(servers, run_sabotaged):
    sabotage = override_option("require_secure_transport = OFF")
    play = run_sabotaged(servers.primary, *sabotage, "tls", tls_level="mutual", tls_ca_dir="ca")
    assert "tls failed its verification: a plaintext login was accepted" in play.output


def test_tls_is_rolled_back_on_both_when_channel_cannot_reconnect(servers, run_sabotaged):
    set_cipher = "mariadb -e \"STOP SLAVE; CHANGE MASTER TO MASTER_SSL_CIPHER = '{}'; START SLAVE\""
    servers.replica.run_shell(set_cipher.format("NO-SUCH-CIPHER"))
    play = run_sabotaged(servers.replica, "true", "true", "tls", tls_level="mutual", tls_ca_dir="ca")
    servers.replica.run_shell(set_cipher.format(""))
    assert "replication from 192.0.2.11:3306 fails" in play.output


def test_audit_failing_on_replica_costs_primary_no_restart(servers, run_sabotaged):
    pid = servers.primary.get_pid()
    play = run_sabotaged(
        servers.replica,
        "mv /dev/log /dev/log.hidden",
        "mv /dev/log.hidden /dev/log",
        "audit",
        audit_level="queries",
        audit_output="syslog",
    )
    assert "the marked query is in no log" in play.output
    assert servers.primary.get_pid() == pid


def test_auth_is_rolled_back_on_both_when_pam_accepts_any_password(servers, run_sabotaged):
    sabotage = f"""cd /usr/lib/*/security && mkdir -p $(dirname {UNIT_OVERRIDE_FILE})
        printf "[Service]\\nBindReadOnlyPaths=$PWD/pam_permit.so:$PWD/pam_unix.so\\n" >{UNIT_OVERRIDE_FILE}
        systemctl daemon-reload"""
    repair = f"rm {UNIT_OVERRIDE_FILE} && systemctl daemon-reload"
    play = run_sabotaged(servers.primary, sabotage, repair, "auth", auth_level="pam", auth_users=[{"name": "alice"}])
    assert "auth failed its verification: a wrong password was accepted" in play.output


def test_hardening_restores_primary_accounts_and_keeps_test_database_when_replica_fails(servers, run_sabotaged):
    account = {"name": "app", "host": "%", "database": "shop", "access": "read", "password": "An0ther-password!"}
    accounts = [account, account | {"name": "new"}]
    sabotage = override_option("loose_simple_password_check_digits = 0")
    play = run_sabotaged(servers.replica, *sabotage, "hardening", hardening_level="on", hardening_accounts=accounts)
    assert "hardening failed its verification: allowed: a password with no digit" in play.output
    assert account["password"] not in play.output


def test_encryption_is_rolled_back_before_any_table_is_rewritten(servers, run_sabotaged):
    sabotage = override_option("innodb_encrypt_tables = OFF")
    play = run_sabotaged(
        servers.replica, *sabotage, "encryption", encryption_level="full", encryption_allow_rewrite=True
    )
    assert "encryption failed its verification: a new marker is readable" in play.output
    for database in servers.hosts:
        assert (
            database.run_sql("SELECT NAME FROM information_schema.INNODB_TABLESPACES_ENCRYPTION WHERE MIN_KEY_VERSION")
            == ""
        )
