"""The roles' preflight and their order, on a MariaDB primary whose clients and replica are connected."""

import pytest

from tests.hosts.clients import Writer
from tests.hosts.conftest import ManagedHost, start_replicated_servers
from tests.hosts.fleet import SYSTEMS
from tests.support import ROOT
from tests.support.certificates import PEM, issue_certificate, serialize_key
from tests.support.waiting import wait_until

PERMISSIONS = {"server_allow_restart": True}
FILES_COMMAND = "find /etc/mysql /etc/pam.d -type f ! -name .lock ! -name instance.json | sort | xargs sha256sum"


@pytest.fixture(scope="module")
def servers(request):
    """The replica uses file positions, and that of the guide uses GTIDs."""
    servers = start_replicated_servers(request, "mariadb", SYSTEMS[:1] * 2)
    servers.replica.run_sql("STOP SLAVE; CHANGE MASTER TO MASTER_USE_GTID = no; START SLAVE")
    return servers


@pytest.fixture(scope="module")
def build_controller(servers, tmp_path_factory):
    directory = tmp_path_factory.mktemp("controller")
    return lambda hosts="databases": ManagedHost(servers.fleet, directory, hosts)


@pytest.fixture
def writer(servers):
    servers.primary.run_sql("DELETE FROM shop.orders")
    with Writer(servers.fleet) as writer:
        wait_until(lambda: writer.acknowledged_ids, timeout=30)
        yield writer
    assert writer.refusals == []


@pytest.fixture
def unchanged_servers(servers):
    def read_state():
        return [(database.get_pid(), database.run_shell(FILES_COMMAND)) for database in servers.hosts]

    before = read_state()
    yield
    assert read_state() == before


def test_lab_and_matrix_refuse_hosts_with_clients_or_replication(servers, writer, labkit):
    lab = labkit.run_command("ansible-playbook", "-i", servers.fleet.inventory, "playbooks/lab.yml", cwd=ROOT)
    output = " ".join(lab.stdout.split())
    assert lab.returncode and "changed=0" in output and "changed=1" not in output
    assert "own server is in use" in output and "192.0.2.11" in output
    plan = labkit("matrix", "plan", "-i", servers.fleet.inventory)
    assert plan.returncode == 2 and "labkit_allow_live_server" in plan.stderr
    (labkit.directory / "allow.ini").write_text("[all:vars]\nlabkit_allow_live_server=true\n")
    assert labkit("matrix", "plan", "-i", servers.fleet.inventory, "-i", "allow.ini").returncode == 0


def test_mutual_tls_without_common_authority_names_replica_and_client(build_controller, writer, unchanged_servers):
    play = build_controller().try_role("tls", tls_level="mutual", **PERMISSIONS)
    assert play.exit_status and "tls: app@%: " in play.output and "tls: repl@%: " in play.output, play.output
    assert "if tls_ca_dir is set" in play.output and "the preflight failed on db1" in play.output


def test_serial_play_that_has_changed_the_replica_still_names_it_on_the_primary(servers, build_controller):
    controller = build_controller("db2,db1")
    play = controller.try_role("tls", play_keywords={"serial": 1}, tls_level="required")
    controller.apply_role("tls", tls_level="off")
    assert play.exit_status and "fatal: [db1]" in play.output and "tls: repl@%: " in play.output, play.output


def test_stricter_controls_on_replica_alone_name_its_source(build_controller, unchanged_servers):
    levels = {"hardening_level": "on", "encryption_level": "tables", "encryption_allow_rewrite": True}
    play = build_controller("db2").try_role("rollout", **levels, **PERMISSIONS)
    assert play.exit_status, play.output
    for control in ("hardening", "encryption"):
        assert f"{control}: 192.0.2.11:3306: is a source outside this play" in play.output


def test_changes_to_accounts_in_use_are_named_in_check_mode(servers, build_controller, writer, unchanged_servers):
    servers.primary.run_shell("useradd app")
    account = {"name": "app", "host": "%", "database": "shop", "access": "read", "password": "An0ther-password!"}
    variables = {"hardening_level": "on", "hardening_accounts": [account], "tls_level": "offered"}
    play = build_controller("db1").try_role(
        "rollout", "--check", **variables, auth_level="pam", auth_users=[{"name": "app"}]
    )
    assert play.exit_status and account["password"] not in play.output
    assert "hardening: app@%: its password would change" in play.output
    assert "hardening: repl@%: is a replica outside this play" in play.output
    assert "auth: app@%: its current credentials would stop working" in play.output
    assert "its Unix user is locked or has no password" in play.output


