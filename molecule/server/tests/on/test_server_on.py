def test_packaged_server_is_running_and_enabled(database):
    service = database.host.service("mariadb")
    assert service.is_running and service.is_enabled
    assert database.host.process.get(pid=database.get_pid()).user == "mysql"


def test_option_file_is_read_only_for_server_user(database):
    options = database.host.file(database.run_shell("find /etc -name zz-labkit.cnf"))
    assert (options.user, options.group, options.mode) == ("root", "mysql", 0o440)


def test_server_settings_are_applied(database):
    assert database.run_sql("SELECT @@max_connections") == "77"
