"""Rewrites a dump's statements for a lab as they stream to the client. Rows and line numbers do not change."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator

from labkit.workloads.sql.target.dump_lexer import (
    COMMAND,
    COMMENT,
    COMMENT_PATTERN,
    DUMP_ENDS,
    QUOTED_PATTERN,
    ROWS,
    DumpLexer,
    DumpSegment,
)
from labkit.workloads.sql.target.errors import SqlInputError

_SYSTEM_SCHEMAS = (b"mysql", b"sys")
_NAME_PATTERN = rb"`(?:[^`]|``)*`|'[^']*'|\"[^\"]*\"|[^\s;@*`'\"]+"
_VERSION_MARKS = re.compile(rb"/\*M?!\d*|\*/")
_HEAD_BYTES = 400


def _compile_pattern(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE | re.DOTALL)


_USE = _compile_pattern(rb"USE (?:\s+|(?=`)) (%s)" % _NAME_PATTERN)
_CREATES_DATABASE = re.compile(
    rb"(?:^|;|\xef\xbb\xbf)\s*CREATE\s+(?:OR\s+REPLACE\s+)?(?:DATABASE|SCHEMA)\b", re.I | re.M
)
# With these, the lab would adopt another server's GTIDs, connect to its source, or lose its own accounts.
_OMITTED_STATEMENT = _compile_pattern(
    rb"""SET \s+ (?:@@GLOBAL\.|GLOBAL\s+) (?:gtid_purged|gtid_slave_pos|gtid_binlog_state)\b
    | (?:CHANGE|START|STOP|RESET) \s+ (?:ALL\s+)? (?:MASTER|REPLICATION|REPLICAS?|SLAVES?)\b
    | DROP \s+ (?:DATABASE|SCHEMA) \s+ (?:IF\s+EXISTS\s+)? `?(?:mysql|sys)`? \s*$"""
)
_LOADS_LOCAL_FILE = _compile_pattern(rb"LOAD \s+ (?:DATA|XML) \s+ (?:\w+\s+)? LOCAL\b")
_DDL_STATEMENT = _compile_pattern(rb"(?:CREATE|ALTER)\b")
_DEFINER = _compile_pattern(
    rb"""^((?:\s|/\*M?!\d*|\*/|CREATE|ALTER|OR\s+REPLACE|ALGORITHM\s*=\s*\w+\b)*)
    DEFINER \s*=\s* (?:%s) (?:@(?:%s))?"""
    % (_NAME_PATTERN, _NAME_PATTERN)
)
_DEFINITION_TOKEN = _compile_pattern(
    rb"""(?P<start>\b(?:CREATE|ALTER)\s+(?:OR\s+REPLACE\s+)?(?:TABLE|DATABASE|SCHEMA)\b)
    |(?P<end>;|\bSELECT\b)
    |(?P<directory>\b(?:DATA|INDEX)[ ]+DIRECTORY[ ]*=?[ ]*'[^'\n]*')
    |(?P<encryption>(?:,[ ]*)?(?:\bDEFAULT[ ]+)?(?:
        \bENCRYPTION[ ]*=?[ ]*['"][YN]['"] | `?\bENCRYPT(?:ED|ION_KEY_ID)`?[ ]*=[ ]*'?(?:YES|NO|\d+)\b'?))
    |(?P<engine>\bENGINE\s*=?\s*[`'"]?(?:MyISAM|MRG_MyISAM|MERGE|MEMORY|HEAP|CSV|ARCHIVE|BLACKHOLE)\b[`'"]?)
    |%s|%s|[()]"""
    % (QUOTED_PATTERN, COMMENT_PATTERN)
)


def creates_database(head: bytes) -> bool:
    return bool(_CREATES_DATABASE.search(head))


class DumpRewriter:
    """Rewrites one dump, and records its final `delimiter` and the `databases` that it uses.

    `encrypts_by_default` is MySQL's default_table_encryption, under which it rejects any engine but InnoDB.
    """

    def __init__(self, *, encrypts_by_default: bool) -> None:
        self._encrypts_by_default = encrypts_by_default
        self._is_in_system_schema = False
        self.delimiter = b";"
        self.databases: set[str] = set()

    def rewrite_stream(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        """Yield the rewritten text of `stream`. Raise SqlInputError if it cannot be loaded completely."""
        lexer = DumpLexer(stream)
        for segment in lexer:
            if segment.kind == COMMENT:
                yield self._rewrite_comment(segment)
            elif segment.kind == ROWS and not self._is_in_system_schema:
                yield segment.text
            elif segment.kind == COMMAND and not _USE.match(segment.text):
                yield _rewrite_command(segment)
            else:
                # In binary mode the client leaves USE to the server, which needs a delimiter after it.
                text = self._rewrite_statement(segment)
                ending = lexer.delimiter if segment.kind == COMMAND else segment.delimiter
                yield text + ending if text else b"\n" * segment.text.count(b"\n")
        self.delimiter = lexer.delimiter

    def _rewrite_comment(self, segment: DumpSegment) -> bytes:
        if segment.text.startswith(DUMP_ENDS):
            self._is_in_system_schema = False
        # Only recent MariaDB clients know the sandbox command, and binary mode already has the same effect.
        return b"" if segment.text.startswith((b"/*!", b"/*M!")) else segment.text

    def _rewrite_statement(self, segment: DumpSegment) -> bytes:
        """Return the rewritten text of `segment`, which is empty if the statement is omitted."""
        head = _VERSION_MARKS.sub(b" ", segment.text[:_HEAD_BYTES]).strip()
        if use_match := _USE.match(head):
            name = use_match[1].strip(b"`").replace(b"``", b"`")
            # A dump of all databases would replace the lab's accounts with those of the server that it came from.
            self._is_in_system_schema = name in _SYSTEM_SCHEMAS
            if not self._is_in_system_schema:
                self.databases.add(name.decode(errors="replace"))
        if _OMITTED_STATEMENT.match(head) or (self._is_in_system_schema and not creates_database(head)):
            return b""
        if _LOADS_LOCAL_FILE.match(head):
            raise SqlInputError(segment.line, "LOAD DATA LOCAL is off in a lab; dump the table as INSERT statements")
        if not _DDL_STATEMENT.match(head):
            return segment.text
        # The lab lacks the DEFINER account, so views, triggers and routines would be created but fail when used.
        return self._rewrite_storage(_DEFINER.sub(rb"\1", segment.text, count=1))

    def _rewrite_storage(self, text: bytes) -> bytes:
        """Return the DDL `text` without encryption or directory options, and with non-InnoDB tables left plaintext.

        The variant decides whether a table is encrypted, and each instance has its own directory.
        """
        is_in_definition, depth = False, 0

        def rewrite_token(token: re.Match[bytes]) -> bytes:
            nonlocal is_in_definition, depth
            if token.lastgroup in ("start", "end"):
                is_in_definition, depth = token.lastgroup == "start", 0
            depth += (token[0] == b"(") - (token[0] == b")")
            if is_in_definition and (token.lastgroup == "directory" or (token.lastgroup == "encryption" and not depth)):
                return b""
            if is_in_definition and token.lastgroup == "engine" and not depth and self._encrypts_by_default:
                return token[0] + b" ENCRYPTION='N'"
            return token[0]

        return _DEFINITION_TOKEN.sub(rewrite_token, text)


def _rewrite_command(segment: DumpSegment) -> bytes:
    """Return the client command in `segment` if it is DELIMITER or a charset command. Otherwise raise SqlInputError."""
    name = re.split(rb"[\s;]", segment.text, maxsplit=1)[0].decode(errors="replace")
    if name.lower() == "delimiter" or name == "\\C":
        return segment.text.rstrip()
    remedy = "list the file that it names in `load`" if name.lower() in ("source", "\\.") else "remove it"
    raise SqlInputError(segment.line, f'"{name:.20}" is a client\'s command, which is not run; {remedy}')
