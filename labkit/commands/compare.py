"""`labkit compare`."""

from pathlib import Path

import click

lazy from labkit.reports.comparison import compare_runs
lazy from labkit.reports.comparison_formats import COMPARISON_FORMATS
lazy from labkit.reports.report import Report
lazy from labkit.results.run_directory import RunDirectory


@click.command("compare")
@click.argument("first", type=click.Path(file_okay=False, path_type=Path))
@click.argument("second", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--format", "format_name", type=click.Choice(["table", "markdown", "json"]), default="table", show_default=True
)
def command(first: Path, second: Path, format_name: str) -> None:
    """Compare the costs in two runs, and list how their environments differ."""
    comparison = compare_runs(
        Report.from_run_directory(RunDirectory(first)), Report.from_run_directory(RunDirectory(second))
    )
    click.echo(COMPARISON_FORMATS[format_name](comparison), nl=False)
