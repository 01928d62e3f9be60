"""`labkit cve`: the offline vulnerability store."""

from pathlib import Path

import click

from labkit.errors import BadInputError
lazy from labkit.cve import Store, get_default_path, import_files, query, render
lazy from labkit.cve.importer import ImportCounts
lazy from labkit.cve.update import update_store
lazy from labkit.formatting import format_count, sanitize_text

_store_option = click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The store.  [default: $LABKIT_CVE_DB, or cve.sqlite in labkit's data directory]",
)


@click.group("cve")
def command() -> None:
    """Keep and search an offline store of known vulnerabilities."""


@command.command("import")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@_store_option
def run_import(files: tuple[Path, ...], db: Path | None) -> None:
    """Import NVD feeds and the CWE catalogue.

    Takes JSON 2.0 feeds and API pages, XML 2.0 feeds and the catalogue's XML, each plain, gzipped or zipped. If any
    file is bad, the store stays as it was.
    """
    path = db or get_default_path()
    _print_import_summary(import_files(path, files, _print_note), path)


@command.command("update")
@_store_option
@click.option("--url", metavar="URL", help="A mirror of NVD's feed directory.  [default: nvd.nist.gov]")
@click.option("--cwe-url", metavar="URL", help="The CWE catalogue.  [default: cwe.mitre.org, or none with --url]")
def run_update(db: Path | None, url: str | None, cwe_url: str | None) -> None:
    """Download and import the feeds that have changed."""
    path = db or get_default_path()
    _print_import_summary(update_store(path, url, cwe_url, _print_note), path)


@command.command("search")
@click.argument("search_term", metavar="WHAT")
@_store_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["table", "markdown", "csv", "json"]),
    default="table",
    show_default=True,
)
def run_search(search_term: str, db: Path | None, format_name: str) -> None:
    """List the CVEs of a product or a weakness, worst first.

    WHAT is mariadb:10.5.8, mysql:8.0.33, a CPE (cpe:/a:... or cpe:2.3:a:...) or CWE-89. A server's version may be
    given just as SELECT VERSION() returns it.
    """
    product_query = None if search_term.upper().startswith("CWE-") else query.parse_query(search_term)
    with Store.open(db) as store:
        matches = store.match_query(product_query) if product_query else store.list_cves_with_weakness(search_term)
        coverage = store.coverage()
    if text := render.render_results(matches, format_name):
        click.echo(text)
    if product_query and product_query.is_series:
        _print_note(f"{product_query.name.version} was read as {product_query.name.version}.0, not as a whole series.")
    _print_note(f"{format_count(len(matches), 'CVE', group_digits=True)} found. {render.render_coverage(coverage)}")


@command.command("show")
@click.argument("identifier", metavar="ID")
@_store_option
@click.option("--format", "format_name", type=click.Choice(["table", "json"]), default="table", show_default=True)
def run_show(identifier: str, db: Path | None, format_name: str) -> None:
    """Show one CVE or CWE, such as CVE-2021-27928 or CWE-89."""
    identifier = identifier.strip().upper()
    if not identifier.startswith(("CVE-", "CWE-")):
        raise BadInputError(f"{identifier!r} is not an id such as CVE-2021-27928 or CWE-89")
    with Store.open(db) as store:
        if identifier.startswith("CWE-"):
            click.echo(render.render_weakness(*store.get_weakness(identifier), format_name))
        else:
            entry = store.get_cve(identifier)
            click.echo(
                render.render_cve(
                    entry, store.list_criteria(identifier), store.list_references(identifier), format_name
                )
            )


def _print_note(message: str) -> None:
    click.echo(sanitize_text(message, single_line=True), err=True)


def _print_import_summary(counts: ImportCounts, path: Path) -> None:
    click.echo(
        f"Records: {counts.added:,} added, {counts.replaced:,} replaced, {counts.unchanged:,} already current, "
        f"{counts.rejected:,} rejected and left out. CWE entries: {counts.weaknesses:,}."
    )
    with Store.open(path) as store:
        click.echo(render.render_coverage(store.coverage()))
