"""The Markdown report, for a pull request or a wiki."""

from labkit.formatting import escape_markdown, format_markdown_details, format_markdown_list, format_markdown_table
from labkit.reports import messages
from labkit.reports.evidence import group_proofs
from labkit.reports.report import Report
from labkit.reports.summary import summarize_report
from labkit.reports.tables import ReportTable, build_sections

MAX_MARKDOWN_LENGTH = 65_000  # GitHub rejects a comment of more than 65,536 characters
_TRUNCATION_NOTICE = "Some tables are left out, to fit a pull request. The html and json reports hold everything."
_SEPARATOR = "\n\n"


def render_markdown(report: Report) -> str:
    """Return `report` as Markdown. Tables are omitted from the end to stay under MAX_MARKDOWN_LENGTH."""
    sections = build_sections(report)
    summary = format_markdown_list(summarize_report(report))
    notes = format_markdown_list(
        [
            *messages.list_problems(report),
            *messages.list_budget_messages(report),
            *(diagnostic.text for diagnostic in report.diagnostics),
            *messages.list_findings(report),
            *messages.list_run_details(report.run_summary),
        ]
    )
    main_tables = [format_titled_markdown_table(section.title, section.build_summary_table()) for section in sections]
    secondary_tables = _SEPARATOR.join(
        format_titled_markdown_table(section.title, table)
        for section in sections
        if (table := section.build_secondary_metrics_table()).rows
    )
    collapsed_tables = [
        format_markdown_details(title, body)
        for title, body in (("Proofs", _format_proof_table(report)), ("What moved", secondary_tables))
        if body
    ]
    all_tables = [*main_tables, *collapsed_tables]
    available_length = MAX_MARKDOWN_LENGTH - len(summary) - len(notes) - 2 * len(_TRUNCATION_NOTICE)
    kept_tables = _truncate_parts(all_tables, available_length)
    parts = [
        summary,
        *kept_tables[: len(main_tables)],
        *(["### Notes", notes] if notes else []),
        *kept_tables[len(main_tables) :],
        *([_TRUNCATION_NOTICE] if len(kept_tables) < len(all_tables) else []),
    ]
    return _SEPARATOR.join(parts) + "\n"


def format_titled_markdown_table(title: str, table: ReportTable) -> str:
    return f"### {escape_markdown(title)}\n\n{format_markdown_table(table.rows, table.headings, table.alignment)}"


def _format_proof_table(report: Report) -> str:
    rows = [
        [
            group.first_proof.server,
            group.control_label,
            ", ".join(group.variants),
            group.phases_label,
            group.first_proof.status,
            group.first_proof.evidence,
        ]
        for group in group_proofs(report.run_summary)
    ]
    headings = ("server", "control", "variants", "when", "status", "evidence, from the first")
    return format_markdown_table(rows, headings) if rows else ""


def _truncate_parts(parts: list[str], max_length: int) -> list[str]:
    """Return the longest prefix of `parts` that, with a separator after each, has at most `max_length` characters."""
    length = 0
    for index, part in enumerate(parts):
        length += len(part) + len(_SEPARATOR)
        if length > max_length:
            return parts[:index]
    return parts
