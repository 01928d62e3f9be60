import pytest


@pytest.fixture
def log_file(database):
    return database.run_sql("SELECT @@server_audit_file_path")


def test_audit_log_records_logins_failed_logins_and_queries(database, log_file):
    assert database.try_login("--skip-ssl").succeeded
    assert database.host.run("mariadb --no-defaults -h 127.0.0.1 -u app -pwrong -e ''").failed
    entries = [line for line in database.run_shell("cat %s", log_file).splitlines() if ",app," in line]
    assert {"CONNECT", "FAILED_CONNECT", "QUERY"} <= {entry.split(",")[6] for entry in entries}


def test_audit_log_is_unreadable_by_other_users(database, log_file):
    assert (
        "Permission denied"
        in database.host.run("setpriv --reuid=65534 --regid=adm --clear-groups cat %s", log_file).stderr
    )


def test_audit_plugin_cannot_be_uninstalled(database):
    assert "ERROR 1702" in database.host.run("mariadb -e 'UNINSTALL PLUGIN server_audit'").stderr
