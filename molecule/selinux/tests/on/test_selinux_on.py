def test_selinux_is_enforcing_at_runtime_and_in_config(database):
    assert database.run_shell("getenforce") == "Enforcing"
    assert "SELINUX=enforcing" in database.run_shell("cat /etc/selinux/config").splitlines()


def test_server_runs_in_mysqld_domain(database):
    assert ":mysqld_t:" in database.run_shell(f"cat /proc/{database.get_pid()}/attr/current")


def test_data_written_without_selinux_is_labelled_and_unchanged(database):
    assert ":mysqld_db_t:" in database.run_shell("stat -c %C /var/lib/mysql/shop/orders.ibd")
    assert database.has_every_row()


def test_lab_policy_boolean_is_off_on_managed_server(database):
    assert database.run_shell("getsebool labkit_lab") == "labkit_lab --> off"
