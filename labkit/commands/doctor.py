"""`labkit doctor`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from labkit.commands import build_inventory_option
lazy from labkit.doctor import diagnose_machines, format_diagnosis


@click.command("doctor")
@build_inventory_option("Check this Ansible inventory's machines instead of this one.")
@click.option("--format", "format_name", type=click.Choice(["table", "json"]), default="table", show_default=True)
def command(inventories: tuple[Path, ...], format_name: str) -> None:
    """Check a machine's prerequisites, and show how to install the missing ones."""
    diagnoses = diagnose_machines(inventories)
    if format_name == "json":
        click.echo(json.dumps([{**asdict(each), "can_run": each.can_run} for each in diagnoses], indent=1))
    else:
        click.echo("\n\n".join(map(format_diagnosis, diagnoses)))
    sys.exit(int(not all(diagnosis.can_run for diagnosis in diagnoses)))
