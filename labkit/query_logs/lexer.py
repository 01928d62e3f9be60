"""Separates a statement's literals from its other text. Every logged statement passes through here.

sqlglot's compiled tokenizer takes three to five times as long, and does not look inside CALL or REPLACE.
"""

import re

LITERAL_MARK = "\ud800"  # no decoded text has this character

_STRING = r"""'(?:[^'\\]++|\\.|'')*+'|"(?:[^"\\]++|\\.|"")*+\""""
_QUOTED_NAME = r"`[^`]*+`"
_NUMBER = r"0x[\da-fA-F]++|0b[01]++|(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?"
_SIGN = r"(?:(?<=[(,=<>])|(?<=[(,=<>]\s))-"
_STRING_PREFIX = r"[xXbBnN](?=')|_\w++\s*+(?=['\"])"
_LITERAL = (
    rf"(?<![\w$@.`])(?:(?:{_STRING_PREFIX})(?:{_STRING})|(?:(?:{_SIGN})?(?:{_NUMBER})|NULL|null)(?![\w$]))|{_STRING}"
)
# The lookahead lets the search skip most characters. A quote that is never closed stays in the text.
_QUOTED_NAME_OR_LITERAL = re.compile(rf"(?=[-'\"`/.\dxXbBnN_])(?:({_QUOTED_NAME}|/\*.*?\*/)|({_LITERAL}))", re.DOTALL)
# Optimizer hints and versioned comments are SQL.
_COMMENT_OR_QUOTED = re.compile(rf"({_STRING}|{_QUOTED_NAME})|/\*(?![+!]|M!).*?\*/|(?:--(?=\s|$)|#)[^\n]*", re.DOTALL)
_STATEMENT = re.compile(rf"(?:[^;'\"`]++|{_STRING}|{_QUOTED_NAME}|[^;])++", re.DOTALL)
_TOKEN = re.compile(rf"(?:{_QUOTED_NAME})++|/\*.*?\*/|@{{0,2}}[\w$]++|:=|\s++|.", re.DOTALL)
_UNWRITABLE_CHARACTER = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_ESCAPING_TABLE = {ord(character): f"\\{code}" for code, character in _ESCAPES.items() if len(character) == 1}


def remove_comments(sql: str) -> str:
    if "/*" in sql or "--" in sql or "#" in sql:
        return _COMMENT_OR_QUOTED.sub(lambda match: match[1] or " ", sql)
    return sql


def split_literals(sql: str) -> tuple[str, tuple[str, ...]]:
    """Return `sql` with LITERAL_MARK in place of each literal, and those literals.

    >>> text, literals = split_literals("SELECT t1.a-1 FROM `5` WHERE b = -2.5 OR c = 'x''y'")
    >>> text.replace(LITERAL_MARK, "?"), literals
    ('SELECT t1.a-? FROM `5` WHERE b = ? OR c = ?', ('1', '-2.5', "'x''y'"))
    """
    parts = _QUOTED_NAME_OR_LITERAL.split(sql)
    literals = parts[2::3]  # with None for each quoted name
    parts[2::3] = [literal and LITERAL_MARK for literal in literals]
    return "".join(filter(None, parts)), tuple(filter(None, literals))


def split_statements(sql: str) -> list[str]:
    """Return the statements that semicolons separate in `sql`, which has no comments."""
    return [statement for statement in map(str.strip, _STATEMENT.findall(sql)) if statement]


def split_tokens(text: str) -> list[str]:
    """Return the names, punctuation and whitespace of `text`, with each run of whitespace as one space."""
    return [" " if token.isspace() else token for token in _TOKEN.findall(text)]


def unquote_identifier(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def decode_string(literal: str) -> str:
    r"""Return the value of the quoted `literal`, which may have a prefix.

    >>> decode_string(r"N'a''b\n'")
    "a'b\n"
    """
    quote = literal[-1]
    body = literal[literal.index(quote) + 1 : -1]
    return re.sub(rf"(?s)\\(.)|{quote}({quote})", lambda match: match[2] or _ESCAPES.get(match[1], match[1]), body)


def format_printable_literal(literal: str) -> str:
    r"""Return a spelling of `literal` that is printable text on one line.

    >>> print(format_printable_literal("'a\nb'"), format_printable_literal("_binary '\udcff'"))
    'a\nb' X'ff'
    """
    if not _UNWRITABLE_CHARACTER.search(literal):
        return literal
    value = decode_string(literal)
    escaped = value.replace("\\", "\\\\").replace("'", "''").translate(_ESCAPING_TABLE)
    return (
        f"X'{value.encode(errors='surrogateescape').hex()}'"
        if _UNWRITABLE_CHARACTER.search(escaped)
        else f"'{escaped}'"
    )
