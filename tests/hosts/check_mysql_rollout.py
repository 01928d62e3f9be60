"""A MySQL primary and a replica with super_read_only, from no control to all and back, under a client that writes."""

import pytest

from tests.hosts.clients import Writer
from tests.hosts.conftest import ManagedHost, start_replicated_servers
from tests.support.waiting import wait_until

SHARED = {"server_allow_restart": True, "encryption_allow_rewrite": True, "tls_ca_dir": "ca", "tls_clients": ["app"]}
REPORTER = {"name": "reporter", "host": "%", "database": "shop", "access": "read", "password": "Rep0rter-password"}
EVERY_CONTROL = {
    "tls_level": "mutual",
    "encryption_level": "full",
    "hardening_level": "on",
    "hardening_accounts": [REPORTER],
}
CLIENT_OPTIONS = (
    "[client]\nssl-ca = ca/ca-cert.pem\nssl-cert = ca/clients/app-cert.pem\nssl-key = ca/clients/app-key.pem\n"
)
ACCOUNTS_QUERY = "SELECT User, Host, ssl_type, HEX(authentication_string) FROM mysql.user; SELECT * FROM mysql.db"
OVERRIDE_FILE = "/etc/mysql/conf.d/zzzz-sabotage.cnf"


@pytest.fixture(scope="module")
def servers(request):
    return start_replicated_servers(request, "mysql")


@pytest.fixture(scope="module")
def controller(servers, tmp_path_factory):
    return ManagedHost(servers.fleet, tmp_path_factory.mktemp("controller"), "databases")


def test_rollout_and_rollback_lose_no_row_and_refuse_no_client(servers, controller):
    def apply_levels(**variables):
        starts = servers.count_starts()
        play = controller.apply_role("rollout", **SHARED, **variables)
        assert servers.count_starts() == [count + 1 for count in starts]
        assert servers.replica.run_sql("SELECT @@super_read_only") == "1"
        return play.output

    option_file = controller.directory / "app.cnf"
    with Writer(servers.fleet, option_file) as writer:
        wait_until(lambda: writer.acknowledged_ids, timeout=30)
        assert "reconnected over verified TLS" in apply_levels(tls_level="offered", tls_replace_certificates=True)
        play = controller.try_role("rollout", **SHARED, **EVERY_CONTROL)
        assert play.exit_status and "tls: app@%: connects in plaintext" in play.output, play.output
        assert "tls: repl@%" not in play.output
        option_file.write_text(CLIENT_OPTIONS)

        accounts = [database.run_sql(ACCOUNTS_QUERY) for database in servers.hosts]
        servers.replica.run_shell(f"printf '[mysqld]\\ndefault_table_encryption = OFF\\n' >{OVERRIDE_FILE}")
        play = controller.try_role("rollout", **SHARED, **EVERY_CONTROL, tls_allow_lockout=["app@%"])
        servers.replica.run_shell(f"rm {OVERRIDE_FILE}")
        assert play.exit_status and "was rolled back" in play.output and "marker is readable" in play.output, (
            play.output
        )
        assert [database.run_sql(ACCOUNTS_QUERY) for database in servers.hosts] == accounts

        output = apply_levels(**EVERY_CONTROL, tls_allow_lockout=["app@%"])
        assert output.count("Verified encryption") == output.count("Verified hardening") == 2
        assert servers.replica.run_shell("grep -c 4111-card /var/lib/mysql/shop/orders.ibd || true") == "0"
        apply_levels(tls_level="offered", encryption_level="off", hardening_level="off")
        option_file.unlink()
        assert "reconnected over plaintext" in apply_levels(tls_level="off", tls_allow_lockout=["app@%"])
    servers.wait_until_in_sync()
    assert writer.refusals == []
    assert [writer.find_lost_ids(database) for database in servers.hosts] == [set(), set()]
    gtid_sets = {database.run_sql("SELECT @@gtid_executed") for database in servers.hosts}
    assert len(gtid_sets) == 1, "the replica has transactions of its own"
    assert [database.find_probe_remains() for database in servers.hosts] == ["", ""]


def test_role_refuses_member_of_group_replication(servers, controller):
    servers.primary.run_sql(
        "SET sql_log_bin = 0; INSTALL PLUGIN group_replication SONAME 'group_replication.so';"
        "SET GLOBAL group_replication_group_name = 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa'"
    )
    play = ManagedHost(servers.fleet, controller.directory).try_role("tls", tls_level="offered")
    assert play.exit_status and "a member of Group Replication" in play.output and not play.changed
