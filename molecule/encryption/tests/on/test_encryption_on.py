def test_tablespaces_contain_no_plaintext_row(database):
    assert database.find_plaintext_tablespaces() == set()
    assert "/var/lib/mysql/shop/legacy.MYD" in database.find_plaintext_files(), "the search itself must work"


def test_new_row_is_written_to_no_file_in_plaintext(database):
    database.run_sql("CREATE TABLE shop.new (t TEXT) SELECT 'written-later' t; FLUSH TABLES shop.new FOR EXPORT")
    assert database.host.run("grep -rlaF written-later /var/lib/mysql").rc == 1


def test_table_data_is_unchanged_after_restart(database):
    database.run_shell("systemctl restart mariadb")
    assert database.has_every_row()


def test_key_file_is_readable_only_by_server_user(database):
    keys = database.host.file(f"{database.home}/keys/keys.txt")
    assert (keys.user, keys.mode) == ("mysql", 0o600)
