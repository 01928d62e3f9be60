"""Keys and records that a released labkit left on hosts. tests/hosts/check_stored_host.py runs the roles on them."""

import getpass
import json
import tarfile
from dataclasses import replace

import pytest

from ansible_collections.labkit.lab.plugins.module_utils import keyring
from ansible_collections.labkit.lab.plugins.module_utils.controls.kernel import lab_transition
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from tests.support import format_fixture_id, list_stored_fixtures


@pytest.fixture(scope="module", params=list_stored_fixtures("mariadb-host"), ids=format_fixture_id)
def stored_host(request):
    return request.param


@pytest.fixture(scope="module")
def host_root(stored_host, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    with tarfile.open(stored_host / "files.tar.xz") as archive:
        archive.extractall(root, [member for member in archive if "labkit" in member.name], filter="data")
    return root


@pytest.fixture
def server(host_root):
    return Server.load_from_directory(host_root / "etc/mysql/labkit")


def test_server_loaded_from_stored_description_keeps_every_field(host_root, server):
    assert server.to_fact().items() >= json.loads((host_root / "etc/mysql/labkit/instance.json").read_bytes()).items()


def test_find_wrong_keys_accepts_stored_mariadb_key_file_and_reports_missing_key(host_root, server):
    server = replace(server, datadir=host_root / "var/lib/mysql")
    content = (host_root / "etc/mysql/labkit/keys/keys.txt").read_text()
    assert (keyring.get_highest_key_id("mariadb", content), keyring.find_wrong_keys(server, content)) == (2, {})
    assert list(keyring.find_wrong_keys(server, content.splitlines()[0])) == ["2"]


@pytest.mark.parametrize("fixture", list_stored_fixtures("mysql-keyring"), ids=format_fixture_id)
def test_find_wrong_keys_accepts_stored_mysql_keyring_and_reports_altered_keys(fixture, server):
    server = replace(server, flavour="mysql", datadir=fixture)
    content = (fixture / "keyring").read_text()
    assert (keyring.get_highest_key_id("mysql", content), keyring.find_wrong_keys(server, content)) == (2, {})
    assert len(keyring.find_wrong_keys(server, content.replace('"data":"', '"data":"00'))) == 2


@pytest.mark.parametrize("fixture", list_stored_fixtures("kernel-record"), ids=format_fixture_id)
def test_original_state_loaded_from_stored_record_keeps_every_field(fixture, monkeypatch):
    monkeypatch.setattr(lab_transition, "_RECORD_FILE", fixture / "found.json")
    original = lab_transition.OriginalState.load_record()
    assert original.state.stack == {"apparmor", "bpf", "ipe", "landlock", "tomoyo", "yama"}
    assert (original.state.mode, original.mode_at_boot, original.rate_limit) == ("disabled", "permissive", "5\n")
    assert (original.boot_arguments, original.boot_drop_in) == ([], "")
    assert original.policy_module == json.loads((fixture / "found.json").read_bytes())["policy_module"]


def test_find_wrong_keys_trusts_tablespaces_when_record_contradicts_them(stored_host, server, tmp_path):
    with tarfile.open(stored_host / "files.tar.xz") as archive:
        members = [member for member in archive if member.name.endswith((".ibd", "ibdata1", "keys.txt"))]
        archive.extractall(tmp_path, members, filter="data")
    server = replace(server, datadir=tmp_path / "var/lib/mysql", user=getpass.getuser())
    key_file = tmp_path / "etc/mysql/labkit/keys/keys.txt"
    correct_keys, wrong_keys = key_file.read_text(), f"1;{'ab' * 32}\n2;{'cd' * 32}\n"
    key_file.write_text(wrong_keys)
    keyring.save_fingerprints(server, key_file)
    assert keyring.find_wrong_keys(server, correct_keys) == {}
    assert {name: path.suffix for name, path in keyring.find_wrong_keys(server, wrong_keys).items()}["2"] == ".ibd"
    assert list(keyring.find_wrong_keys(server, wrong_keys)) == ["1", "2"]
