"""The current roles on a server configured by a released labkit: its encrypted data, keys, secrets and records."""

import lzma
import os
import shlex
import subprocess

import pytest

from tests.hosts.check_auth import SECRET_FILE, can_log_in
from tests.hosts.check_encryption import KEY_IDS_QUERY
from tests.hosts.conftest import ManagedHost
from tests.hosts.fleet import SYSTEMS, Fleet
from tests.support import ROOT, format_fixture_id, list_stored_fixtures

SYSTEM = "debian12"  # the datadir is MariaDB 10.11's
pytestmark = pytest.mark.skipif(SYSTEM not in SYSTEMS, reason=f"the stored files are those of {SYSTEM}")

HOME = "/etc/mysql/labkit"
CHECKSUM_COMMAND = f"sha256sum {HOME}/keys/* {HOME}/tls/* {HOME}/hardening-removed.sql {SECRET_FILE}"
RESTORE_SCRIPT = """
set -eu
systemctl stop mariadb
rm -r /var/lib/mysql
tar --extract --directory /
useradd alice && echo alice:unix | chpasswd
apt-get -qq install libpam-google-authenticator oathtool
systemctl start mariadb
"""


@pytest.fixture(scope="module", params=list_stored_fixtures("mariadb-host"), ids=format_fixture_id)
def stored_host(request):
    return request.param


@pytest.fixture(scope="module")
def managed_host(request, stored_host, tmp_path_factory):
    fleet = Fleet(f"stored-{os.getpid()}")
    request.addfinalizer(fleet.down)
    fleet.up([SYSTEM])
    argv = ["ssh", "-F", fleet.ssh_config, "db1", f"sudo sh -c {shlex.quote(RESTORE_SCRIPT)}"]
    subprocess.run(argv, input=lzma.decompress((stored_host / "files.tar.xz").read_bytes()), check=True)
    return ManagedHost(fleet, tmp_path_factory.mktemp("controller"))


def test_stored_playbook_keeps_every_row_key_certificate_and_secret(managed_host, stored_host, labkit):
    database = managed_host.database
    checksums = database.run_shell(CHECKSUM_COMMAND)
    result = labkit.run_command(
        "ansible-playbook", "-i", managed_host.fleet.inventory, stored_host / "site.yml", cwd=ROOT
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert database.run_shell(CHECKSUM_COMMAND) == checksums
    database.run_shell("systemctl restart mariadb")
    assert database.has_every_row()
    assert database.run_sql(f"{KEY_IDS_QUERY}; SELECT @@max_connections").split() == ["2", "77"]
    assert can_log_in(database)


def test_stored_key_record_detects_wrong_key(managed_host):
    database = managed_host.database
    database.run_shell(f"sed -i.saved 's/^2;..../2;0000/' {HOME}/keys/keys.txt")
    play = managed_host.try_role("encryption", encryption_level="full")
    database.run_shell(f"mv {HOME}/keys/keys.txt.saved {HOME}/keys/keys.txt")
    assert play.exit_status and "differs in key 2" in play.output


def test_disabling_controls_restores_logins_from_stored_records(managed_host):
    database = managed_host.database
    managed_host.apply_role("auth", auth_level="password", server_allow_restart=True)
    managed_host.apply_role("tls", tls_level="off", server_allow_restart=True)
    assert (
        database.run_shell("mariadb --no-defaults -u alice -pold-password -Ne 'SELECT CURRENT_USER()'")
        == "alice@localhost"
    )
    assert database.run_sql("SHOW CREATE USER partner@'%'").endswith("REQUIRE SSL")
    assert database.try_login("--skip-ssl").succeeded
    assert database.has_every_row()
