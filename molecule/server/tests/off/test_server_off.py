def test_removed_setting_reverts_to_default(database):
    assert database.run_sql("SELECT @@max_connections") == "151"