def test_audit_log_larger_than_free_space_is_named(build_controller, unchanged_servers):
    play = build_controller().try_role("audit", audit_level="queries", audit_file_megabytes=10**7, **PERMISSIONS)
    assert play.exit_status and "audit: /var/log/mysql: its file system would fill" in play.output, play.output


def test_replica_applies_earlier_statements_before_it_becomes_stricter(servers, build_controller):
    """The delay keeps statements that the new options reject in the relay log until the play has begun."""
    servers.replica.run_sql("STOP SLAVE; CHANGE MASTER TO MASTER_DELAY = 25; START SLAVE")
    servers.primary.run_sql(
        "CREATE USER weak@'%' IDENTIFIED BY 'weak'; CREATE TABLE shop.plain (id INT) ENCRYPTED = NO"
    )
    levels = {"hardening_level": "on", "encryption_level": "tables", "encryption_allow_rewrite": True}
    play = build_controller().apply_role("rollout", **levels, **PERMISSIONS)
    assert "Verified replication" in play.output
    assert servers.replica.run_sql(
        "SELECT User FROM mysql.user WHERE User = 'weak'; SHOW TABLES FROM shop"
    ).split() == ["weak", "orders", "plain"]
    servers.replica.run_sql("STOP SLAVE; CHANGE MASTER TO MASTER_DELAY = 0; START SLAVE")


def test_tls_and_auth_pass_check_mode_and_share_one_restart(servers, build_controller):
    for database in servers.hosts:
        database.run_shell("useradd alice && echo alice:unix | chpasswd")
    variables = {"tls_level": "required", "auth_level": "pam", "auth_users": [{"name": "alice", "host": "%"}]}
    controller, starts = build_controller(), servers.count_starts()
    assert "alice@%: logs in through PAM" in controller.apply_role(["tls", "auth"], "--check", **variables).output
    assert "PENDING: a restart" in controller.apply_role(["tls", "auth"], **variables).output
    play = controller.apply_role(["tls", "auth"], **variables, **PERMISSIONS)
    assert "Verified auth" in play.output and "reconnected over verified TLS" in play.output
    assert servers.count_starts() == [count + 1 for count in starts]
    assert servers.replica.run_sql("SELECT plugin FROM mysql.user WHERE User = 'alice'") == "pam"
    assert not controller.apply_role(["tls", "auth"], **variables, **PERMISSIONS).output.count("changed: [")


def test_dropping_a_name_of_the_certificate_names_tls_clients(servers, build_controller):
    play = build_controller("db1").try_role("tls", tls_level="required", tls_names=["other"])
    assert play.exit_status and "tls: repl@%: " in play.output and "a certificate for db1" in play.output, play.output


def test_restart_keeps_run_time_read_only_mode_unless_its_setting_changes(servers, build_controller):
    controller = build_controller("db1")
    controller.apply_role("server", server_settings={"read_only": True}, **PERMISSIONS)
    assert servers.primary.run_sql("SELECT @@read_only; SET GLOBAL read_only = OFF") == "1"
    controller.apply_role("server", server_settings={"read_only": True, "max_connections": 99}, **PERMISSIONS)
    assert servers.primary.run_sql("SELECT @@read_only, @@max_connections").split() == ["0", "99"]


def test_certificate_on_hosts_is_used_and_stopped_channel_stays_stopped(servers, build_controller):
    certificate, key = issue_certificate("192.0.2.11")
    for database in servers.hosts:
        database.run_shell(
            "printf %s %s >/root/both.pem", "%s", serialize_key(key).decode() + certificate.public_bytes(PEM).decode()
        )
    servers.replica.run_sql("STOP SLAVE")
    files = dict.fromkeys(("tls_ca_file", "tls_cert_file", "tls_key_file"), "/root/both.pem")
    play = build_controller().apply_role(
        "tls", "-vvv", "--diff", tls_level="required", tls_remote_src=True, **files, **PERMISSIONS
    )
    assert serialize_key(key).decode().splitlines()[1] not in play.output
    assert servers.primary.run_shell(f"grep -rl PRIVATE {servers.primary.home} | xargs stat -c %a | sort -u") == "600"
    assert servers.read_channel()["Replica_IO_Running"] == servers.read_channel()["Replica_SQL_Running"] == "No"
    servers.replica.run_sql("START SLAVE")
    servers.primary.run_sql("INSERT INTO shop.orders VALUES (0, '')")
    servers.wait_until_in_sync()
    assert servers.read_channel()["Source_SSL_Verify_Server_Cert"] == "Yes"
