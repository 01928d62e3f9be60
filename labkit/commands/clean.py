"""`labkit clean`."""

import click

lazy from labkit.orchestration.cleanup import remove_orphans


@click.command("clean")
@click.option(
    "--all", "include_manual_labs", is_flag=True, help="Also take down labs that playbooks/lab.yml brought up."
)
def command(include_manual_labs: bool) -> None:
    """Stop the servers, and remove the labs and guests, that dead runs left behind.

    It touches only what carries labkit's marker, and leaves live runs and run directories alone.
    """
    click.echo("\n".join(remove_orphans(include_manual_labs)) or "Nothing was left behind.")
