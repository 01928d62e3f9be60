"""The types of context.json, which a target program receives, and helpers that the programs share."""

from __future__ import annotations

import pkgutil
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import BlockJob, CellJob, DataSpec


class ProgramContext(DataSpec):
    """The argument of a program's `load_data`, and the part that every function that uses a server receives."""

    login: dict[str, str]  # client options: the administrator's for `load_data`, otherwise the lab account's
    server: dict[str, Any]  # the fact labkit_server
    files_dir: str  # the directory with this host's copies of the user's files
    tools: dict[str, str]  # paths by tool name; `prepare_server` does not receive it


class _RemoteGeneratorFields(TypedDict, total=False):
    prepare_server_result: Any  # the result of `prepare_server`, if the generator runs on a load host


class GeneratorContext(ProgramContext, CellJob, _RemoteGeneratorFields):
    """The argument of a program's `run_workload` and `prepare_server`."""

    seed: int  # `prepare_server` does not receive it


class ServerlessContext(BlockJob):
    """The argument of `run_workload` in a program that needs no server, and measures a whole block."""

    program: str
    tools: dict[str, str]  # paths by tool name
    cpu: int  # the CPU to run on


def extract_program_file(program: str, file_name: str) -> str:
    """Copy `file_name` of `program` from the archive to the working directory, for Lua or PHP. Return `file_name`."""
    Path(file_name).write_bytes(pkgutil.get_data(f"labkit.workloads.{program}.target", file_name) or b"")
    return file_name


def get_user_file_path(context: ProgramContext, controller_path: str) -> Path:
    """Return the path of this host's copy of the user's file at `controller_path`."""
    return Path(context["files_dir"], controller_path.lstrip("/"))


def prime_password_cache(context: ProgramContext) -> None:
    """Log in once with PyMySQL, if the login has no TLS and the server needs its RSA public key for that.

    After each server start, MySQL's client library cannot log in without TLS until another client has done so.
    """
    if "ssl-ca" in context["login"]:
        return
    # Both imports are deferred: they slow a program's start-up, and mysqlclient's Python may lack PyMySQL.
    from ansible_collections.labkit.lab.plugins.module_utils.database.flavours.registry import get_flavour

    if get_flavour(context["server"]["flavour"]).needs_server_public_key:
        from ansible_collections.labkit.lab.plugins.module_utils.server import Server

        # PyMySQL raises this without the cryptography package. MariaDB's client library needs no priming.
        with suppress(RuntimeError):
            Server.from_fact(context["server"]).client().close()
