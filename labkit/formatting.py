"""Formats counts, durations and sizes, and writes Markdown, CSV and JUnit XML.

The writers escape their input, so that a user's text is never interpreted as markup, a formula or a terminal command.
"""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from tabulate import tabulate

JUnitOutcome = Literal["passed", "failure", "error", "skipped"]

# An underscore inside a word does not start emphasis, so it is left unescaped for readability.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#|^[-+](?= )")
_LIST_NUMBER = re.compile(r"^(\d+)([.)] )")
_MENTION = re.compile(r"@(?=\w)|#(?=\d)")  # GitHub and GitLab link these even after a backslash
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAX_UNTRUNCATED_ITEMS = 4
_TRUNCATED_ITEM_COUNT = 2


def sanitize_text(text: str, *, single_line: bool = False) -> str:
    """Return `text` with U+FFFD in place of each character that XML forbids or that a terminal would interpret.

    Tabs and newlines are kept. With `single_line`, each run of whitespace becomes one space instead, and every other
    non-printable character is replaced too, including those that change the text direction.
    """
    if not single_line:
        return _CONTROL_CHARACTER.sub("\ufffd", text.replace("\r\n", "\n"))
    line = " ".join(text.split())
    return line if line.isprintable() else "".join(char if char.isprintable() else "\ufffd" for char in line)


def format_count(count: int, noun: str, *, group_digits: bool = False) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1.

    >>> format_count(1, "CPU"), format_count(1024, "thread"), format_count(1024, "record", group_digits=True)
    ('1 CPU', '1024 threads', '1,024 records')
    """
    number = f"{count:,}" if group_digits else str(count)
    return f"{number} {noun}" if count == 1 else f"{number} {noun}s"


def format_option_value(value: object) -> str:
    """Return the value of a control's option as one word.

    >>> format_option_value(["DDL", "DCL"]), format_option_value(7)
    ('DDL+DCL', '7')
    """
    return "+".join(map(str, value)) if isinstance(value, list) else str(value)


def format_truncated_list(items: Sequence[str], separator: str = ", ") -> str:
    """Join `items` with `separator`. Of more than four items, show the first two and the number omitted.

    >>> format_truncated_list("abcd"), format_truncated_list("abcde", "; "), format_truncated_list([])
    ('a, b, c, d', 'a; b and 3 more', '')
    """
    if len(items) <= _MAX_UNTRUNCATED_ITEMS:
        return separator.join(items)
    return f"{separator.join(items[:_TRUNCATED_ITEM_COUNT])} and {len(items) - _TRUNCATED_ITEM_COUNT} more"


def format_duration(seconds: float) -> str:
    """Return `seconds`, rounded to a whole number, as "45 s", "2 min" or "2 min 5 s"."""
    minutes, remaining_seconds = divmod(round(seconds), 60)
    if not minutes:
        return f"{remaining_seconds} s"
    return f"{minutes} min {remaining_seconds} s" if remaining_seconds else f"{minutes} min"


def format_gibibytes(size_bytes: float) -> str:
    return f"{size_bytes / 2**30:,.1f} GiB"


def escape_markdown(text: str) -> str:
    """Return `text` on one line with its Markdown syntax escaped, for use in a table cell or a list item."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", sanitize_text(" ".join(text.split())))
    return _MENTION.sub(r"\g<0><!-- -->", _LIST_NUMBER.sub(r"\1\\\2", escaped))


def format_markdown_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(item)}" for item in items)


def format_markdown_table(
    rows: Iterable[Sequence[str]], headings: Sequence[str], alignment: Sequence[str] | None = None
) -> str:
    """Return a table of `rows` under `headings`, both escaped. `alignment` has "left" or "right" for each column."""
    escaped_rows = [[escape_markdown(cell) for cell in row] for row in rows]
    escaped_headings = [escape_markdown(heading) for heading in headings]
    column_alignment = alignment if escaped_rows else None
    return tabulate(escaped_rows, escaped_headings, "pipe", colalign=column_alignment, disable_numparse=True)


def format_markdown_details(summary: str, body: str) -> str:
    """Return a collapsed section. `summary` is HTML and `body` is Markdown; neither is escaped here."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def format_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """Return CSV with the header `columns`, followed by `rows`, each of which maps column names to values."""
    output = io.StringIO()
    writer = csv.DictWriter(output, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _escape_csv_value(value) for name, value in row.items()} for row in rows)
    return output.getvalue()


def _escape_csv_value(value: object) -> object:
    """Return a dict or list as JSON, and prefix an apostrophe to text that a spreadsheet would run as a formula."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = sanitize_text(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


@dataclass(frozen=True)
class JUnitCase:
    suite: str
    name: str
    outcome: JUnitOutcome
    message: str = ""


def format_junit(name: str, cases: Sequence[JUnitCase]) -> str:
    """Return a JUnit XML document called `name`, with `cases` grouped into one test suite for each `suite`."""
    cases_by_suite: dict[str, list[JUnitCase]] = defaultdict(list)
    for case in cases:
        cases_by_suite[sanitize_text(case.suite)].append(case)
    root = ElementTree.Element("testsuites", _build_suite_attributes(name, cases))
    for suite, suite_cases in cases_by_suite.items():
        suite_element = ElementTree.SubElement(root, "testsuite", _build_suite_attributes(suite, suite_cases))
        for case in suite_cases:
            element = ElementTree.SubElement(suite_element, "testcase", classname=suite, name=sanitize_text(case.name))
            message = sanitize_text(case.message)
            if case.outcome != "passed":
                ElementTree.SubElement(element, case.outcome, message=message.partition("\n")[0]).text = message
            elif message:
                ElementTree.SubElement(element, "system-out").text = message
    ElementTree.indent(root)
    # With character references the document is pure ASCII, and so independent of the output encoding.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root).decode() + "\n"


def _build_suite_attributes(name: str, cases: Sequence[JUnitCase]) -> dict[str, str]:
    outcomes: list[str] = [case.outcome for case in cases]
    attributes = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {attribute: str(outcomes.count(outcome)) for attribute, outcome in attributes.items()}
    return {"name": sanitize_text(name), "tests": str(len(cases)), **counts}
