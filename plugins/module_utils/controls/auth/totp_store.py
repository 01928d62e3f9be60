"""Stores users' TOTP secrets: one file per user in pam_google_authenticator's format, and one file for pam_oath."""

from __future__ import annotations

import base64
import secrets
from dataclasses import dataclass
from pathlib import Path

from ...lsm import selinux_labels
from ...pam_client import TOTP_DIGITS, TOTP_STEP_SECONDS
from ...system.files import path_exists, write_atomic

STATE_DIRECTORY = Path("/var/lib/labkit-auth")  # on a managed server's host
MAX_ATTEMPTS = 3  # per TOTP time step, including successful ones
_EMERGENCY_CODE_COUNT = 5
_LIMIT_OPTIONS = (f"RATE_LIMIT {MAX_ATTEMPTS} {TOTP_STEP_SECONDS}", "DISALLOW_REUSE")


@dataclass(frozen=True)
class Enrolment:
    secret: str
    emergency_codes: list[str]

    @classmethod
    def generate_random(cls) -> Enrolment:
        # pam_google_authenticator requires eight digits with no leading zero.
        codes = [str(10**7 + secrets.randbelow(9 * 10**7)) for _index in range(_EMERGENCY_CODE_COUNT)]
        return cls(base64.b32encode(secrets.token_bytes(20)).decode(), codes)


def create_state_directory(directory: Path) -> None:
    """Create the private directory of the secrets and the enrolment files, if it is missing."""
    if not directory.exists():
        directory.mkdir(mode=0o700)
        selinux_labels.restore_labels_if_enabled([directory])


class TotpStore:
    """The secrets directory that the role's PAM service reads. Its dot files cannot collide with a user name."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._oath_file = directory / ".oath"
        self._faillock_directory = directory / ".failures"  # limits the attempts at pam_oath

    def read_secret(self, user: str) -> str | None:
        """Return the base32 secret of `user`, or None if the user is not enrolled."""
        path = self._directory / user
        return path.read_text().partition("\n")[0] if path_exists(path) else None

    def enrol_user(self, user: str, enrolment: Enrolment, *, is_limited: bool = True) -> None:
        """Store `enrolment` for `user`.

        `is_limited` enables the rate limit and forbids code reuse. It is false only for a load generator's account.
        """
        options = [*(_LIMIT_OPTIONS if is_limited else ()), "WINDOW_SIZE 3", "TOTP_AUTH"]
        lines = [enrolment.secret, *(f'" {option}' for option in options), *enrolment.emergency_codes]
        self._directory.mkdir(mode=0o700, exist_ok=True)
        self._faillock_directory.mkdir(mode=0o700, exist_ok=True)
        # The user's own file marks the user as enrolled, so it is written last and removed last.
        key = base64.b32decode(enrolment.secret).hex()
        self._replace_oath_line(user, f"HOTP/T{TOTP_STEP_SECONDS}/{TOTP_DIGITS}\t{user}\t+\t{key}\n")
        write_atomic(self._directory / user, "\n".join(lines) + "\n", 0o400)

    def revoke_user(self, user: str) -> None:
        if self.read_secret(user) is not None:
            self._replace_oath_line(user, "")
            (self._faillock_directory / user).unlink(missing_ok=True)
            (self._directory / user).unlink()

    def _replace_oath_line(self, user: str, line: str) -> None:
        """Replace the line of `user` in pam_oath's file. The other lines hold each user's last code, and are kept."""
        lines = self._oath_file.read_text().splitlines(keepends=True) if path_exists(self._oath_file) else []
        write_atomic(self._oath_file, "".join(other for other in lines if other.split()[1:2] != [user]) + line)
