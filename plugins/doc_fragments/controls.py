"""Documentation of the options that several of the controls' modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
"""

    AUTH_USERS = r"""
options:
  users:
    description: The role variable C(auth_users).
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: The user name. The entry covers every database account of that name.
        type: str
        required: true
      host:
        description: The host part of an account to create if it does not exist.
        type: str
      password:
        description: The user's Unix password. Only a lab instance accepts one.
        type: str
      state:
        description: Whether the user may log in.
        type: str
        choices: [present, revoked]
        default: present
"""

    HARDENING_POLICY = r"""
options:
  password_length:
    description: The minimum length of a password.
    type: int
    required: true
  keep_accounts:
    description: Accounts, as C(USER@HOST), to keep even if they are anonymous, passwordless or a remote root.
    type: list
    elements: str
    default: []
  test_database:
    description: What to do with the database C(test). V(drop_if_empty) fails if it holds any object.
    type: str
    choices: [drop_if_empty, drop, keep]
    default: drop_if_empty
  accounts:
    description: The application accounts. Each gets one access level on one database, and no other privileges.
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: The account's user name.
        type: str
        required: true
      host:
        description: The account's host pattern.
        type: str
        required: true
      database:
        description: The database that the account may access.
        type: str
        required: true
      access:
        description: The access level. V(migrate) adds schema changes to V(write).
        type: str
        choices: [read, write, migrate]
        required: true
      password:
        description: The account's password.
        type: str
        required: true
"""

    HOST_PROOF = r"""
options:
  server:
    description: The fact C(labkit_server). Omit it to prove the state of a host that runs no server.
    type: dict
  denials_info:
    description: The result of M(labkit.lab.lsm_denials_info).
    type: dict
    default: {}
"""
