"""The paths that a managed server's variables name, which SELinux must label and AppArmor must allow."""

from __future__ import annotations

import pwd
from dataclasses import dataclass
from pathlib import Path

from ..server import Server

DATA, LOG, RUN, READ = "data", "log", "run", "read"
_DIRECTORY_VARIABLES = (
    *("innodb_data_home_dir", "innodb_log_group_home_dir", "innodb_undo_directory", "aria_log_dir_path"),
    *("tmpdir", "innodb_tmpdir", "secure_file_priv"),
)
_FILE_VARIABLES = {
    DATA: ("log_bin_basename", "log_bin_index", "relay_log_basename", "relay_log_index"),
    LOG: ("log_error", "slow_query_log_file", "general_log_file", "server_audit_file_path"),
    RUN: ("socket", "mysqlx_socket", "pid_file"),
    READ: ("ssl_ca", "ssl_cert", "ssl_key", "ssl_crl", "init_file", "file_key_management_filename"),
}


@dataclass(frozen=True, order=True)
class ServerPath:
    path: Path
    purpose: str  # DATA, LOG, RUN or READ
    is_owned_directory: bool  # a directory that the server's user owns; otherwise a file or a shared directory


def list_server_paths(server: Server) -> list[ServerPath]:
    """Return the paths that `server` uses, parents first, without those inside a directory that it owns.

    If the server is stopped, only the paths in its last description are known.
    """
    variables = {"socket": str(server.socket), "tmpdir": str(server.tmpdir)}
    if server.is_accepting_connections():
        with server.admin() as admin:
            variables = admin.get_variables(
                *_DIRECTORY_VARIABLES, *(name for names in _FILE_VARIABLES.values() for name in names)
            )
    uid = pwd.getpwnam(server.user).pw_uid

    def is_owned_directory(directory: Path) -> bool:
        return directory.is_dir() and directory.stat().st_uid == uid

    configured_directories = [
        server.datadir / part for name in _DIRECTORY_VARIABLES for part in (variables.get(name) or "").split(":")
    ]
    # MySQL writes its own keyring. MariaDB only reads its keys.
    directories = [*configured_directories, *([server.key_dir] if server.traits.has_keyring else [])]
    candidates = [ServerPath(path.resolve(), DATA, is_owned_directory(path)) for path in directories if path.is_dir()]
    candidates.append(ServerPath(server.log_dir.resolve(), LOG, is_owned_directory(server.log_dir)))
    for purpose, names in _FILE_VARIABLES.items():
        for path in (
            server.datadir / variables[name] for name in names if variables.get(name) not in (None, "", "stderr")
        ):
            includes_parent = purpose != READ and is_owned_directory(path.parent)
            candidates.append(
                ServerPath((path.parent if includes_parent else path).resolve(), purpose, includes_parent)
            )
    server_paths: list[ServerPath] = []
    for candidate in sorted(candidates):
        if not any(
            candidate == other or (other.is_owned_directory and candidate.path.is_relative_to(other.path))
            for other in server_paths
        ):
            server_paths.append(candidate)
    return server_paths
