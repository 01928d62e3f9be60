"""`labkit preflight`."""

import sys

import click

from labkit.commands._connection import ConnectionOptions, ServerCommand, add_connection_options, prompt_password
from labkit.errors import BadInputError
lazy from labkit import preflight, validation
lazy from labkit.server_access import resolve_login


@click.command("preflight", cls=ServerCommand)
@click.argument("settings", nargs=-1, required=True, metavar="CONTROL=LEVEL...")
@click.option("--duration", metavar="TIME", help="Watch the clients for this long, such as 24h.")
@add_connection_options
@click.option("--allow", "allowed_subjects", multiple=True, metavar="USER@HOST", help="Show it, but do not fail on it.")
@click.option("--format", "format_name", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(
    *,
    settings: tuple[str, ...],
    duration: str | None,
    connection: ConnectionOptions,
    allowed_subjects: tuple[str, ...],
    format_name: str,
) -> None:
    """List the clients that a level of a control would break, and change nothing.

    For example: labkit preflight tls=required --duration 24h. It finds the server and logs in as `labkit audit` does.
    Exit status 1 means that something would break.
    """
    request = preflight.parse_request(settings)
    try:
        seconds = 0 if duration is None else validation.parse_duration(duration)
    except validation.FieldError as error:
        raise BadInputError(f"--duration: {error}") from None
    if connection.inventories:
        options = connection.build_inventory_options()
        records, errors = preflight.check_inventories(connection.inventories, options, request, seconds)
    else:
        login = resolve_login(connection.build_login_options(), connection.defaults_file, prompt_password)
        if seconds:
            click.echo(f"Watching {login} for {duration}. Ctrl-C ends the watch and prints the list.", err=True)
        records, errors = preflight.check_over_connection(login, request, seconds), {}
    result = preflight.PreflightResult(records, errors, allowed_subjects)
    try:
        click.echo(result.render_json() if format_name == "json" else result.render_text(), nl=False)
    except OSError as error:  # exit status 1 would mean that something would break
        raise BadInputError(f"cannot write the list: {error.strerror}") from None
    sys.exit(result.exit_status)
