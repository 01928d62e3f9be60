"""The encryption role on a managed server: the allow_* variables, keys, rotation and recovery from failures."""

import hashlib
import json

import pytest

PERMISSIONS = {"server_allow_restart": True, "encryption_allow_rewrite": True}
FULL_ENCRYPTION = {"encryption_level": "full", **PERMISSIONS}
KEY_IDS_QUERY = (
    "SELECT DISTINCT CURRENT_KEY_ID FROM information_schema.INNODB_TABLESPACES_ENCRYPTION WHERE NAME LIKE 'shop/%'"
)


@pytest.fixture(scope="module")
def database(managed_host):
    """The server, with plaintext rows in its binary log."""
    database = managed_host.database
    binlog_options = "[mysqld]\nlog_bin = binlog\nbinlog_format = ROW"
    database.run_shell("echo %s >$(ls -d /etc/mysql/conf.d /etc/my.cnf.d 2>/dev/null)/own.cnf", binlog_options)
    database.run_shell("systemctl restart mariadb")
    database.run_sql(
        "UPDATE shop.orders SET card = CONCAT(card, '!'); UPDATE shop.orders SET card = TRIM('!' FROM card)"
    )
    return database


@pytest.fixture(scope="module")
def key_file(database):
    return f"{database.home}/keys/keys.txt"


@pytest.fixture(scope="module")
def encryption_play(managed_host, database):
    """Kill an encryption play during the server's restart, and return the result of running it again."""
    process = managed_host.start_role("encryption", **FULL_ENCRYPTION)
    database.run_shell(f"timeout 300 sh -c 'until test -e {database.home}/restart-under-way; do sleep 0.02; done'")
    process.kill()
    process.communicate()
    return managed_host.apply_role(
        "encryption", **FULL_ENCRYPTION, encryption_key_backup_dir=str(managed_host.directory / "backups")
    )


@pytest.fixture(scope="module")
def rotation_play(managed_host, encryption_play):
    variables = {"encryption_key_generation": 2, "encryption_key_backup_dir": str(managed_host.directory / "backups")}
    return managed_host.apply_role("encryption", "--diff", "-vvv", **FULL_ENCRYPTION, **variables)


@pytest.fixture
def backups(managed_host, rotation_play):
    """The backups from before and after the rotation."""
    return sorted((managed_host.directory / "backups/db1").iterdir(), key=lambda path: path.stat().st_size)


@pytest.fixture
def saved_key_file(database, key_file, rotation_play):
    """Restore the key file after the test."""
    database.run_shell(f"cp -p {key_file} /root/saved-keys")
    yield
    database.run_shell(f"cp -p /root/saved-keys {key_file}")


@pytest.fixture
def wrong_keys(database, key_file, saved_key_file):
    database.run_shell(f"printf '1;%064d\\n2;%064d\\n' 1 2 >{key_file}")


def test_encryption_role_shows_diff_and_changes_nothing_in_check_mode(managed_host, database):
    pid = database.get_pid()
    play = managed_host.apply_role("encryption", "--check", "--diff", **FULL_ENCRYPTION)
    for expected_text in ('+innodb_encrypt_log = "ON"', "rewrite shop/orders", "restart mariadb.service"):
        assert expected_text in play.output
    assert not database.host.file(database.home).exists
    assert database.get_pid() == pid


def test_encryption_role_changes_nothing_without_allow_rewrite(managed_host, database, key_file):
    pid = database.get_pid()
    play = managed_host.apply_role("encryption", encryption_level="full", server_allow_restart=True)
    assert "PENDING: rewriting shop/by_year" in play.output
    assert database.get_pid() == pid
    assert not database.host.file(key_file).exists


def test_encryption_role_converges_after_play_is_killed_during_restart(database, encryption_play):
    assert database.has_every_row()
    assert database.find_plaintext_tablespaces() == set()
    plaintext_files = database.find_plaintext_files()
    assert "/var/lib/mysql/binlog.000001" in plaintext_files
    assert [path for path in plaintext_files if f"{path}:" not in encryption_play.output] == []
    assert "binlog.000002" not in encryption_play.output


def test_key_rotation_reencrypts_every_table_and_keeps_both_backups(database, key_file, rotation_play, backups):
    assert database.run_sql(KEY_IDS_QUERY) == "2"
    assert database.has_every_row()
    older, newer = backups
    assert newer.read_text() == database.host.file(key_file).content_string
    assert newer.read_text().startswith(older.read_text())
    assert newer.stat().st_mode & 0o777 == 0o600
    assert not [line for line in newer.read_text().split() if line[2:] in rotation_play.output]


def test_roles_fail_without_restart_when_key_file_is_missing(managed_host, database, key_file, saved_key_file):
    pid = database.get_pid()
    database.run_shell(f"rm {key_file}")
    for play in (
        managed_host.try_role("encryption", **FULL_ENCRYPTION),
        managed_host.try_role("tls", tls_level="mutual", server_allow_restart=True),
    ):
        assert play.exit_status and f"{key_file} is missing" in play.output
    assert database.get_pid() == pid
    assert not database.host.file(key_file).exists


