#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: encryption_keys
short_description: Provide a server's encryption keys
description:
  - Generates, keeps or restores the key file, and fails if its keys do not decrypt the existing data.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  path:
    description: The key file's path.
    type: path
    required: true
  level:
    description: The encryption level.
    type: str
    required: true
  generation:
    description: The key generation to use, from 1 to 1000.
    type: int
    default: 1
  allow_rewrite:
    description: Whether a managed server's existing tables may be rewritten.
    type: bool
    default: false
  allow_restart:
    description: Whether a managed server may be stopped, to replace the keys that it has loaded.
    type: bool
    default: false
  backup:
    description: The content of a key file to restore, if the current keys do not decrypt the data.
    type: str
"""

EXAMPLES = r"""
- name: Provide a server's encryption keys
  labkit.lab.encryption_keys:
    server: "{{ labkit_server }}"
    path: "{{ labkit_server.key_dir }}/keys.txt"
    level: tables
"""

RETURN = r"""
in_use:
  description: Whether the server needs its keyring, because the level encrypts or keys exist.
  returned: success
  type: bool
key_id:
  description: The generation of the key that tables must use.
  returned: success
  type: int
blocked_tables:
  description: The tables that need a rewrite that O(allow_rewrite) forbids. If there is any, no key is generated.
  returned: success
  type: list
  elements: str
ignores_backup:
  description: Whether O(backup) has keys that were not installed.
  returned: success
  type: bool
is_converted:
  description: Whether a managed server's tables need no conversion, as long as it is not restarted.
  returned: success
  type: bool
ansible_facts:
  description: The fact C(encryption_plaintext_files), as M(labkit.lab.encryption_tables) sets it.
  returned: if RV(is_converted) is true
  type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils import keyring
from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption import table_conversion
from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption.plaintext_files import find_plaintext_files
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.system.files import convert_to_unix_text
from ansible_collections.labkit.lab.plugins.module_utils.system.systemd import SystemdUnit

ARGUMENT_SPEC = {
    "server": SERVER_OPTION_SPEC,
    "path": {"type": "path", "required": True},
    "level": {"type": "str", "required": True},
    "generation": {"type": "int", "default": 1},
    "allow_rewrite": {"type": "bool", "default": False},
    "allow_restart": {"type": "bool", "default": False},
    "backup": {"type": "str", "no_log": True},
}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    server, key_file, level = Server.from_fact(arguments["server"]), Path(arguments["path"]), arguments["level"]
    if not 1 <= arguments["generation"] <= 1000:
        raise TargetError(f"encryption_key_generation must be between 1 and 1000, got {arguments['generation']}")
    is_running = bool(
        InstanceService(server).get_pid() if server.is_lab else SystemdUnit(server.unit).wait_for_main_pid()
    )
    if is_running and not server.is_lab:
        with server.admin() as admin:
            keyring.require_no_other_keys(admin, server, key_file)
    current_keys = keyring.read_key_file(server, key_file)
    backup = normalize_backup(server, arguments["backup"])
    if not (is_running or server.is_lab or current_keys or backup):
        raise TargetError(f"{server.unit} is stopped, so it cannot say whether it has keys already", remedy="start it")
    content = choose_keys(server, key_file, current_keys, backup)
    key_id = max(arguments["generation"] if level != "off" else 1, keyring.get_highest_key_id(server.flavour, content))
    rewrites = [] if server.is_lab else list_required_rewrites(server, level, key_id, is_running)
    blocked_tables = [] if arguments["allow_rewrite"] else rewrites
    must_stop = is_running and content != current_keys and has_other_keys_loaded(server, key_file, content)
    if must_stop and not server.is_lab:
        require_replaceable(server, key_file, is_permitted=arguments["allow_restart"] and not blocked_tables)
    if not server.traits.has_keyring and level != "off" and not blocked_tables:  # MySQL generates its own keys
        content = keyring.append_missing_keys(content, key_id)
    changed = keyring.needs_writing(server, key_file, content)
    if not check_mode:
        if must_stop:
            stop_server(server, key_file, content)
        keyring.archive_journal(server)
        if changed:
            keyring.write_key_file(server, key_file, content)
        if not server.is_lab:
            keyring.save_fingerprints(server, key_file)
    steps = ["stop the server\n"] * must_stop + [f"write {key_file}\n"] * changed
    backup_keys, keys = (keyring.compute_fingerprints(server.flavour, text).items() for text in (backup, content))
    is_converted = is_running and not (server.is_lab or changed or rewrites)
    return {
        **(describe_converted_server(server, level, key_id) if is_converted else {"is_converted": False}),
        "changed": changed,
        "in_use": level != "off" or key_file.exists() or bool(content),
        "key_id": key_id,
        "blocked_tables": blocked_tables,
        "ignores_backup": not backup_keys <= keys,
        "diff": {"prepared": "".join(steps + [f"rewrite {table}\n" for table in rewrites if not blocked_tables])},
    }


