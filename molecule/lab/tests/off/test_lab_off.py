def test_down_removes_lab_directory_and_processes(database):
    assert database.run_shell("ls /var/lib/labkit/labs") == ""
    assert database.host.run("pgrep -x mariadbd").rc == 1
