"""`labkit audit`."""

import fnmatch
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from labkit.commands._connection import ConnectionOptions, ServerCommand, add_connection_options, prompt_password
from labkit.errors import BadInputError
lazy from labkit import validation
lazy from labkit.audit import collect, formats
lazy from labkit.audit.result import RULE_IDS, AuditedServer, AuditResult
lazy from labkit.cve import Store
lazy from labkit.server_access import resolve_login


@click.command("audit", cls=ServerCommand)
@add_connection_options
@click.option("--administrator", "administrators", multiple=True, metavar="USER@HOST", help="May hold any privilege.")
@click.option("--waive", multiple=True, metavar="ID,...", help="Show these findings, but do not fail on them.")
@click.option(
    "--fail-on",
    type=click.Choice(["low", "medium", "high", "critical"]),
    default="low",
    show_default=True,
    help="The lowest severity that gives exit status 1.",
)
@click.option("--strict", is_flag=True, help="Count an unknown finding as a failure.")
@click.option(
    "--thorough", is_flag=True, help="Try every password hash and read every tablespace, however long it takes."
)
@click.option("--cve-db", type=click.Path(dir_okay=False, path_type=Path), help="The store that `labkit cve` made.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["table", "markdown", "json", "junit"]),
    default="table",
    show_default=True,
)
def command(
    *,
    connection: ConnectionOptions,
    administrators: tuple[str, ...],
    waive: tuple[str, ...],
    fail_on: str,
    strict: bool,
    thorough: bool,
    cve_db: Path | None,
    format_name: str,
) -> None:
    """Examine an existing server, and change nothing on it.

    It finds the server and logs in as the client tools do. Exit status 1 means that a finding failed.
    """
    if invalid_accounts := [name for name in administrators if "@" not in name]:
        raise BadInputError(f"--administrator: expected USER@HOST, got {invalid_accounts[0]!r}")

    waivers = _parse_waivers(waive)
    with (Store.open(cve_db) if cve_db else Store.open_if_exists()) or nullcontext() as store:
        if connection.inventories:
            options = connection.build_inventory_options()
            findings, errors = collect.audit_inventories(connection.inventories, options, administrators, thorough)
        else:
            login = resolve_login(connection.build_login_options(), connection.defaults_file, prompt_password)
            findings, errors = collect.audit_over_connection(login, administrators, thorough), {}
        servers = [AuditedServer.from_record(name, findings[name], store, waivers) for name in sorted(findings)]
    audit = AuditResult(servers, errors, fail_on, strict)
    try:
        click.echo(formats.RENDERERS[format_name](audit), nl=False)
    except OSError as error:  # exit status 1 would mean that a finding failed
        raise BadInputError(f"cannot write the findings: {error.strerror}") from None
    sys.exit(int(audit.has_failed))


def _parse_waivers(raw_values: tuple[str, ...]) -> set[str]:
    """Return the rule ids that `raw_values` of --waive match. Each value is a list of ids or glob patterns."""
    patterns = [pattern for raw_value in raw_values for pattern in raw_value.replace(",", " ").split()]
    try:
        return {
            rule_id
            for pattern in patterns
            for rule_id in fnmatch.filter(RULE_IDS, pattern) or [validation.parse_choice("finding", pattern, RULE_IDS)]
        }
    except validation.FieldError as error:
        raise BadInputError(f"--waive: {error}") from None
