"""For each flavour, a server with every fault and one that labkit's roles have hardened."""

import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory as labs
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from tests.support import ROOT
from tests.support.audit_cli import HOSTILE_NAME
from tests.support.cli import Labkit
from tests.support.plain_servers import (
    FLAVOURS,
    open_test_database,
    restart_server,
    run_plain_server,
    run_sql,
    write_options,
)

FAULTS = {
    "local_infile": True,
    "secure_file_priv": "",
    "sql_mode": "",
    "allow_suspicious_udfs": None,
    "innodb_flush_log_at_trx_commit": 2,
    "innodb_doublewrite": False,
    "sync_binlog": 0,
    "slow_query_log": True,
}
FLAVOUR_FAULTS = {
    "mariadb": {
        "version": "10.5.8-MariaDB",
        "secure_auth": False,
        "tls_version": "TLSv1.1,TLSv1.2",
        "ssl_cipher": "DEFAULT:@SECLEVEL=0",
        "plugin_load_add": "auth_pam_v1;file_key_management",
    },
    "mysql": {"mysql_native_password": True},
}


def write_expired_certificate(directory):
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=old")
    end = datetime(2020, 2, 3, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, end - timedelta(days=365), end)
    pem = serialization.Encoding.PEM
    (directory / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (directory / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return {"ssl_cert": directory / "cert.pem", "ssl_ca": directory / "cert.pem", "ssl_key": directory / "key.pem"}


def create_accounts(server):
    is_mariadb = server.flavour == "mariadb"
    native = "IDENTIFIED BY" if is_mariadb else "IDENTIFIED WITH mysql_native_password BY"
    run_sql(
        server,
        f"CREATE USER ''@localhost, open@'10.0.0.%', `{HOSTILE_NAME}`@'10.0.0.9'",
        "CREATE USER root@'%' IDENTIFIED BY 'Str0ng-enough', nested@'%.example.org' IDENTIFIED BY 'Str0ng-enough'",
        "CREATE USER named@localhost IDENTIFIED BY 'NAMED'",
        "CREATE USER locked@'%' ACCOUNT LOCK",
        f"CREATE USER common@localhost {native} 'Password123'",
        "CREATE USER powerless@'127.0.0.1' IDENTIFIED BY 'Str0ng-enough'",
        "CREATE ROLE outer_role, inner_role",
        "GRANT FILE, SUPER ON *.* TO inner_role, locked@'%'",
        "GRANT inner_role TO outer_role",
        "GRANT outer_role TO nested@'%.example.org'",
        "GRANT SELECT ON `m%`.* TO named@localhost",
        "DELETE FROM mysql.proxies_priv WHERE Host != 'localhost'",  # MariaDB's installer adds this host's name
        "GRANT CREATE USER ON *.* TO named@localhost",
        "CREATE TABLE lab.plain (i INT PRIMARY KEY)",
        "CREATE TABLE lab.isam (i INT) ENGINE = MyISAM",
        "GRANT SELECT ON lab.plain TO common@localhost WITH GRANT OPTION",
        *(["CREATE USER pam@'10.0.0.7' IDENTIFIED VIA pam"] if is_mariadb else []),
    )


@pytest.fixture(scope="session")
def faulty_servers(tmp_path_factory):
    with (
        run_plain_server(tmp_path_factory.mktemp("a"), "mariadb") as mariadb,
        run_plain_server(tmp_path_factory.mktemp("a"), "mysql") as mysql,
    ):
        for server in (mariadb, mysql):
            (server.datadir / "keys.txt").write_text(f"1;{'ab' * 32}\n")
            faults = FAULTS | FLAVOUR_FAULTS[server.flavour] | write_expired_certificate(server.tls_dir)
            if server is mariadb:
                faults["file_key_management_filename"] = server.datadir / "keys.txt"
            write_options(server, faults)
            restart_server(server)
            create_accounts(server)
            open_test_database(server)
            for path in (server.datadir, server.log_dir, server.tls_dir):
                path.chmod(0o755)
            for path in (server.error_log, server.tls_dir / "key.pem", server.option_dir / "60-test.cnf"):
                path.chmod(0o664 if path.suffix != ".cnf" else 0o666)
        yield {"mariadb": mariadb, "mysql": mysql}


@pytest.fixture(scope="session")
def hardened_servers(tmp_path_factory):
    user = Labkit(tmp_path_factory.mktemp("s"))
    levels = {"tls_level": "required", "tls_version": "TLSv1.3", "encryption_level": "full", "hardening_level": "on"}
    settings = {"skip_show_database": None, "sync_binlog": 1}
    hosts = {flavour: {"server_flavour": flavour, "instance_settings": settings} for flavour in FLAVOURS}
    hosts["mariadb"]["audit_level"] = "connections"
    inventory = {
        "machines": {"hosts": {"localhost": {}}},
        "instances": {"hosts": hosts, "vars": levels},
        "all": {"vars": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}},
    }
    (user.directory / "lab.yml").write_text(yaml.safe_dump(inventory))
    try:
        done = user.run_command(
            "ansible-playbook", "playbooks/internal_provision_lab.yml", "-i", user.directory / "lab.yml", cwd=ROOT
        )
        assert done.returncode == 0, done.stdout + done.stderr
        servers = {flavour: Server.load_from_directory(user.labs / "lab" / flavour) for flavour in FLAVOURS}
        for server in servers.values():
            table = ("CREATE TABLE lab.secret (i INT PRIMARY KEY)", "INSERT INTO lab.secret VALUES (1)")
            run_sql(server, *table, "FLUSH TABLES lab.secret FOR EXPORT")
        yield servers
    finally:
        labs.remove_lab(user.labs / "lab")


@pytest.fixture(params=FLAVOURS)
def faulty(request, faulty_servers):
    return faulty_servers[request.param]


@pytest.fixture(params=FLAVOURS)
def hardened(request, hardened_servers):
    return hardened_servers[request.param]
