def test_client_with_certificate_logs_in_and_verifies_server(database):
    tls = f"{database.home}/tls"
    identity = f"--ssl-cert={tls}/client-cert.pem --ssl-key={tls}/client-key.pem"
    login = database.try_login(f"--ssl-ca={tls}/ca-cert.pem --ssl-verify-server-cert {identity}")
    assert "TLS_" in login.stdout, login.stderr


def test_server_rejects_plaintext_login(database):
    assert "ERROR" in database.try_login("--skip-ssl").stderr


def test_server_rejects_client_without_certificate(database):
    assert "ERROR 1045" in database.try_login(f"--ssl-ca={database.home}/tls/ca-cert.pem").stderr


def test_server_user_can_read_only_server_key(database):
    keys = {name: database.host.file(f"{database.home}/tls/{name}-key.pem") for name in ("ca", "client", "server")}
    assert {name: key.user for name, key in keys.items()} == {"ca": "root", "client": "root", "server": "mysql"}
    assert {key.mode for key in keys.values()} == {0o600}
