"""A PyMySQL connection that does not trust the server before it has authenticated."""

from __future__ import annotations

from typing import Any

from ..errors import TargetError

try:
    from pymysql.connections import Connection
    from pymysql.constants import CLIENT
except ImportError:  # `sql.Session` raises it before any connection is made
    Connection = object  # type: ignore[assignment, misc]

LOGIN_TIMEOUT_SECONDS = 15
_QUERY_TIMEOUT_SECONDS = 120
# These are challenge-response methods, which never send the password.
CHALLENGE_PLUGINS = frozenset({"mysql_native_password", "client_ed25519", "caching_sha2_password"})
# These give the password to whoever holds the TLS key, or the RSA key that the server offers.
FULL_AUTHENTICATION = "caching_sha2_password's full authentication"
KEY_EXCHANGES = frozenset({"sha256_password", FULL_AUTHENTICATION})
_AUTH_SWITCH, _FULL_AUTHENTICATION_PACKET = b"\xfe", b"\x01\x04"


class NoTlsError(TargetError):
    """The server's greeting offers no TLS."""


class GuardedConnection(Connection):
    """A connection that aborts if the server requests a method outside `allowed_methods`. None allows all."""

    def __init__(self, allowed_methods: frozenset[str] | None, **arguments: Any) -> None:
        self._allowed_methods = allowed_methods
        self._is_authenticating = False
        super().__init__(connect_timeout=LOGIN_TIMEOUT_SECONDS, read_timeout=LOGIN_TIMEOUT_SECONDS, **arguments)

    def _request_authentication(self) -> None:
        # PyMySQL 0.10 would continue in plaintext.
        if self.ssl and not self.server_capabilities & CLIENT.SSL:  # type: ignore[attr-defined]
            raise NoTlsError("the server offers no TLS")
        if self._auth_plugin_name == "sha256_password":  # type: ignore[attr-defined]
            self._require_allowed("sha256_password")
        self._is_authenticating = True
        super()._request_authentication()  # type: ignore[misc]
        self._is_authenticating, self._read_timeout = False, _QUERY_TIMEOUT_SECONDS

    def _read_packet(self, *arguments: Any) -> Any:
        packet = super()._read_packet(*arguments)  # type: ignore[no-untyped-call]
        payload = packet.get_all_data() if self._is_authenticating else b""
        if payload.startswith(_AUTH_SWITCH):
            self._require_allowed(payload[1:].partition(b"\0")[0].decode(errors="replace") or "mysql_old_password")
        elif payload.startswith(_FULL_AUTHENTICATION_PACKET):
            self._require_allowed(FULL_AUTHENTICATION)
        return packet

    def _require_allowed(self, method: str) -> None:
        if self._allowed_methods is not None and method not in self._allowed_methods:
            raise TargetError(
                f"the server asks for the password itself ({method!r}), which labkit sends only over the socket or "
                "verified TLS",
                remedy="name the server's CA as ssl-ca in an option file; for the certificate that MySQL "
                "generates, that is ca.pem in its datadir, with ssl-mode=VERIFY_CA",
            )
