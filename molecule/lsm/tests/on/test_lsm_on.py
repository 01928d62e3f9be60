from tests.kernel.guests import SnapshotGuest
from tests.kernel.plays import get_confinement_finding


def test_apparmor_denies_server_a_file_that_its_user_can_read(database):
    database.run_shell("echo open > /srv/open && chmod 644 /srv/open && runuser -u mysql cat /srv/open")
    assert database.run_sql("SELECT LOAD_FILE('/srv/open') IS NULL, LOAD_FILE('/etc/mysql/my.cnf') IS NULL") == "1\t0"


def test_table_data_is_unchanged(database):
    assert database.has_every_row()


def test_audit_reports_apparmor_confinement(database):
    inventory = SnapshotGuest("lsm").inventory
    assert get_confinement_finding(inventory)["evidence"] == "AppArmor confines the server: labkit-server (enforce)"


def test_audit_fails_when_enforced_profile_allows_every_file(database):
    rules = "file, capability, network, signal, unix,"
    database.run_shell("echo %s | apparmor_parser --replace", f"profile labkit-server /usr/sbin/mariadbd {{ {rules} }}")
    finding = get_confinement_finding(SnapshotGuest("lsm").inventory)
    database.run_shell("apparmor_parser --replace /etc/apparmor.d/labkit-server")
    assert (finding["status"], "lets it write /etc/passwd" in finding["evidence"]) == ("fail", True), finding
