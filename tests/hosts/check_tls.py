"""The tls role on a managed server: server_allow_restart, renewal, a user's certificate, and rollback."""

import subprocess

import pytest

TLS_REQUIRED = {"tls_level": "required", "server_allow_restart": True}
SHORT_LIVED = {"tls_days": 20, "tls_renew_days": 10}
SHOW_CERTIFICATE_COMMAND = (
    "echo | openssl s_client -starttls mysql -connect 127.0.0.1:3306 2>/dev/null | openssl x509 -noout -serial -subject"
)


@pytest.fixture(scope="module")
def short_lived_certificate(managed_host):
    managed_host.apply_role("tls", **TLS_REQUIRED, **SHORT_LIVED)


def test_tls_role_stays_staged_across_restart_without_allow_restart(managed_host):
    database = managed_host.database
    pid = database.get_pid()
    play = managed_host.apply_role("tls", tls_level="mutual", **SHORT_LIVED)
    assert "PENDING: a restart of mariadb.service" in play.output
    assert database.get_pid() == pid
    database.run_shell("systemctl restart mariadb")
    assert database.try_login("--skip-ssl").succeeded


def test_tls_role_rejects_plaintext_with_allow_restart(managed_host, short_lived_certificate):
    assert managed_host.database.try_login("--skip-ssl").failed
    assert not managed_host.apply_role("tls", "--check", **TLS_REQUIRED, **SHORT_LIVED).changed


def test_tls_role_renews_expiring_certificate_without_restart(managed_host, short_lived_certificate):
    database = managed_host.database
    pid, served_certificate = database.get_pid(), database.run_shell(SHOW_CERTIFICATE_COMMAND)
    database.run_shell(f"cp {database.home}/tls/ca-cert.pem /root/trusted-by-clients.pem")
    assert "expires within 30 days" in managed_host.apply_role("tls", "--diff", tls_level="required").output
    assert database.run_shell(SHOW_CERTIFICATE_COMMAND) != served_certificate
    assert database.get_pid() == pid
    assert database.try_login("--ssl-ca=/root/trusted-by-clients.pem --ssl-verify-server-cert").succeeded


def test_server_role_rolls_back_when_server_fails_to_start(managed_host):
    database = managed_host.database
    managed_host.apply_role("tls", **TLS_REQUIRED)
    play = managed_host.try_role("server", server_settings={"no_such_option": 1}, server_allow_restart=True)
    assert play.exit_status and "rolled back" in play.output and "no_such_option" in play.output
    assert database.has_every_row()
    assert database.try_login("--skip-ssl").failed
    assert not managed_host.apply_role("tls", **TLS_REQUIRED).changed, (
        "the bad option must not wait for the next role's restart"
    )


def test_tls_role_validates_user_certificate_stages_it_until_restart_and_keeps_it(
    managed_host, short_lived_certificate
):
    for name in ("own", "other"):
        request = f"openssl req -x509 -nodes -newkey rsa:2048 -subj /CN={name} -keyout {name}.key -out {name}.crt"
        subprocess.run(request.split(), cwd=managed_host.directory, capture_output=True, check=True)
    certificate = managed_host.directory / "own.crt"
    certificate.write_text(certificate.read_text(), encoding="utf-8-sig", newline="\r\n")  # as Windows saves it
    user_files = {**TLS_REQUIRED, "tls_ca_file": "own.crt", "tls_cert_file": "own.crt"}
    play = managed_host.try_role("tls", **user_files, tls_key_file="other.key")
    assert play.exit_status and "is not the key of any certificate" in play.output
    checksums = managed_host.database.run_shell(f"sha256sum {managed_host.database.home}/tls/*")
    served_certificate = managed_host.database.run_shell(SHOW_CERTIFICATE_COMMAND)
    play = managed_host.apply_role("tls", **{**user_files, "server_allow_restart": False}, tls_key_file="own.key")
    assert "PENDING" in play.output
    play = managed_host.try_role("server", server_settings={"no_such_option": 1}, server_allow_restart=True)
    assert "rolled back" in play.output
    assert managed_host.database.run_shell(SHOW_CERTIFICATE_COMMAND) == served_certificate
    assert set(checksums.splitlines()) <= set(
        managed_host.database.run_shell(f"sha256sum {managed_host.database.home}/tls/*").splitlines()
    )
    play = managed_host.apply_role("tls", "-vvv", "--diff", **user_files, tls_key_file="own.key")
    assert managed_host.database.run_shell(SHOW_CERTIFICATE_COMMAND).endswith("own")
    assert (managed_host.directory / "own.key").read_text().splitlines()[2] not in play.output
    assert not managed_host.apply_role("tls", **user_files, tls_key_file="own.key").changed
    assert not managed_host.apply_role("tls", **TLS_REQUIRED).changed
    managed_host.apply_role("tls", **TLS_REQUIRED, tls_replace_certificates=True)
    assert not managed_host.database.run_shell(SHOW_CERTIFICATE_COMMAND).endswith("own")
