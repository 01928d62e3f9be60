#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: hardening_options_info
short_description: Compute the server options for hardening
description:
  - Returns the options without changing anything.
  - Also validates the policy, so that the role fails before a restart and not after it.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
  - labkit.lab.controls.hardening_policy
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  flavour:
    description: The role's data for the server's flavour.
    type: dict
    required: true
    suboptions:
      no_files:
        description: The value of C(secure_file_priv) that disables file access.
        type: str
        required: true
      default_modes:
        description: The default C(sql_mode), which is assumed for a lab instance.
        type: str
        required: true
      more_modes:
        description: The SQL modes to add besides the strict ones.
        type: list
        elements: str
        required: true
      length_options:
        description: The options that set the minimum password length.
        type: list
        elements: str
        required: true
      options:
        description: The options that load the password validation plugin.
        type: dict
        required: true
  file_dir:
    description:
      - The directory for C(secure_file_priv). By default a safe existing value is kept, or else file access is
        disabled.
    type: path
"""

EXAMPLES = r"""
- name: Compute the server options for hardening
  labkit.lab.hardening_options_info:
    server: "{{ labkit_server }}"
    flavour: "{{ __hardening_flavours[labkit_server.flavour] }}"
    password_length: 14
"""

RETURN = r"""
options:
  description: The server options, by name.
  returned: success
  type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening import settings
from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening.policy import (
    HARDENING_POLICY_SPEC,
    parse_application_accounts,
)
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError, UnsupportedHostError
from ansible_collections.labkit.lab.plugins.module_utils.lab.instance import BASE_OPTION_FILE
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.option_files import read_option_values
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {
    "server": SERVER_OPTION_SPEC,
    "flavour": {
        "type": "dict",
        "required": True,
        "options": {
            "no_files": {"type": "str", "required": True},
            "default_modes": {"type": "str", "required": True},
            "more_modes": {"type": "list", "elements": "str", "required": True},
            "length_options": {"type": "list", "elements": "str", "required": True},
            "options": {"type": "dict", "required": True},
        },
    },
    "file_dir": {"type": "path"},
    **HARDENING_POLICY_SPEC,
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    server, flavour = Server.from_fact(arguments["server"]), arguments["flavour"]
    if not settings.MIN_PASSWORD_LENGTH <= arguments["password_length"] <= settings.MAX_PASSWORD_LENGTH:
        raise TargetError(
            f"hardening_password_length must be from {settings.MIN_PASSWORD_LENGTH} to {settings.MAX_PASSWORD_LENGTH}, "
            f"got {arguments['password_length']}"
        )
    validator = server.plugin_dir / flavour["options"]["plugin_load_add"]
    if not validator.exists():
        raise UnsupportedHostError(f"this build lacks {validator}, which validates passwords")
    variables = validate_and_read_variables(server, arguments)
    options = {
        "local_infile": False,
        "secure_file_priv": choose_file_directory(arguments["file_dir"], variables) or flavour["no_files"],
        "loose_symbolic_links": False,
        "sql_mode": settings.build_strict_sql_mode(variables["sql_mode"], flavour["more_modes"]),
        **flavour["options"],
    }
    for name in flavour["length_options"]:
        variable = name.removeprefix("loose_")
        if variable == name or variable in variables:
            options[name] = max(arguments["password_length"], int(variables.get(variable, 0)))
    return {"changed": False, "options": options}


def validate_and_read_variables(server: Server, arguments: Arguments) -> settings.Variables:
    """Validate the policy in `arguments`, and return the server's variables, or the defaults for a lab instance."""
    parse_application_accounts(arguments)
    if server.is_lab:  # it may not have started yet
        base_options = read_option_values([server.option_dir / BASE_OPTION_FILE], ["mysqld"])
        sql_mode = base_options.get("sql-mode", arguments["flavour"]["default_modes"]).upper()
        directories = {"datadir": str(server.datadir), "plugin_dir": str(server.plugin_dir)}
        return {"sql_mode": sql_mode, "secure_file_priv": "", **directories}
    with server.admin() as admin:
        return admin.get_all_variables()


def choose_file_directory(requested_directory: str | None, variables: settings.Variables) -> str | None:
    """Return the directory for secure_file_priv, or None to disable file access.

    With no `requested_directory`, the server's current one is kept if it is safe, because exports may rely on it.
    """
    if not requested_directory:
        return variables["secure_file_priv"].rstrip("/") if settings.check_secure_file_priv(variables)[0] else None
    if not (Path(requested_directory).is_absolute() and Path(requested_directory).is_dir()):
        raise TargetError(f"hardening_file_dir: {requested_directory} is not the full path of a directory on the host")
    is_safe, evidence = settings.check_secure_file_priv(
        {**variables, "secure_file_priv": str(Path(requested_directory).resolve())}
    )
    if not is_safe:
        raise TargetError(f"hardening_file_dir is refused: {evidence}")
    return requested_directory


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
