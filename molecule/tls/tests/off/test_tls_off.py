def test_tls_off_accepts_plaintext_login(database):
    login = database.try_login("--skip-ssl")
    assert login.stdout.split() == ["Ssl_cipher"], login.stderr


def test_table_data_is_unchanged(database):
    assert database.has_every_row()
