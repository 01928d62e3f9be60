"""Renders search results and single entries. Text from a feed is escaped in every format."""

import json
import shutil
import textwrap
from collections.abc import Sequence
from typing import Any

from labkit import formatting
from labkit.cve import versions
from labkit.cve.model import Criterion, Cve, CveMatch, StoreCoverage, Weakness

JsonObject = dict[str, Any]

_CSV_COLUMNS = ("id", "score", "severity", "cvss", "status", "caveats", "weaknesses", "published", "summary")
_HEADERS = ("CVE", "Score", "Status", "Weakness", "Summary")


def _sanitize(text: str) -> str:
    return formatting.sanitize_text(text, single_line=True)


def render_results(results: Sequence[CveMatch] | Sequence[Cve], output_format: str) -> str:
    """Return `results` in `output_format`. A result of a search by weakness has no status, since it has no product."""
    documents = [_build_result_document(item) for item in results]
    if output_format == "json":
        return json.dumps(documents, indent=2)
    if output_format == "csv":
        return formatting.format_csv(_CSV_COLUMNS, map(_build_csv_row, documents)).removesuffix("\n")
    rows = [_build_row(document) for document in documents]
    return formatting.format_markdown_table(rows, _HEADERS) if output_format == "markdown" else _format_table(rows)


def render_coverage(store_coverage: StoreCoverage) -> str:
    date = f", up to {store_coverage.date:%Y-%m-%d}" if store_coverage.date else ""
    text = f"The store has {formatting.format_count(store_coverage.records, 'record', group_digits=True)}{date}."
    if store_coverage.not_assessed:
        text += f" Not assessed: {store_coverage.not_assessed:,}."
        text += " NVD gives no product data for those, so any of them may apply."
    return text


def render_cve(entry: Cve, criteria: list[Criterion], references: list[str], output_format: str) -> str:
    document = _build_cve_document(entry)
    if output_format == "json":
        products = [{"cpe": item.cpe, "range": _format_range(item), "caveat": item.caveat} for item in criteria]
        return json.dumps({**document, "products": products, "references": references}, indent=2)
    score = f"{_format_score(document)} (CVSS {entry.score.version}) {entry.score.vector}" if entry.score else "none"
    names = [f"{item.cpe} {_format_range(item)}" + (f" ({item.caveat})" if item.caveat else "") for item in criteria]
    return _format_details(
        entry.id,
        entry.summary,
        {
            "Score": [score],
            "Weakness": [str(item) for item in entry.weaknesses],
            "Published": [f"{entry.published:%Y-%m-%d}"] if entry.published else [],
            "Modified": [f"{entry.modified:%Y-%m-%d}"],
            "Products": names if entry.is_assessed else ["not assessed: NVD gives no product data", *names],
            "References": references,
        },
    )


def render_weakness(entry: Weakness, citations: int, output_format: str) -> str:
    if output_format == "json":
        document = {"id": entry.id, "name": entry.name, "description": entry.description, "records": citations}
        return json.dumps(document, indent=2)
    description = (entry.description or "") if entry.name else "Import the CWE catalogue for its name and description."
    return _format_details(
        str(entry), description, {"Cited by": [formatting.format_count(citations, "record", group_digits=True)]}
    )


def _build_cve_document(entry: Cve) -> JsonObject:
    score = entry.score
    return {
        "id": entry.id,
        "score": score and score.value,
        "severity": score and score.severity,
        "cvss": score and score.version,
        "vector": score and score.vector,
        "summary": entry.summary,
        "weaknesses": [{"id": item.id, "name": item.name} for item in entry.weaknesses],
        "published": entry.published and entry.published.isoformat(timespec="seconds"),
        "modified": entry.modified.isoformat(timespec="seconds"),
        "assessed": entry.is_assessed,
    }


def _build_result_document(item: CveMatch | Cve) -> JsonObject:
    if isinstance(item, Cve):
        return {**_build_cve_document(item), "status": None, "caveats": []}
    return {**_build_cve_document(item.cve), "status": item.status, "caveats": list(item.caveats)}


def _format_range(criterion: Criterion) -> str:
    return ", ".join(map(" ".join, versions.list_bounds(criterion)))


def _format_score(document: JsonObject) -> str:
    return "" if document["score"] is None else f"{document['score']:.1f} {document['severity']}"


def _format_weaknesses(document: JsonObject) -> str:
    return "; ".join(f"{item['id']} {item['name'] or ''}".strip() for item in document["weaknesses"])


def _build_row(document: JsonObject) -> list[str]:
    status = ": ".join(filter(None, (document["status"], "; ".join(document["caveats"]))))
    return [
        _sanitize(cell)
        for cell in (document["id"], _format_score(document), status, _format_weaknesses(document), document["summary"])
    ]


def _format_table(rows: list[list[str]]) -> str:
    """Return `rows` with the short fields in columns, and each long field wrapped on lines of its own."""
    if not rows:
        return ""
    widths = [max(len(row[column]) for row in (_HEADERS, *rows)) for column in (0, 1)]
    lines = [f"{_HEADERS[0]:{widths[0]}}  {_HEADERS[1]:{widths[1]}}  {_HEADERS[2]}"]
    for identifier, score, status, *details in rows:
        lines.append(f"{identifier:{widths[0]}}  {score:{widths[1]}}  {status}".rstrip())
        lines += [_wrap_text(text, indent="    ") for text in details if text]
    return "\n".join(lines)


def _build_csv_row(document: JsonObject) -> dict[str, str]:
    flat = {**document, "caveats": "; ".join(document["caveats"]), "weaknesses": _format_weaknesses(document)}
    return {column: _sanitize("" if flat[column] is None else str(flat[column])) for column in _CSV_COLUMNS}


def _format_details(title: str, description: str, fields: dict[str, list[str]]) -> str:
    lines = [_sanitize(title), _wrap_text(_sanitize(description)), ""]
    for label, values in fields.items():
        lines += [f"{'' if index else label:12}{_sanitize(value)}" for index, value in enumerate(values)]
    return "\n".join(lines)


def _wrap_text(text: str, indent: str = "") -> str:
    width = max(40, shutil.get_terminal_size((120, 24)).columns)
    return textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
