"""A server that already has certificates, a protocol list, audit settings and an administrator's option file."""

import json

import pytest

from tests.support.certificates import PEM, issue_certificate, serialize_key
from tests.support.cve_feeds import build_json_feed, build_product, build_record

PERMISSIONS = {"server_allow_restart": True}
EXISTING_OPTIONS = """[mariadb]
ssl-ca = /etc/own/cert.pem
ssl-cert = /etc/own/cert.pem
ssl-key = /etc/own/key.pem
tls-version = TLSv1.3
plugin-load-add = server_audit
server-audit-logging
server-audit-output-type = syslog
server-audit-events = TABLE,QUERY_DDL
"""
# Clients parse this as the user dba and the quoted password.
LOGIN_FILE = """!include /etc/absent.cnf
[client]
user=nobody
[client]
  user = dba
[mysql]
password="Dba#pass-w0rd!" # set in 2019
"""
AUDIT_SETTINGS_QUERY = "SELECT @@server_audit_output_type, @@server_audit_events"


@pytest.fixture(scope="module", name="database")
def configure_database(managed_host):
    database = managed_host.database
    certificate, key = issue_certificate("127.0.0.1")
    database.run_sql("GRANT ALL ON *.* TO dba@localhost IDENTIFIED BY 'Dba#pass-w0rd!' WITH GRANT OPTION")
    files = {
        "/etc/own/cert.pem": certificate.public_bytes(PEM).decode(),
        "/etc/own/key.pem": serialize_key(key).decode(),
        database.run_shell("ls -d /etc/mysql/conf.d /etc/my.cnf.d 2>/dev/null || true") + "/own.cnf": EXISTING_OPTIONS,
        "/root/.my.cnf": LOGIN_FILE,
    }
    for path, text in files.items():
        database.run_shell(f"mkdir -p /etc/own && printf %s %s >{path}", "%s", text)
    database.run_shell("systemctl restart mariadb")
    return database


@pytest.mark.parametrize(
    ("variables", "message"),
    [({"tls_version": "TLSv1.2"}, "has tls_version=TLSv1.3"), ({"tls_names": ["db"]}, "tls_replace_certificates")],
    ids=["version", "names"],
)
def test_tls_role_fails_when_it_would_replace_existing_tls_settings(managed_host, database, variables, message):
    pid = database.get_pid()
    play = managed_host.try_role("tls", tls_level="required", **PERMISSIONS, **variables)
    assert play.exit_status and message in play.output, play.output
    assert database.get_pid() == pid


def test_tls_role_keeps_existing_certificate_and_protocol_list(managed_host, database):
    managed_host.apply_role("tls", tls_level="required", **PERMISSIONS)
    assert database.try_login("--skip-ssl").failed
    assert database.try_login("--ssl-ca=/etc/own/cert.pem --ssl-verify-server-cert").succeeded
    assert database.run_sql("SELECT @@tls_version") == "TLSv1.3"
    assert not managed_host.apply_role("tls", tls_level="required", **PERMISSIONS).changed


def test_audit_role_extends_existing_events_and_fails_on_runtime_only_setting(managed_host, database):
    database.run_sql("SET GLOBAL server_audit_events = 'QUERY'")
    play = managed_host.try_role("audit", audit_level="connections", **PERMISSIONS)
    assert play.exit_status and "server_audit_events=QUERY" in play.output
    database.run_sql("SET GLOBAL server_audit_events = 'TABLE,QUERY_DDL'")
    managed_host.apply_role("audit", audit_level="connections", **PERMISSIONS)
    assert database.run_sql(AUDIT_SETTINGS_QUERY).split() == ["syslog", "CONNECT,TABLE,QUERY_DDL"]
    assert not managed_host.apply_role("audit", audit_level="connections", **PERMISSIONS).changed


def test_mutual_tls_fails_when_account_requires_only_a_cipher(managed_host, database):
    database.run_sql("CREATE USER cipher@'%' IDENTIFIED BY 'C1pher-password!' REQUIRE CIPHER 'TLS_AES_256_GCM_SHA384'")
    play = managed_host.try_role("tls", tls_level="mutual", **PERMISSIONS)
    database.run_sql("DROP USER cipher@'%'")
    assert play.exit_status and "cipher@%" in play.output, play.output
    assert not play.changed


def test_hardening_role_creates_accounts_with_require_x509_after_mutual_tls(managed_host, database):
    database.run_sql("CREATE USER open@'192.0.2.%'")
    if database.run_shell("mariadb --version | grep -c 'from 11.8' || true") == "1":
        database.run_sql(
            "INSTALL SONAME 'auth_parsec'; CREATE USER salted@localhost IDENTIFIED VIA parsec USING PASSWORD('')"
        )
        database.run_sql("CREATE USER kept@localhost IDENTIFIED VIA parsec USING PASSWORD('Kept-passw0rd')")
    managed_host.apply_role("tls", tls_level="mutual", **PERMISSIONS)
    shop = {"name": "shop", "host": "192.0.2.1", "database": "shop", "access": "read", "password": "Sh0p-password!"}
    play = managed_host.apply_role("hardening", hardening_level="on", hardening_accounts=[shop], **PERMISSIONS)
    assert database.run_sql("SELECT COUNT(*) FROM mysql.user WHERE User IN ('open', 'salted')") == "0"
    assert "kept@" not in play.output
    assert database.run_sql("SHOW CREATE USER shop@'192.0.2.1'").endswith("REQUIRE X509")


def test_server_role_masks_secret_settings_in_journal_and_output(managed_host, database):
    settings = {"wsrep_sst_auth": "sst:hunter2", "no_such_password": "hunter2"}
    play = managed_host.try_role("server", "-vvv", "--diff", server_settings=settings, **PERMISSIONS)
    assert play.exit_status and "no_such_password=(hidden)" in play.output
    assert "hunter2" not in play.output
    journal = database.run_shell("journalctl --no-pager --quiet | grep ansible")
    assert "rollout_step" in journal
    assert "hunter2" not in journal


def test_audit_matches_cves_against_version_of_running_server(managed_host, database, labkit):
    (labkit.directory / "feed.json").write_bytes(build_json_feed(build_record(1, build_product(StartIncluding="10.6"))))
    labkit("cve", "import", "feed.json", "--db", "cve.sqlite")
    result = labkit("audit", "-i", managed_host.fleet.inventory, "--cve-db", "cve.sqlite", "--format", "json")
    findings = {finding["id"]: finding for finding in json.loads(result.stdout)["findings"]}
    assert findings["version.vulnerabilities"]["subjects"] == ["CVE-2020-0001 (7.5): may be affected"]
    assert findings["privileges.escalation"]["subjects"] == ["dba@localhost"]