def describe_converted_server(server: Server, level: str, key_id: int) -> Result:
    """Return what encryption_tables would if it has nothing to do, which saves a play that task."""
    with server.admin() as admin:
        if any(table_conversion.plan_conversion(server, admin, level, key_id)):
            return {"is_converted": False}
        plaintext = {} if level == "off" else find_plaintext_files(admin, server, level)
    return {"is_converted": True, "ansible_facts": {"encryption_plaintext_files": plaintext}}


def normalize_backup(server: Server, text: str | None) -> str:
    """Return the key file `text` with Unix line endings, or "" for None. Raise TargetError if it holds no keys."""
    if text is not None and not keyring.parse_keys(server.flavour, convert_to_unix_text(text)):
        raise TargetError(f"encryption_key_restore is not a key file of {server.flavour}; nothing was changed")
    return convert_to_unix_text(text or "")


def choose_keys(server: Server, key_file: Path, current_keys: str, backup: str) -> str:
    """Return `current_keys` if they decrypt the data, or else those merged with `backup` if that does."""
    if not backup:
        keyring.require_matching_keys(server, key_file, current_keys)
        return current_keys
    if keyring.parse_keys(server.flavour, current_keys) and not keyring.find_wrong_keys(server, current_keys):
        return current_keys
    restored = keyring.merge_backup(server.flavour, current_keys, backup)
    if wrong_keys := keyring.find_wrong_keys(server, restored):
        raise TargetError(
            f"encryption_key_restore lacks {keyring.describe_wrong_keys(wrong_keys)}; nothing was changed"
        )
    return restored


def list_required_rewrites(server: Server, level: str, key_id: int, is_running: bool) -> list[str]:
    """Return the tables that a managed server would have to rewrite for `level` and `key_id`."""
    if not is_running:
        return ["any table, since the server is stopped and cannot be asked"]
    with server.admin() as admin:
        return table_conversion.list_tables_to_rewrite(admin, server.flavour, level, key_id)


def has_other_keys_loaded(server: Server, key_file: Path, content: str) -> bool:
    """Return whether the running server has loaded keys other than `content`, the ones that decrypt its data."""
    if server.traits.has_keyring:
        with server.admin() as admin:
            loaded = {name for (name,) in admin.run("SELECT KEY_ID FROM performance_schema.keyring_keys")}
        return key_file.exists() and not keyring.parse_keys(server.flavour, content).keys() <= loaded
    # MariaDB reads the file once, before it makes its socket.
    return key_file.exists() and key_file.stat().st_ctime_ns <= server.socket.stat().st_mtime_ns


def require_replaceable(server: Server, key_file: Path, *, is_permitted: bool) -> None:
    """Raise unless the running server may be stopped, and could start again without the keys that it has loaded."""
    with server.admin() as admin:
        log_settings = admin.get_variables("innodb_encrypt_log", "encrypt_binlog")
    if "ON" in log_settings.values():
        raise TargetError(
            f"only encryption_key_restore fits the tables, but the running server encrypts its logs with {key_file}; "
            "nothing was changed",
            remedy="stop it, restore the datadir from its backup again, and run the role before you start it",
        )
    if not is_permitted:
        raise TargetError(
            f"only encryption_key_restore fits the data, and the running server uses {key_file}; nothing was changed",
            remedy="to replace that file, set server_allow_restart and encryption_allow_rewrite",
        )


def stop_server(server: Server, key_file: Path, content: str) -> None:
    """Stop `server`. If that flushes a table that the keys in `content` cannot decrypt, restart it and raise."""
    unit = SystemdUnit(server.unit)
    (InstanceService(server).stop if server.is_lab else unit.stop)()
    if wrong_keys := keyring.find_wrong_keys(server, content):
        (InstanceService(server).start if server.is_lab else unit.restart)()
        raise TargetError(f"encryption_key_restore lacks {keyring.describe_wrong_keys(wrong_keys)}; {key_file} is kept")


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
