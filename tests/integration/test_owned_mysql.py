"""The roles' modules on a MySQL server that has certificates, a keyring and a password policy of its own.

A private instance is described to them as a real server, which is quicker than a test host.
"""

import json
from dataclasses import replace

import pytest

from ansible_collections.labkit.lab.plugins.module_utils import keyring as keyrings
from ansible_collections.labkit.lab.plugins.module_utils.controls.tls.certificate_files import CertificateFiles
from ansible_collections.labkit.lab.plugins.module_utils.database.tablespace_keys import find_key_uses
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.managed.existing_options import ExistingOptions
from ansible_collections.labkit.lab.plugins.module_utils.sql import SqlError
from ansible_collections.labkit.lab.plugins.modules import encryption_keys, hardening_options_info
from tests.support.plain_servers import read_role_variables, restart_server, run_plain_server, run_sql, write_options

TLS = {"level": "mutual", "key_type": "RSA", "names": ["localhost"], "days": 30, "renew_days": 1}
TLS |= {"has_explicit_names": False, "replace": False}


def use_keyring(server, path):
    files = {
        server.executable.with_name("mysqld.my"): {"read_local_manifest": True},
        server.plugin_dir / "component_keyring_file.cnf": {"read_local_config": True},
        server.manifest_dir / "mysqld.my": {"components": "file://component_keyring_file"},
        server.manifest_dir / "component_keyring_file.cnf": {"path": str(path), "read_only": False},
    }
    for file, content in files.items():
        if file.parent == server.manifest_dir or not file.exists():
            file.write_text(json.dumps(content))
    restart_server(server)


@pytest.fixture(scope="module", name="server")
def start_server(tmp_path_factory):
    with run_plain_server(tmp_path_factory.mktemp("owned"), "mysql") as server:
        yield server


@pytest.fixture
def real_server(server):
    files = {
        "main_option_file": str(InstanceService(server).option_file),
        "live_option_file": str(server.home / "absent.cnf"),
    }
    return replace(server, is_lab=False, login_file=str(server.admin_file), **files)


def test_the_certificate_that_mysql_generated_is_kept_unless_it_is_to_be_replaced(real_server):
    def get_options(**arguments):
        return CertificateFiles(real_server, TLS | arguments, True).provide([], None)

    assert get_options() == {}
    with pytest.raises(TargetError, match="tls_replace_certificates"):
        get_options(has_explicit_names=True)
    assert get_options(replace=True)["ssl_cert"] == f"{real_server.tls_dir}/server-cert.pem"


def test_a_cipher_may_narrow_the_owners_list_and_may_not_leave_it(server, real_server):
    write_options(server, {"ssl_cipher": "ECDHE+AES128+AESGCM"}, "61-cipher.cnf")
    own = ExistingOptions(real_server)
    (server.option_dir / "61-cipher.cnf").unlink()
    narrower = "[mysqld]\nssl-cipher=ECDHE-RSA-AES128-GCM-SHA256\n"
    assert own.merge_into(narrower) == narrower
    with pytest.raises(TargetError, match="choose tls_cipher from those ciphers"):
        own.merge_into("[mysqld]\nssl-cipher=ECDHE-RSA-AES256-GCM-SHA384\n")


def test_a_journal_beside_the_owners_keyring_forbids_a_restart(server, real_server):
    use_keyring(server, server.key_dir / "own")
    keyrings.require_intact_keys(real_server)
    (server.key_dir / "own.backup").write_text('{"version":"1.0","elements":[]}')
    with pytest.raises(TargetError, match=r"own\.backup"):
        keyrings.require_intact_keys(real_server)
    (server.key_dir / "own.backup").unlink()


def test_a_restored_keyring_joins_the_keys_that_the_running_server_has_made_since(server):
    keyring = server.key_dir / "keyring"
    use_keyring(server, keyring)
    run_sql(server, "CREATE TABLE lab.seeded ENCRYPTION 'Y' SELECT 1 AS a")
    run_sql(server, "CREATE TABLE lab.zipped (a INT) ENCRYPTION 'Y' KEY_BLOCK_SIZE = 2")
    run_sql(server, "CREATE TABLESPACE shared ENCRYPTION 'Y'")
    InstanceService(server).stop()
    backup = keyring.read_text()
    assert len(list(find_key_uses("mysql", server.datadir))) == 3
    assert keyrings.find_wrong_keys(server, backup) == {}
    for path in (keyring, server.datadir / "auto.cnf"):  # as on a replica that was seeded with this datadir
        path.unlink()
    InstanceService(server).start()
    run_sql(server, "CREATE TABLE lab.own ENCRYPTION 'Y' SELECT 2 AS a")
    arguments = {"server": server.to_fact(), "path": keyring, "level": "tables", "generation": 1, "backup": backup}
    assert encryption_keys.run_task(arguments | {"allow_rewrite": True, "allow_restart": True}, False)["changed"]
    assert InstanceService(server).get_pid() is None
    InstanceService(server).start()
    assert run_sql(server, "SELECT * FROM lab.seeded, lab.own") == [(1, 2)]


def test_the_password_length_reaches_the_validation_component(server, real_server):
    run_sql(server, "INSTALL COMPONENT 'file://component_validate_password'")
    flavour = read_role_variables("hardening")["__hardening_flavours"]["mysql"]
    policy = {"password_length": 20, "keep_accounts": [], "test_database": "keep", "accounts": [], "file_dir": None}
    write_options(
        server,
        hardening_options_info.run_task(policy | {"server": real_server.to_fact(), "flavour": flavour}, False)[
            "options"
        ],
    )
    restart_server(server)
    with pytest.raises(SqlError, match="1819"):
        run_sql(server, "CREATE USER short@localhost IDENTIFIED BY 'Only-19-characters!'")
