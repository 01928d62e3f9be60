def test_empty_lsm_level_loads_only_mandatory_modules(database):
    stack = set(database.run_shell("cat /sys/kernel/security/lsm").split(","))
    assert stack <= {"capability", "lockdown", "integrity", "ima", "evm"}


def test_unconfined_server_reads_previously_denied_file(database):
    assert database.run_sql("SELECT LOAD_FILE('/srv/open') IS NULL") == "0"


def test_table_data_is_unchanged(database):
    assert database.has_every_row()
