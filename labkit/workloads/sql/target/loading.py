"""Loads the user's dumps with the server's own command-line client."""

from __future__ import annotations

import fcntl
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import list_user_schemas
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import quote_identifier
from labkit.workloads.sql.target.dump_files import open_dump
from labkit.workloads.sql.target.dumps import DumpRewriter
from labkit.workloads.sql.target.errors import SqlInputError

_SET_PIPE_SIZE = 1031  # F_SETPIPE_SZ, which Python names from 3.10
_COMMIT = b"COMMIT AND NO CHAIN NO RELEASE"
_SELECT_LAST_DATABASE = b"SELECT CONCAT('labkit: last database ', HEX(COALESCE(DATABASE(), '')))"
_CLIENT_OPTIONS = (
    *("--binary-mode", "--batch", "--skip-reconnect", "--max-allowed-packet=1G", "--local-infile=0"),
    *("--default-character-set=utf8mb4", "--init-command=SET SESSION sql_log_bin = 0"),
)


def load_files(server: Server, paths: list[Path], default_database: str, database_to_create: str | None) -> str:
    """Load the dumps at `paths` into `server`, and return the database that is current at the end.

    The first dump starts in `database_to_create` if it is given, and otherwise in `default_database`.
    """
    with server.admin() as admin:
        existing_databases = set(list_user_schemas(admin)) - {default_database, "lab"}
        _reject_shared_databases({database_to_create or ""} & existing_databases)
        # Both settings last until the restart that follows every load.
        admin.run("SET GLOBAL max_allowed_packet = 1073741824, GLOBAL log_bin_trust_function_creators = ON")
        encrypts_by_default = admin.get_variables("default_table_encryption").get("default_table_encryption") == "ON"
        if database_to_create:
            admin.run(f"CREATE DATABASE IF NOT EXISTS {quote_identifier(database_to_create)}")
    database = database_to_create or default_database
    for path in paths:
        rewriter = DumpRewriter(encrypts_by_default=encrypts_by_default)
        database = _load_file(server, path, database, rewriter) or default_database
        _reject_shared_databases(rewriter.databases & existing_databases)
    return database


def _reject_shared_databases(names: set[str]) -> None:
    if names:
        raise TargetError(
            f"two workloads load the database {min(names)}", remedy="give both the same `load`, or use two matrices"
        )


def _load_file(server: Server, path: Path, database: str, rewriter: DumpRewriter) -> str:
    """Load the dump at `path`, starting in `database`. Return the database that is current at the end, or ""."""
    command = [str(server.client_program), f"--defaults-file={server.admin_file}", *_CLIENT_OPTIONS]
    log_path = Path("client.log")
    with log_path.open("wb") as log:
        client = subprocess.Popen([*command, f"--database={database}"], stdin=subprocess.PIPE, stdout=log, stderr=log)
    assert client.stdin
    with suppress(PermissionError):
        # Fit a whole statement in the pipe, so that the next is rewritten while the server runs this one.
        fcntl.fcntl(client.stdin, _SET_PIPE_SIZE, 1 << 20)
    try:
        # The client stops reading at its first error, which is reported below.
        with suppress(BrokenPipeError), client.stdin, open_dump(path) as dump:
            client.stdin.writelines(rewriter.rewrite_stream(dump))
            # The client would roll back a transaction that the file leaves open, as after SET autocommit = 0.
            client.stdin.write((rewriter.delimiter + b"\n").join([b"", _COMMIT, _SELECT_LAST_DATABASE, b""]))
    except SqlInputError as error:
        raise TargetError(f"{path.name}:{error.line}: {error}") from None
    except (OSError, EOFError) as error:
        raise TargetError(f"{path.name} cannot be read to its end: {error}") from None
    exit_status = client.wait()
    output = log_path.read_text(errors="replace")
    if errors := re.findall(r"^ERROR (\d+ )?(?:\(\w+\) )?at line (\d+): (.*)", output, re.MULTILINE):
        code, line, message = errors[-1]
        raise TargetError(f"{path.name}:{line}: error {code.strip()}: {message}")
    last_database = re.search(r"^labkit: last database (\w*)$", output, re.MULTILINE)
    if exit_status or not last_database:
        raise TargetError(f"{path.name}: {output.strip()[-200:]}")
    return bytes.fromhex(last_database[1]).decode()
