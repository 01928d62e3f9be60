"""The command line. Each public module defines `command`, and imports slow dependencies lazily."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from labkit.errors import LabkitError


def build_inventory_option(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return the decorator that adds the repeatable option -i, as the parameter `inventories`."""
    path_type = click.Path(exists=True, path_type=Path)
    return click.option("-i", "--inventory", "inventories", multiple=True, type=path_type, help=help_text)


class LazyCommandGroup(click.Group):
    """Imports each subcommand from the module of its name, and prints errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().main(*arguments, **keywords)
        except (LabkitError, OSError) as error:
            click.echo(f"labkit: {error}", err=True)
            _discard_unwritten_output()
            sys.exit(error.exit_status if isinstance(error, LabkitError) else 1)


def _discard_unwritten_output() -> None:
    """Redirect stdout to /dev/null if it cannot be flushed.

    Otherwise Python flushes it again at exit, prints the error and changes the exit status to 120.
    """
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group("labkit", cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="labkit")
def main() -> None:
    """Is a MySQL or MariaDB security control really on, and what does it cost here?"""
