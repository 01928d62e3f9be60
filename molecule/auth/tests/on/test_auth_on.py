STATE_DIRECTORY = "/var/lib/labkit-auth"


def generate_code(database, user):
    return database.run_shell(f"grep -oP 'secret=\\K\\w+' {STATE_DIRECTORY}/handouts/{user}.txt | oathtool --totp -b -")


def can_log_in(database, user, password, code, options):
    client = f"setsid -w mariadb --no-defaults -u {user} -p{password} {options} -e 'SELECT 1'"
    return database.host.run(f"echo {code} | {client}").succeeded


def test_login_requires_unix_password_and_unused_code(database):
    code, tls = generate_code(database, "alice"), f"-h 127.0.0.1 --ssl-ca={database.home}/tls/ca-cert.pem"
    assert not can_log_in(database, "alice", "old-password", code, tls)
    assert not can_log_in(database, "alice", "unix-password", "", tls)
    assert can_log_in(database, "alice", "unix-password", code, tls)
    assert not can_log_in(database, "alice", "unix-password", code, tls)


def test_new_account_logs_in_over_socket(database):
    assert can_log_in(database, "bob", "unix-password", generate_code(database, "bob"), "--protocol=socket")


def test_only_network_account_requires_tls(database):
    assert "REQUIRE SSL" in database.run_sql("SHOW CREATE USER alice@'%'")
    assert "REQUIRE" not in database.run_sql("SHOW CREATE USER bob@localhost")


def test_secret_is_unreadable_by_server_user(database):
    result = database.host.run(
        f"setpriv --reuid=mysql --regid=mysql --clear-groups cat {STATE_DIRECTORY}/secrets/alice"
    )
    assert "Permission denied" in result.stderr


def test_application_account_logs_in_without_code(database):
    assert database.try_login(f"--ssl-ca={database.home}/tls/ca-cert.pem").succeeded
