def test_audit_off_keeps_existing_log_and_appends_nothing(database):
    before = database.run_shell("cat /var/log/m*/audit/audit.log")
    assert database.try_login("--skip-ssl").succeeded
    assert ",app," in before
    assert database.run_shell("cat /var/log/m*/audit/audit.log") == before


def test_table_data_is_unchanged(database):
    assert database.has_every_row()
