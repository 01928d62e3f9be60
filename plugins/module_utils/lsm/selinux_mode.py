"""Switches SELinux between permissive and enforcing, with a rollback in case enforcing blocks logins."""

from __future__ import annotations

import subprocess
from pathlib import Path

from ..errors import TargetError
from .state import ENFORCE_FILE, get_context_type, read_process_label

_MARKER_DIRECTORY = Path("/run/labkit-kernel")  # cleared by a reboot
_LOGIN_MARKER, _LABELLED_MARKER = _MARKER_DIRECTORY / "login-works", _MARKER_DIRECTORY / "labelled"
_LOGIN_TIMEOUT_SECONDS = 300
_ROLLBACK_SCRIPT = f'for _ in $(seq {_LOGIN_TIMEOUT_SECONDS}); do [ -e "$0" ] && exit; sleep 1; done; printf 0 > "$1"'
# The domains that a login gets if its parent processes were started from mislabelled executables.
_INVALID_LOGIN_DOMAINS = ("kernel_t", "init_t", "initrc_t", "unconfined_service_t", "unlabeled_t", "sshd_t")


def is_labelling_recorded() -> bool:
    """Return whether the unlabelled files have been labelled since the last boot."""
    return _LABELLED_MARKER.exists()


def record_labelled() -> None:
    _create_marker(_LABELLED_MARKER)


def record_login() -> None:
    """Record that a login has succeeded in enforcing mode, which cancels a pending rollback."""
    _create_marker(_LOGIN_MARKER)


def require_valid_domains() -> None:
    """Raise TargetError if systemd or this login runs in a domain that enforcing mode could lock out."""
    init_domain, login_domain = get_context_type(read_process_label(1)), get_context_type(read_process_label("self"))
    if init_domain != "init_t" or login_domain in _INVALID_LOGIN_DOMAINS:
        raise TargetError(
            f"SELinux stays permissive, since enforcing could lock this host: systemd runs in {init_domain}, "
            f"and this login in {login_domain}",
            remedy="run `fixfiles -F onboot`, reboot, and try again",
        )


def set_enforcing() -> bool:
    """Switch to enforcing mode, and return whether a new login must confirm the switch.

    If so, a background process reverts to permissive unless `record_login` is called within _LOGIN_TIMEOUT_SECONDS.
    """
    needs_confirmation = not _LOGIN_MARKER.exists()
    if needs_confirmation:
        devnull = subprocess.DEVNULL
        script_arguments = (_ROLLBACK_SCRIPT, _LOGIN_MARKER, ENFORCE_FILE)
        rollback_command: list[str | Path] = ["setsid", "--fork", "sh", "-c", *script_arguments]
        # pylint: disable=ansible-bad-function  # AnsibleModule.run_command would wait for the detached process's output.
        subprocess.run(rollback_command, stdin=devnull, stdout=devnull, stderr=devnull, cwd="/", check=True)
    ENFORCE_FILE.write_text("1")
    return needs_confirmation


def set_permissive() -> None:
    ENFORCE_FILE.write_text("0")


def _create_marker(path: Path) -> None:
    _MARKER_DIRECTORY.mkdir(exist_ok=True)
    path.touch()
