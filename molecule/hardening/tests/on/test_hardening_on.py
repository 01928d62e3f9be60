import json
import subprocess

from tests.hosts.fleet import Fleet


def test_hardening_drops_insecure_accounts_and_keeps_socket_accounts(database):
    accounts = database.run_sql("SELECT CONCAT(User, '@', Host) FROM mysql.user WHERE is_role = 'N'").split()
    expected_accounts = {
        "root@localhost",
        "mysql@localhost",
        "mariadb.sys@localhost",
        "app@127.0.0.1",
        "reporter@127.0.0.1",
    }
    assert set(accounts) == expected_accounts
    assert database.try_login("").succeeded


def test_server_rejects_weak_password(database):
    assert "ERROR 1819" in database.host.run("mariadb -e \"CREATE USER weak IDENTIFIED BY 'weak'\"").stderr


def test_read_account_can_select_and_cannot_delete(database):
    client = "mariadb --no-defaults -N -h 127.0.0.1 -u reporter -pReporter-password-1 shop -e %s"
    assert database.run_shell(client, "SELECT COUNT(*) FROM orders") == "1000"
    assert "ERROR 1142" in database.host.run(client, "DELETE FROM orders").stderr


def test_datadir_cannot_be_listed_by_other_users(database):
    assert "Permission denied" in database.host.run("runuser -u nobody ls /var/lib/mysql").stderr


def test_audit_over_ssh_passes_hardening_rules(database):
    command = ["labkit", "audit", "-i", Fleet("hardening").inventory, "--limit", database.name, "--format", "json"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    findings = {finding["id"]: finding for finding in json.loads(result.stdout)["findings"]}
    assert {finding["status"] for finding in findings.values() if finding["role"] == "hardening"} == {"pass"}
    assert [findings[rule]["status"] for rule in ("process.user", "process.alone", "files.options")] == ["pass"] * 3
    assert findings["encryption.on-disk"]["status"] == "fail"
    assert result.returncode == 1
