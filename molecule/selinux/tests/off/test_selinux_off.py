def test_selinux_disabled_replaces_selinux_with_apparmor_in_stack(database):
    stack = database.run_shell("cat /sys/kernel/security/lsm").split(",")
    assert "selinux" not in stack and "apparmor" in stack


def test_table_data_is_unchanged(database):
    assert database.has_every_row()
