"""The auth role on a managed server: validation, check mode, server_allow_restart, pam_oath and revocation."""

import pytest

ALICE_VARIABLES = {"auth_level": "totp", "auth_module": "oath", "auth_users": [{"name": "alice"}]}
HELPER_DIRECTORY = "$(mariadb -Ne 'SELECT @@plugin_dir')/auth_pam_tool_dir"
SECRET_FILE = "/var/lib/labkit-auth/secrets/alice"


def can_log_in(database):
    code = f"head -1 {SECRET_FILE} | oathtool --totp -b -"
    return database.host.run(f"{code} | setsid -w mariadb --no-defaults -u alice -punix -e 'SELECT 1'").succeeded


@pytest.fixture(scope="module")
def unix_account(managed_host):
    managed_host.database.run_shell("useradd alice && echo alice:unix | chpasswd && apt-get -qq install oathtool")


@pytest.fixture(scope="module")
def pending_play(managed_host, unix_account):
    """Enrol alice without server_allow_restart. Return the server's previous process id, and the play."""
    return managed_host.database.get_pid(), managed_host.apply_role("auth", **ALICE_VARIABLES)


@pytest.fixture(scope="module")
def restart_play(managed_host, pending_play):
    """Return the secret of the first enrolment, and the play that loaded the plugin afterwards."""
    secret = managed_host.database.run_shell(f"head -1 {SECRET_FILE}")
    return secret, managed_host.apply_role("auth", "-vvv", "--diff", **ALICE_VARIABLES, server_allow_restart=True)


def test_auth_role_fails_before_any_change_when_user_has_no_unix_account(managed_host):
    play = managed_host.try_role("auth", **ALICE_VARIABLES)
    assert play.exit_status and "alice has no Unix account" in play.output
    assert not managed_host.database.host.file("/etc/pam.d/labkit").exists


def test_auth_role_shows_diff_and_changes_nothing_in_check_mode(managed_host, unix_account):
    play = managed_host.apply_role("auth", "--check", "--diff", **ALICE_VARIABLES, server_allow_restart=True)
    assert "+auth requisite pam_unix.so" in play.output and "alice@localhost: logs in through PAM" in play.output
    assert not any(
        managed_host.database.host.file(path).exists for path in ("/etc/pam.d/labkit", "/var/lib/labkit-auth")
    )


def test_auth_role_changes_no_account_without_allow_restart(managed_host, pending_play):
    pid, play = pending_play
    assert "Pending until the server has restarted" in play.output
    assert (
        managed_host.database.get_pid(),
        managed_host.database.run_sql("SELECT 1 FROM mysql.user WHERE User = 'alice'"),
    ) == (pid, "")


def test_auth_role_fails_when_pam_helper_is_not_executable(managed_host, unix_account):
    managed_host.database.run_shell(f"chmod u-x {HELPER_DIRECTORY}")
    play = managed_host.try_role("auth", **ALICE_VARIABLES, server_allow_restart=True)
    managed_host.database.run_shell(f"chmod u+x {HELPER_DIRECTORY}")
    assert play.exit_status and "one PAM login would kill the server" in play.output


def test_auth_role_keeps_first_secret_and_enables_login_with_allow_restart(managed_host, restart_play):
    secret, play = restart_play
    assert secret not in play.output
    assert managed_host.database.run_shell(f"head -1 {SECRET_FILE}") == secret
    assert can_log_in(managed_host.database)


def test_auth_role_revokes_user_without_allow_restart(managed_host, restart_play):
    managed_host.apply_role("auth", **ALICE_VARIABLES | {"auth_users": [{"name": "alice", "state": "revoked"}]})
    assert managed_host.database.run_shell("grep -rl alice /var/lib/labkit-auth || true") == ""
    assert "'invalid'" in managed_host.database.run_sql("SHOW CREATE USER alice@localhost")
