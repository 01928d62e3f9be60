def test_encryption_off_decrypts_every_tablespace(database):
    assert len(database.find_plaintext_tablespaces()) == 4


def test_encryption_off_keeps_table_data_and_keys(database):
    assert database.has_every_row()
    assert database.host.file(f"{database.home}/keys/keys.txt").size > 64
