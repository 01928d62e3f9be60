"""Splits a stream of SQL into statements at the same boundaries as the servers' command-line client."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from labkit.workloads.sql.target.errors import SqlInputError

COMMENT, COMMAND, STATEMENT, ROWS = "comment", "command", "statement", "rows"
DUMP_BEGINS, DUMP_ENDS = (b"-- MySQL dump", b"-- MariaDB dump"), b"-- Dump completed"
COMMENT_PATTERN = rb"(?:--(?=\s)|\#)[^\n]*|/\*(?!M?!).*?\*/"  # a versioned comment is code
_BACKQUOTED = rb"`[^`]*`"
QUOTED_PATTERN = rb"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|""" + _BACKQUOTED
_QUOTED_WITHOUT_ESCAPES = rb"""'[^']*'|"[^"]*"|""" + _BACKQUOTED

_CHUNK_BYTES = 1 << 22
# Before a statement, two dashes start a comment even without a space.
_BETWEEN_STATEMENTS = re.compile(rb"\s+|--[^\n]*|/\*M?!999999\\-[^\n]*|%s" % COMMENT_PATTERN, re.DOTALL)
# The client's own commands end with their line.
_COMMAND = re.compile(
    rb"(?:\\|(?:delimiter|source|system|charset|connect|tee|notee|pager|nopager|prompt|quit|exit|warnings|nowarning)"
    rb"(?=[\s;]))[^\n]*|use(?:[ \t]+|(?=`))(?:`[^\n;]*`|[^\s;`]+)[ \t\r]*(?=\n)",
    re.IGNORECASE,
)
# The dump programs never break a line inside a value, so their INSERT statements can be taken by whole lines.
_ROW_LINES = re.compile(rb"(?:(?:INSERT|REPLACE) [^\n]*\n(?:\([^\n]*\n)*(?<=;\n)){1,1000}")
# What a dump program prints on standard error, which `2>&1` and a terminal mix into the dump.
_PROGRAM_MESSAGE = re.compile(rb"(?:\S*(?:mysqldump|mariadb-dump)(?:\.exe)?|Warning|Enter password): ")
_SQL_MODE = re.compile(rb"(?:/\*M?!\d*\s*)?SET\b.*?\bsql_mode\s*:?=\s*('[^']*'|\"[^\"]*\"|\S*)", re.I | re.DOTALL)


class DumpSegment(NamedTuple):
    kind: str  # COMMENT, COMMAND, STATEMENT or ROWS
    text: bytes  # for STATEMENT, without its delimiter; for ROWS, several complete statements
    delimiter: bytes
    line: int


