"""The options with which `labkit audit` and `labkit preflight` find their servers and log in."""

import getpass
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from labkit.commands import build_inventory_option
from labkit.errors import BadInputError


@dataclass(frozen=True)
class ConnectionOptions:
    socket: str | None
    host: str | None
    port: int | None
    user: str | None
    prompts_for_password: bool
    defaults_file: Path | None
    inventories: tuple[Path, ...]
    limit: str | None

    def __post_init__(self) -> None:
        if self.host and (match := re.fullmatch(r"([^:]+):(\d+)", self.host)):
            raise BadInputError(
                f"--host {self.host} includes a port", remedy=f"give --host {match[1]} --port {match[2]}"
            )
        if self.socket and (self.host or self.port):
            raise BadInputError("give --socket, or --host and --port, but not both")
        if self.inventories and (self.host or self.port or self.prompts_for_password):
            raise BadInputError(
                "--host, --port and --password cannot be used with -i, since each host logs in to its own server",
                remedy="name an option file on the hosts with --defaults-file",
            )
        if self.limit and not self.inventories:
            raise BadInputError("--limit needs -i")

    def build_login_options(self) -> dict[str, str | None]:
        """Return the options of a direct connection, after prompting for the password if that was requested."""
        password = prompt_password() if self.prompts_for_password else None
        port = str(self.port) if self.port else None
        return {"socket": self.socket, "host": self.host, "port": port, "user": self.user, "password": password}

    def build_inventory_options(self) -> dict[str, str | None]:
        """Return the host pattern, and the options with which each host logs in to its own server."""
        defaults_file = str(self.defaults_file) if self.defaults_file else None
        return {"hosts": self.limit or "all", "socket": self.socket, "user": self.user, "defaults_file": defaults_file}


class ServerCommand(click.Command):
    """A command that logs in to a server. It rejects a password that is given as an argument."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        # -h is the host, as in the client tools. As the help option it would exit with 0, like a check that passed.
        super().__init__(*arguments, **keywords)
        self.context_settings["help_option_names"] = ["--help"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # This precedes Click's parser, which would read -pSECRET as several options and repeat part of it in an error.
        if any(re.match(r"-p.|--password=", argument) for argument in args):
            raise BadInputError(
                "other users can read a password on a command line", remedy="give -p alone, to be prompted for it"
            )
        return super().parse_args(ctx, args)


def add_connection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `ConnectionOptions` to `command`, which receives them as the parameter `connection`."""

    @click.option("--socket", "-S", metavar="PATH", help="The server's socket.")
    @click.option("--host", "-h", help="The server's host.")
    @click.option("--port", "-P", type=click.IntRange(1, 65535), metavar="PORT", help="The server's port.")
    @click.option("--user", "-u", help="The account to log in as.")
    @click.option("--password", "-p", "prompts_for_password", is_flag=True, help="Prompt for its password.")
    @click.option("--defaults-file", type=click.Path(path_type=Path), help="Read only this option file.")
    @build_inventory_option("Examine the server on each host of this Ansible inventory.")
    @click.option("--limit", metavar="PATTERN", help="With -i, only these hosts.")
    @wraps(command)
    def call_command(**options: Any) -> None:
        connection = ConnectionOptions(**{field.name: options.pop(field.name) for field in fields(ConnectionOptions)})
        command(connection=connection, **options)

    return call_command


def prompt_password() -> str:
    return getpass.getpass("Password: ") if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
