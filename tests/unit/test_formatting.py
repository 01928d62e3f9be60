"""Escaping in Markdown, CSV and JUnit output."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from labkit.formatting import (
    JUnitCase,
    format_csv,
    format_junit,
    format_markdown_list,
    format_markdown_table,
    sanitize_text,
)

MARKDOWN_SYNTAX_TEXT = st.text("\\`*_[]()<>|&~$@#!-+.:; \n1aé", min_size=1).filter(lambda text: re.search(r"\w", text))


def render_element_texts(markdown, tag):
    """Render `markdown` as HTML and return the text of each `tag` element, which must contain no markup."""
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown).replace("<!-- -->", "")
    contents = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page, re.DOTALL)
    assert not any("<" in content for content in contents), page
    return [html.unescape(content) for content in contents]


@given(MARKDOWN_SYNTAX_TEXT)
@example("1. first")
@example("- item")
@example("# heading")
@example("__init__ a_b \\| <b>x</b> [a](b) &amp;")
def test_markdown_table_and_list_render_markdown_syntax_as_literal_text(text):
    expected = " ".join(text.split())
    assert render_element_texts(format_markdown_table([[text, "next"]], ["a", "b"]), "td") == [expected, "next"]
    assert render_element_texts(format_markdown_list([text]), "li") == [expected]


def test_markdown_list_prevents_user_mentions_and_issue_links():
    assert not re.search(r"@\w|#\d", format_markdown_list(["@admin saw tmp/#1607"]))


def test_sanitize_text_replaces_direction_characters_and_newlines_only_in_single_line_mode():
    text = "a\r\n\tb\x1b\u202e"
    assert sanitize_text(text) == "a\n\tb\ufffd\u202e"
    assert sanitize_text(text, single_line=True) == "a b\ufffd\ufffd"


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_format_csv_escapes_a_formula_but_not_a_negative_number(formula):
    table = format_csv(["name", "change"], [{"name": formula, "change": -1.5}])
    assert list(csv.reader(io.StringIO(table))) == [["name", "change"], [f"'{formula}", "-1.5"]]


@given(st.text(min_size=1))
@example('\x00\x1b[31m]]><&"é')
def test_format_junit_returns_well_formed_xml_for_any_text(text):
    case = ElementTree.fromstring(format_junit(text, [JUnitCase(text, text, "failure", text)])).find(
        "testsuite/testcase"
    )
    assert case.get("name") == case.findtext("failure") == sanitize_text(text)


def test_format_junit_counts_outcomes_by_suite():
    outcomes = [("a", "passed"), ("b", "failure"), ("a", "skipped"), ("b", "error"), ("b", "failure")]
    root = ElementTree.fromstring(
        format_junit("all", [JUnitCase(suite, "case", outcome) for suite, outcome in outcomes])
    )
    counts = [
        [suite.get(name) for name in ("name", "tests", "failures", "errors", "skipped")] for suite in (root, *root)
    ]
    assert counts == [["all", "5", "2", "1", "1"], ["a", "2", "0", "0", "1"], ["b", "3", "2", "1", "0"]]
