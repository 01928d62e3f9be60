def test_hardening_off_removes_its_options(database):
    assert database.run_sql("SELECT @@local_infile, @@have_symlink").split() == ["1", "YES"]


def test_hardening_off_restores_no_account_or_file_permission(database):
    assert database.run_sql("SELECT COUNT(*) FROM mysql.user WHERE User IN ('', 'open')") == "0"
    assert not database.host.file("/var/lib/mysql").mode & 0o006


def test_table_data_is_unchanged(database):
    assert database.has_every_row()