class DumpLexer:
    """Iterates over the segments of `stream`.

    Joined, they equal the stream, without a byte-order mark and with a final newline added if it has none.
    """

    def __init__(self, stream: io.BufferedIOBase, chunk_bytes: int = _CHUNK_BYTES) -> None:
        self._stream, self._chunk_bytes = stream, chunk_bytes
        self._has_escapes = True
        self._dump_start_line = 0  # the line of a dump's header comment, or 0 after its footer
        self.delimiter = b";"

    def __iter__(self) -> Iterator[DumpSegment]:
        buffer = self._read_lines(self._chunk_bytes).removeprefix(codecs.BOM_UTF8)
        position, line, is_at_eof = 0, 1, False
        while position < len(buffer) or not is_at_eof:
            segment = self._match_segment(buffer, position, line, is_at_eof=is_at_eof)
            if segment is None:
                # At least double the buffer, so that a long statement is rescanned only a few times.
                next_chunk = self._read_lines(max(self._chunk_bytes, len(buffer) - position))
                buffer, position, is_at_eof = buffer[position:] + next_chunk, 0, not next_chunk
                continue
            self._track_settings(segment)
            yield segment
            position += len(segment.text) + len(segment.delimiter)
            line += segment.text.count(b"\n")
        if self._dump_start_line:
            problem = 'the dump that starts here is truncated: a complete one ends with the line "-- Dump completed"'
            raise SqlInputError(self._dump_start_line, problem)

    def _read_lines(self, size: int) -> bytes:
        text = self._stream.read(size) + self._stream.readline()
        return text if not text or text.endswith(b"\n") else text + b"\n"

    def _match_segment(self, buffer: bytes, start: int, line: int, *, is_at_eof: bool) -> DumpSegment | None:
        """Return the segment at `start`, or None if it may continue beyond `buffer`."""
        if self._dump_start_line and self.delimiter == b";" and (match := _ROW_LINES.match(buffer, start)):
            rows = match[0]
            unescaped = rows.replace(b"\\\\", b"").replace(b"\\'", b"") if b"\\" in rows else rows
            if unescaped.count(b"'") % 2 == 0:  # otherwise the dump was edited to hold a multi-line value
                return DumpSegment(ROWS, rows, b"", line)
        if match := _BETWEEN_STATEMENTS.match(buffer, start):
            return DumpSegment(COMMENT, match[0], b"", line)
        if match := _PROGRAM_MESSAGE.match(buffer, start):
            raise SqlInputError(line, f'"{match[0].decode("latin-1")}..." is a program\'s message, not SQL; remove it')
        if match := _COMMAND.match(buffer, start):
            return DumpSegment(COMMAND, match[0], b"", line)
        tokens, end = _compile_tokens(self.delimiter, self._has_escapes), start
        while match := tokens.match(buffer, end):
            end = match.end()
        if buffer.startswith(self.delimiter, end):
            return DumpSegment(STATEMENT, buffer[start:end], self.delimiter, line)
        is_command = buffer.startswith(b"\\", end)
        if end < len(buffer) and (is_at_eof or is_command):
            opening = buffer[end : end + (2 if is_command or buffer.startswith(b"/", end) else 1)].decode("latin-1")
            problem = (
                "is a client's command, which is not run" if is_command else "is never closed; is the file complete?"
            )
            raise SqlInputError(line + buffer.count(b"\n", start, end), f"this {opening.strip()} {problem}")
        return DumpSegment(STATEMENT, buffer[start:], b"", line) if is_at_eof else None

    def _track_settings(self, segment: DumpSegment) -> None:
        """Update the delimiter, the escaping mode and the dump's start line from `segment`."""
        if segment.kind == COMMAND and segment.text[:9].lower() == b"delimiter":
            words = segment.text[9:].split()
            if not words:
                raise SqlInputError(segment.line, "DELIMITER must be followed by the new delimiter")
            self.delimiter = words[0].strip(b"'\"`") or words[0]
        elif segment.kind == COMMENT and segment.text.startswith((*DUMP_BEGINS, DUMP_ENDS)):
            self._dump_start_line = 0 if segment.text.startswith(DUMP_ENDS) else self._dump_start_line or segment.line
        elif segment.kind == STATEMENT and (mode := _SQL_MODE.match(segment.text)):
            self._has_escapes = b"NO_BACKSLASH_ESCAPES" not in mode[1].upper()


@lru_cache(maxsize=16)
def _compile_tokens(delimiter: bytes, has_escapes: bool) -> re.Pattern[bytes]:
    """Return a pattern that stops at `delimiter`, at a backslash, and at a quote or comment that is not closed.

    It matches a limited number of tokens, since `re` keeps some memory for each.
    """
    plain = rb"[^'\"`#/\\%s-]+" % re.escape(delimiter[:1])
    quoted = QUOTED_PATTERN if has_escapes else _QUOTED_WITHOUT_ESCAPES
    other = rb"(?!%s)(?:%s|/\*M?!|\\[NC]|(?!/\*)[^'\"`\\])" % (re.escape(delimiter), COMMENT_PATTERN)
    return re.compile(rb"(?:%s|%s|%s){1,1000}" % (plain, quoted, other), re.DOTALL)
