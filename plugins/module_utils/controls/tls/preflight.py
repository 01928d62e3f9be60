"""Finds the clients that a TLS level would lock out."""

from __future__ import annotations

from ...database.accounts import Account
from ...database.connections import read_transports
from ...managed.control import Settings
from ...preflight.clients import Client, offers_tls
from ...preflight.context import Preflight
from ...preflight.observer import PLAINTEXT, SOCKET, TLS, UNKNOWN

PLAINTEXT_REASON = "connects in plaintext"
UNKNOWN_TRANSPORT_REASON = "may connect in plaintext: the server does not show whether it uses TLS"
NO_CERTIFICATE_REASON = "is not known to have a certificate: its account requires none"


def check_tls_level(preflight: Preflight, settings: Settings) -> None:
    """Record the clients that the level, version and cipher in `settings` would refuse."""
    level = settings["level"]
    if level in ("required", "mutual") and preflight.variables.get("require_secure_transport") != "ON":
        _check_plaintext_clients(preflight)
    if level == "mutual":
        _check_certificates(preflight)
    if level != "off" and offers_tls(preflight.variables):
        _check_protocols(preflight, settings.get("version", "any"), settings.get("cipher"))


def add_tls_clients(preflight: Preflight, change: str) -> None:
    """Record every client that uses TLS, or may, as broken by the `change` of the server."""
    for client in preflight.clients:
        if client.transport in (TLS, UNKNOWN):
            preflight.add_client(
                "tls", client, f"{'uses' if client.transport == TLS else 'may use'} TLS, and the server {change}"
            )
    preflight.note_unseen_accounts("tls", (account for account in preflight.accounts if account.requires_tls))


def _check_plaintext_clients(preflight: Preflight) -> None:
    reasons = {PLAINTEXT: PLAINTEXT_REASON, UNKNOWN: UNKNOWN_TRANSPORT_REASON}
    for client in preflight.clients:
        if client.transport in reasons:
            preflight.add_client("tls", client, reasons[client.transport])
    accounts = (account for account in preflight.accounts if _is_tcp_account(account) and not account.requires_tls)
    preflight.note_unseen_accounts("tls", accounts)
    own_accounts = (account for account in preflight.accounts if str(account) == preflight.own_account)
    if preflight.variables["skip_name_resolve"] == "OFF" and any(map(_is_tcp_account, own_accounts)):
        preflight.add_note(
            f"tls: earlier logins of {preflight.own_account}, which labkit uses too, were taken to be over the socket. "
            "A job that uses it over TCP to 127.0.0.1 cannot be seen."
        )
    if not preflight.observer.has_userstat and any(_is_inferred_tls(client) for client in preflight.clients):
        preflight.add_note(
            "tls: the performance schema does not record whether an ended session used TLS. Those of an account and "
            "host whose open sessions all use TLS were taken to have used it too."
        )


def _is_inferred_tls(client: Client) -> bool:
    return client.transport == TLS and not client.is_session and not client.account.requires_tls


def _is_tcp_account(account: Account) -> bool:
    return account.host != "localhost" or not account.is_socket_only


def _check_certificates(preflight: Preflight) -> None:
    """Record the clients of accounts that would get REQUIRE X509. A server does not show a session's certificate."""
    affected = [
        account for account in preflight.accounts if account.host != "localhost" and not account.requires_certificate
    ]
    if not affected:
        return
    for client in preflight.clients:
        if client.account in affected and (
            client.transport in (TLS, SOCKET) or preflight.variables.get("require_secure_transport") == "ON"
        ):
            preflight.add_client("tls", client, NO_CERTIFICATE_REASON)
    preflight.note_unseen_accounts("tls", affected)


def _check_protocols(preflight: Preflight, version: str, cipher: str | None) -> None:
    """Record the open sessions whose protocol version or cipher the level would exclude."""
    variables = preflight.variables
    versions = {"TLSv1.2", "TLSv1.3"} if version == "any" else {version}
    if cipher and version == "any":
        versions = {"TLSv1.3" if cipher.startswith("TLS_") else "TLSv1.2"}
    has_cipher = not cipher or cipher in (variables.get("ssl_cipher"), variables.get("tls_ciphersuites"))
    if set(variables["tls_version"].split(",")) <= versions and has_cipher:
        return
    if not preflight.observer.has_performance_schema:
        preflight.add_note("tls: the performance schema is off, so no session's TLS version or cipher could be seen.")
        return
    preflight.add_note("tls: the TLS version and cipher were seen only for sessions that are open now.")
    for transport in set(read_transports(preflight.session).values()):
        is_excluded = transport.version not in versions or (cipher and transport.cipher not in cipher.split(":"))
        for client in preflight.clients if transport.cipher and is_excluded else ():
            if client.is_session and client.account.user == transport.user and transport.host in client.hosts:
                preflight.add_client("tls", client, f"uses {transport.version} {transport.cipher}")
