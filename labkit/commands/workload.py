"""`labkit workload`."""

import os
import textwrap
from collections.abc import Sequence
from pathlib import Path

import click

from labkit.errors import BadInputError
lazy from ansible_collections.labkit.lab.plugins.module_utils.system.files import write_atomic
lazy from labkit.formatting import sanitize_text
lazy from labkit.orchestration.query_check import CheckOptions, build_check_matrix, render_checked_queries
lazy from labkit.query_logs.log_import import LogImport

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group("workload")
def command() -> None:
    """Make a workload from a server's own query log."""


@command.command("import")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=_EXISTING_FILE)
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default=Path("queries.sql"),
    show_default=True,
    help="The queries file to write.",
)
@click.option("--force", "may_overwrite", is_flag=True, help="Replace that file if it exists.")
@click.option("--read-only", "is_read_only", is_flag=True, help="Keep only the statements that read.")
@click.option(
    "--protocol",
    type=click.Choice(["prepared", "text"]),
    help="Replay every statement in this way.  [default: as the log shows]",
)
@click.option(
    "--load",
    "dumps",
    multiple=True,
    type=_EXISTING_FILE,
    metavar="DUMP",
    help="Load this dump into a lab, read its keys, and leave out the statements that fail on it. Repeatable.",
)
@click.option("--server", help="That lab's server, as in a matrix.  [default: the flavour that wrote the log]")
@click.option("--settings-file", type=_EXISTING_FILE, help="That lab's option file, as in a matrix.")
def import_logs(
    logs: Sequence[Path],
    output_path: Path,
    may_overwrite: bool,
    is_read_only: bool,
    protocol: str | None,
    dumps: Sequence[Path],
    server: str | None,
    settings_file: Path | None,
) -> None:
    """Turn slow or general query logs into a queries file for the workload sql.

    The logs may be compressed, rotated or cut off. Only you can read the file, which holds values from them.
    """
    if not dumps and (server or settings_file):
        raise BadInputError("--server and --settings-file need --load")
    _require_writable(output_path, [*logs, *dumps, *filter(None, [settings_file])], may_overwrite=may_overwrite)
    if dumps:  # reject faulty options before a long log is read
        build_check_matrix(CheckOptions(dumps, None, server or "mariadb", settings_file))
    log_import = LogImport(logs, is_read_only=is_read_only, protocol=protocol)
    if dumps:
        options = CheckOptions(dumps, log_import.get_main_database(), server or log_import.flavour, settings_file)
        file = render_checked_queries(log_import, options)
    else:
        file = log_import.render_queries()
    summary = log_import.format_summary(file)
    heading = textwrap.indent(f"Written by `labkit workload import`.\n{summary}", "-- ")
    write_atomic(output_path, f"{heading}\n\n{file.text}", fsync=True)
    click.echo(summary)
    database = sanitize_text(log_import.get_main_database() or "", single_line=True)
    advice = f" If your dump has no CREATE DATABASE, give the workload `database: {database}`." if database else ""
    click.echo(f"Wrote {output_path}.{advice}", err=True)


def _require_writable(output_path: Path, input_paths: Sequence[Path], *, may_overwrite: bool) -> None:
    """Raise BadInputError unless `output_path` can be written with no loss."""
    if output_path.exists():
        if any(map(output_path.samefile, input_paths)) or not output_path.is_file():
            raise BadInputError(f"--out: {output_path} is an input, or not a regular file")
        if not may_overwrite:
            raise BadInputError(f"{output_path} already exists, and is left as it is", remedy="--force replaces it")
    if not (output_path.parent.is_dir() and os.access(output_path.parent, os.W_OK)):
        raise BadInputError(f"--out: {output_path.parent} is not a directory that you can write to")
