def test_auth_off_restores_previous_password(database):
    client = f"mariadb --no-defaults -h 127.0.0.1 --ssl-ca={database.home}/tls/ca-cert.pem"
    assert database.host.run(f"{client} -u alice -pold-password -e 'SELECT 1'").succeeded


def test_auth_off_denies_login_to_account_created_for_pam(database):
    for password in ("", "unix-password"):
        login = database.host.run(f"setsid -w mariadb --no-defaults -u bob --password={password} -e '' </dev/null")
        assert "Access denied" in login.stderr


def test_auth_off_removes_pam_service_and_keeps_secrets(database):
    assert not database.host.file("/etc/pam.d/labkit").exists
    assert database.host.file("/var/lib/labkit-auth/secrets/alice").exists


def test_table_data_is_unchanged(database):
    assert database.has_every_row()
