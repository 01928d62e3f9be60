"""Splits SQL text into statements, each with its line number, comments and placeholders."""

import re
from dataclasses import dataclass, field

from labkit.workloads.sql.target.errors import SqlInputError

QUOTED_PATTERN = r"""'(?:[^'\\]++|\\.|'')*+'|"(?:[^"\\]++|\\.|"")*+"|`(?:[^`]++|``)*+`"""
_TOKEN = re.compile(
    rf"""(?P<text>{QUOTED_PATTERN}|/\*(?:[!+]|M!).*?\*/|\w+:*)
    |(?P<comment>(?:--(?=\s|$)|^[ \t]*--|\#)[^\n]*|/\*.*?\*/)
    |(?P<unclosed>['"`]|/\*)
    |:(?P<placeholder>[^\W\d]\w*)
    |(?P<end>;)
    |(?P<space>\n|[ \t]+)
    |.""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


@dataclass
class ParsedStatement:
    line: int = 0
    parts: list[str] = field(default_factory=list)  # alternating SQL text and placeholder names
    # (line, text) of the comments before the statement, inside it, and after it on its last line.
    comments: list[tuple[int, str]] = field(default_factory=list)


def split_statements(text: str) -> list[ParsedStatement]:
    """Return the statements in `text`. The last has `line` 0 if it holds only the comments that end the file."""
    statements = [ParsedStatement()]
    pieces: list[str] = []  # of the text since the last placeholder
    line, last_end_line = 1, 0
    for token in _TOKEN.finditer(text):
        current, kind = statements[-1], token.lastgroup
        if kind == "unclosed":
            raise SqlInputError(line, f"this {token[0]} is never closed")
        if kind == "comment":
            owner = statements[-2] if line == last_end_line and not current.line else current
            owner.comments += [
                (line + offset, comment_line.strip("-#/* \t"))
                for offset, comment_line in enumerate(token[0].split("\n"))
            ]
            pieces.append(" " * bool(current.line))
        elif kind == "end":
            if current.line:
                current.parts.append("".join(pieces).rstrip())
                statements.append(ParsedStatement())
                pieces, last_end_line = [], line
        elif current.line or not token[0].isspace():
            current.line = current.line or line
            if kind == "placeholder":
                current.parts += ["".join(pieces), token["placeholder"]]
                pieces = []
            else:
                pieces.append(token[0])
        line += token[0].count("\n")
    statements[-1].parts.append("".join(pieces).rstrip())
    return statements
