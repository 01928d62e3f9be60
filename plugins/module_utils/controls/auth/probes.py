"""The logins that show an authentication level. The lab's proof and a managed server's verification share them."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace

from ...pam_client import TOTP_DIGITS, TOTP_STEP_SECONDS, compute_totp
from ...proofs import Proof
from ...sql import ACCESS_DENIED, CONNECTION_LOST, SessionFactory, SqlError


@dataclass(frozen=True)
class LoginAttempt:
    connect: SessionFactory
    user: str
    password: str | None  # None if the server does not prompt for it
    code: str | None = None
    timeout_seconds: float | None = None  # a login that takes longer counts as refused: PAM delays only a refusal

    def is_accepted(self) -> bool:
        replies = [reply for reply in (self.password, self.code) if reply is not None]
        try:
            self.connect(
                user=self.user, password=self.password or "", replies=replies, read_timeout=self.timeout_seconds
            ).close()
        except SqlError as error:
            if error.code != ACCESS_DENIED and not (error.code == CONNECTION_LOST and self.timeout_seconds):
                raise
            return False
        return True


def expect_accepted(proof: Proof, attempt: str, login: LoginAttempt) -> bool:
    """Record and return whether `login` is accepted."""
    is_accepted = login.is_accepted()
    proof.expect(is_accepted, f"a login with {attempt} was {'accepted' if is_accepted else 'refused'}")
    return is_accepted


def expect_refused(proof: Proof, attempt: str, invalid_login: LoginAttempt, valid_login: LoginAttempt) -> None:
    record_refusal(proof, attempt, invalid_login.is_accepted(), valid_login)


def record_refusal(proof: Proof, attempt: str, was_accepted: bool, valid_login: LoginAttempt) -> None:
    """Record the outcome of the invalid `attempt`. A refusal passes only if `valid_login` succeeds after it."""
    if was_accepted:
        proof.expect(False, f"{attempt} was accepted")
    elif valid_login.is_accepted():
        proof.expect(True, f"{attempt} was refused")
    else:
        proof.cannot_tell(f"{attempt} was refused, but so was the proper login after it")


def advance_code(login: LoginAttempt, secret: str) -> LoginAttempt:
    """Return `login` with the code of the next time step."""
    return replace(login, code=compute_totp(secret, time.time() + TOTP_STEP_SECONDS))


def choose_wrong_code(secret: str) -> str:
    """Return a code that `secret` does not produce within three time steps of now."""
    valid_codes = {compute_totp(secret, time.time() + steps * TOTP_STEP_SECONDS) for steps in range(-3, 4)}
    return next(code for code in (str(digit) * TOTP_DIGITS for digit in range(10)) if code not in valid_codes)
