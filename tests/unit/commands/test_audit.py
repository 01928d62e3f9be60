import pytest

from tests.support.audit_cli import run_audit


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["-pSECRET"], "give -p alone"),
        (["-h", "127.0.0.1"], "but not both"),
        (["--host", "127.0.0.1:1"], "--host 127.0.0.1 --port 1"),
        (["--waive", "acounts.*"], "unknown finding"),
        (["--waive", "accounts.anonymus"], 'Did you mean "accounts.anonymous"'),
        (["--port", "1"], "but not both"),
        (["--administrator", "dba"], "USER@HOST"),
        (["--cve-db", "missing.sqlite"], "there is no CVE store"),
        (["--defaults-file", "missing.cnf"], "does not exist"),
        (["--password=secret"], "give -p alone"),
        ([], "cannot log in to"),
    ],
)
def test_audit_exits_2_with_a_message_for_invalid_options(tmp_path, arguments, expected_message):
    (tmp_path / "my.cnf").touch()
    login = ("--defaults-file", tmp_path / "my.cnf", "--socket", tmp_path / "none.sock")
    assert expected_message in run_audit(*login, *arguments, status=2).stderr
