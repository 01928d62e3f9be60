"""The client side of a PAM login: TOTP codes, and PyMySQL handlers that reply to the server's prompts.

This module imports nothing else of labkit's, so that a load generator can use a copy.

    pymysql.connect(user=user, auth_plugin_map=build_auth_plugin_map(build_replies(password, totp_secret)), ...)
"""

from __future__ import annotations

import base64
import hmac
import time
from collections.abc import Sequence
from typing import Any

TOTP_STEP_SECONDS = 30
TOTP_DIGITS = 6


def compute_totp(secret: str, unix_time: float | None = None) -> str:
    """Return the RFC 6238 code (SHA-1) of the base32 `secret` at `unix_time`, which defaults to now."""
    time_step = int(time.time() if unix_time is None else unix_time) // TOTP_STEP_SECONDS
    digest = hmac.digest(base64.b32decode(secret), time_step.to_bytes(8, "big"), "sha1")
    offset = digest[-1] & 0x0F
    number = int.from_bytes(digest[offset : offset + 4], "big") & 0x7FFFFFFF
    return f"{number % 10**TOTP_DIGITS:0{TOTP_DIGITS}d}"


def build_replies(password: str, totp_secret: str | None = None) -> list[str]:
    """Return the replies to PAM's prompts for a login now. `password` is empty for an account with a code alone."""
    return ([password] if password else []) + ([compute_totp(totp_secret)] if totp_secret else [])


def build_auth_plugin_map(replies: Sequence[str]) -> dict[str, type]:
    """Return an `auth_plugin_map` for PyMySQL that sends `replies` to PAM.

    PyMySQL's own dialog support fails on MariaDB's first packet, which holds no prompt.
    """

    class AuthHandler:
        def __init__(self, connection: Any) -> None:
            self._connection = connection

        def send_reply(self, reply: str) -> Any:
            self._connection.write_packet(reply.encode() + b"\0")
            return self._connection._read_packet()  # raises if the server denies the login

    class DialogHandler(AuthHandler):
        """Sends one reply to each prompt. Any further prompt gets an empty reply, so a login never hangs."""

        def authenticate(self, _first_packet: Any) -> Any:
            remaining_replies = iter(replies)
            while not (packet := self.send_reply(next(remaining_replies, ""))).is_ok_packet():
                pass
            return packet

    class ClearPasswordHandler(AuthHandler):
        """Sends all replies, concatenated, as one password."""

        def authenticate(self, _first_packet: Any) -> Any:
            return self.send_reply("".join(replies))

    return {"dialog": DialogHandler, "mysql_clear_password": ClearPasswordHandler}
