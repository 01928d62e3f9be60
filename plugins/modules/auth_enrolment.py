#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: auth_enrolment
short_description: Enrol users for one-time codes, and revoke them
description:
  - Generates a TOTP secret for each user who has none, and writes enrolment files with its QR code.
  - Deletes the secrets and enrolment files of revoked users.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.controls.auth_users
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  directory:
    description: The role's state directory, which holds C(secrets) and C(handouts).
    type: path
    required: true
  enrol:
    description: Whether to enrol users. If false, the module only revokes.
    type: bool
    default: true
  issuer:
    description: The name that an authenticator app shows for the secret.
    type: str
    required: true
  emergency_codes:
    description: Whether to generate single-use emergency codes.
    type: bool
    default: true
  cache_dir:
    description: labkit's cache directory, into which libqrencode is unpacked if the host lacks it.
    type: path
"""

EXAMPLES = r"""
- name: Enrol users for one-time codes, and revoke them
  labkit.lab.auth_enrolment:
    directory: /var/lib/labkit-auth
    users: [{name: alice}]
    issuer: db1
"""

RETURN = r"""
enrolment_files:
  description: The path of each new user's enrolment file.
  returned: success
  type: list
  elements: str
revoked:
  description: The names of the users whose secrets were deleted.
  returned: success
  type: list
  elements: str
"""

import ctypes
from pathlib import Path
from urllib.parse import quote

from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.accounts import USERS_OPTION, parse_users
from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.qr_code import QRENCODE_LIBRARY, QrCode
from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.totp_store import (
    Enrolment,
    TotpStore,
    create_state_directory,
)
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.software import deb_packages
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from ansible_collections.labkit.lab.plugins.module_utils.system.files import write_atomic

ARGUMENT_SPEC = {
    "directory": {"type": "path", "required": True},
    "users": USERS_OPTION,
    "enrol": {"type": "bool", "default": True},
    "issuer": {"type": "str", "required": True},
    "emergency_codes": {"type": "bool", "default": True},
    "cache_dir": {"type": "path"},
}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    directory = Path(arguments["directory"])
    store, enrolment_directory = TotpStore(directory / "secrets"), directory / "handouts"
    users = parse_users(arguments["users"])
    enrolled = {user.name for user in users if store.read_secret(user.name) is not None}
    new_names = [
        user.name for user in users if arguments["enrol"] and not user.is_revoked and user.name not in enrolled
    ]
    revoked_names = [user.name for user in users if user.is_revoked and user.name in enrolled]
    if not check_mode:
        for name in revoked_names:
            for suffix in ("txt", "png"):
                (enrolment_directory / f"{name}.{suffix}").unlink(missing_ok=True)
            store.revoke_user(name)
        for name in new_names:
            enrolment = Enrolment.generate_random()
            if not arguments["emergency_codes"]:
                enrolment = Enrolment(enrolment.secret, [])
            create_state_directory(directory)
            # The enrolment files come first: a killed run must not leave a secret that its user cannot obtain.
            write_enrolment_files(
                enrolment_directory, name, enrolment, arguments["issuer"], load_qr_library(arguments["cache_dir"])
            )
            store.enrol_user(name, enrolment)
    return {
        "changed": bool(new_names or revoked_names),
        "enrolment_files": [str(enrolment_directory / f"{name}.txt") for name in new_names],
        "revoked": revoked_names,
    }


def write_enrolment_files(directory: Path, user: str, enrolment: Enrolment, issuer: str, library: ctypes.CDLL) -> None:
    """Write USER.txt and USER.png to `directory`, with the QR code that enrols `user` in an authenticator app."""
    label = f"{quote(issuer, safe='')}:{quote(user, safe='')}"
    uri = f"otpauth://totp/{label}?secret={enrolment.secret}&issuer={quote(issuer, safe='')}"
    directory.mkdir(mode=0o700, exist_ok=True)
    qr_code, image_file = QrCode(uri, library), directory / f"{user}.png"
    image_file.touch(mode=0o600)
    image_file.write_bytes(qr_code.render_png())
    lines = [f"Scan this with an authenticator app, as {user}:", qr_code.render_for_terminal(), uri]
    if enrolment.emergency_codes:
        lines += ["", "Emergency codes, each good for one login:", *enrolment.emergency_codes]
    write_atomic(directory / f"{user}.txt", "\n".join(lines) + "\n")


def load_qr_library(cache_dir: str | None) -> ctypes.CDLL:
    """Load the host's libqrencode. If it is missing, unpack it into `cache_dir`: a lab installs no packages."""
    try:
        return ctypes.CDLL(QRENCODE_LIBRARY)
    except OSError:
        if not cache_dir:
            raise
    root = SoftwareCache(Path(cache_dir)).ensure_entry(
        "libqrencode4", lambda path: deb_packages.unpack_packages(["libqrencode4"], path)
    )
    return ctypes.CDLL(str(next(root.rglob(QRENCODE_LIBRARY))))


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