def test_encryption_role_rejects_wrong_keys_and_outdated_backup(managed_host, database, backups, wrong_keys):
    pid = database.get_pid()
    play = managed_host.try_role("encryption", **FULL_ENCRYPTION)
    assert play.exit_status and "differs in key 1, 2" in play.output
    older, _ = backups
    play = managed_host.try_role("encryption", **FULL_ENCRYPTION, encryption_key_restore=str(older))
    assert play.exit_status and "lacks key 2" in play.output
    assert database.get_pid() == pid


def test_key_restore_recovers_server_that_fails_to_start(managed_host, database, key_file, backups, wrong_keys):
    assert database.host.run("systemctl restart mariadb").failed
    _, newer = backups
    managed_host.apply_role("encryption", **FULL_ENCRYPTION, encryption_key_restore=str(newer))
    assert database.has_every_row()
    assert database.run_shell(f"cat {key_file}.replaced-*").startswith("1;0000")


def test_key_restore_keeps_working_key_when_backup_matches_only_a_wrong_record(
    managed_host, database, key_file, backups
):
    """As on a replica that was seeded from another server's physical backup."""
    keys = {"1": "ab" * 32, "2": "cd" * 32}
    (managed_host.directory / "replica-keys").write_text("".join(f"{name};{key}\n" for name, key in keys.items()))
    digests = {name: hashlib.sha256(key.encode()).hexdigest()[:32] for name, key in keys.items()}
    database.run_shell("echo %s >/var/lib/mysql/labkit-keys.json", json.dumps({"file": key_file, "keys": digests}))
    play = managed_host.apply_role(
        "encryption", **FULL_ENCRYPTION, encryption_key_restore=str(managed_host.directory / "replica-keys")
    )
    assert "encryption_key_restore is not used" in play.output
    assert database.host.file(key_file).content_string == backups[1].read_text()
    assert digests["1"] not in database.run_shell("cat /var/lib/mysql/labkit-keys.json")


def test_encryption_role_keeps_every_row_when_disabled_and_reenabled(managed_host, database, rotation_play):
    managed_host.apply_role("encryption", encryption_level=False, **PERMISSIONS)  # as YAML reads a bare off
    assert len(database.find_plaintext_tablespaces()) == 4
    assert database.has_every_row()
    managed_host.apply_role("encryption", encryption_level="tables", **PERMISSIONS)
    assert database.find_plaintext_tablespaces() == set()
    assert database.run_sql(KEY_IDS_QUERY) == "2"
    assert database.has_every_row()


def test_key_restore_requires_restart_when_server_runs_with_wrong_keys(managed_host, database, key_file, backups):
    managed_host.apply_role("encryption", encryption_level="off", **PERMISSIONS)
    restore_variables = {"encryption_level": "tables", "encryption_key_restore": str(backups[1])}
    database.run_sql("ALTER TABLE shop.orders ENCRYPTED = YES; SET GLOBAL innodb_fast_shutdown = 0")
    database.run_shell("systemctl stop mariadb; rm /var/lib/mysql/labkit-keys.json")
    database.run_shell(f"printf '1;%064d\\n2;%064d\\n' 1 2 >{key_file}; systemctl start mariadb")
    play = managed_host.try_role("encryption", **restore_variables)
    assert play.exit_status and "the running server uses" in play.output, play.output
    assert database.host.file(key_file).content_string.startswith("1;0000")
    managed_host.apply_role("encryption", **restore_variables, **PERMISSIONS)
    assert database.has_every_row()


def test_encryption_role_generates_no_keys_when_encrypted_data_has_no_record(
    managed_host, database, key_file, encryption_play
):
    """As after restoring a physical backup on a new host."""
    managed_host.apply_role("encryption", encryption_level="off", **PERMISSIONS)
    database.run_sql("ALTER TABLE shop.orders ENCRYPTED = YES; SET GLOBAL innodb_fast_shutdown = 0")
    live_option_file = database.run_shell("find /etc -name zz-labkit.cnf")
    database.run_shell(
        f"mv {key_file} /root/own-keys; rm -r {database.home} {live_option_file} /var/lib/mysql/labkit-keys.json"
    )
    database.run_shell("systemctl restart mariadb")
    play = managed_host.try_role("encryption", **FULL_ENCRYPTION)
    assert play.exit_status and f"{key_file} is missing, with key" in play.output
    assert not database.host.file(key_file).exists

    existing_options = "[mysqld]\nplugin_load_add=file_key_management\nfile_key_management_filename=/etc/own-keys\n"
    database.run_shell(
        f"mv /root/own-keys /etc; echo %s >{live_option_file.replace('zz-labkit', 'own')}; systemctl restart mariadb",
        existing_options,
    )
    play = managed_host.try_role("encryption", **FULL_ENCRYPTION)
    assert play.exit_status and "already has keys of its own (/etc/own-keys)" in play.output
    assert database.has_every_row()
