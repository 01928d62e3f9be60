"""`labkit schema`."""

import json

import click

lazy from labkit.matrix.json_schema import build_json_schema


@click.command("schema")
def command() -> None:
    """Print the matrix file's JSON Schema, for an editor."""
    click.echo(json.dumps(build_json_schema(), indent=1))
