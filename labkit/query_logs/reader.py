"""Reads the entries of slow and general query logs, as MySQL, MariaDB and Percona Server write them."""

import io
import itertools
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from compression.zstd import ZstdError
from lzma import LZMAError
from pathlib import Path
from typing import Literal, NamedTuple

from labkit.errors import BadInputError
from labkit.query_logs.lexer import unquote_identifier
from labkit.query_logs.omissions import Omission
from labkit.workloads.sql.target.dump_files import open_dump

# The connection's id, the command as the general log names it, its argument, and the database if the entry has it.
LogEntry = tuple[str, str, str, str | None]
LogFormat = Literal["slow", "general"]

_CHUNK_LENGTH = 1 << 20
_MAX_ENTRY_LENGTH = 4 << 20  # the middle of a longer entry is dropped: it is too long to import anyway
_TAIL_LENGTH = 4096  # holds any unfinished start of an entry
_MAX_HEAD_LENGTH = 16 << 20
_MIN_SLOW_SECONDS = 0.001  # a log of every statement has some that are faster
_COMMANDS = (
    "Query|Execute|Prepare|Close stmt|Reset stmt|Connect Out|Connect|Quit|Init DB|Change user|Reset [Cc]onnection|Ping"
    "|Field List|Statistics|Set option|Long Data|Fetch|Bulk_execute|Binlog Dump(?: GTID)?|Register (?:Slave|Replica)"
    "|Refresh|Processlist|Kill|Debug|Shutdown|Sleep|Time|Daemon|Error|Create DB|Drop DB|Table Dump|Delayed insert"
    "|Slave_[\\w ]+|[Cc]lone|Group Replication [\\w ]+"
)
# Each matches from the line break before an entry up to its text. With log_short_format, a slow log has no User@Host.
_ENTRY_STARTS: dict[LogFormat, re.Pattern[str]] = {
    "slow": re.compile(
        r"\n(# (?:Time|User@Host|User|Client|Thread_id|Query_time): .*+(?:\n#(?! administrator command:).*+)*+)"
    ),
    "general": re.compile(
        rf"\n(?:\d{{6}} +\d?\d:\d\d:\d\d|\d{{4}}-\d\d-\d\dT\S+| *\t| {{12}})[\t ]++(\d+) ({_COMMANDS})(?:\t| +|(?=\n))"
    ),
}
# The lines that a server writes whenever it opens a log.
_BANNER = re.compile(r"^.*, Version: .* started with: ?(?:\nT(?:cp|CP) [Pp]ort: .*)?(?:\nTime\s+Id Command.*)?", re.M)
_SLOW_PREAMBLE = re.compile(
    r"\n?(?:use (.+);[ \t]*(?:\n|\Z))?(?:SET (?:(?:last_)?insert_id=\d+,)*timestamp=[\d.]+;[ \t]*(?:\n|\Z))?"
    r"(?:# administrator command: (.*);)?"
)
_SLOW_CONNECTION = re.compile(r"(?:  Id| Thread_id): +(\d+)")
_SLOW_SCHEMA = re.compile(r" Schema: (.*?)(?: +\w+: |$)", re.MULTILINE)
_SLOW_QUERY_TIME = re.compile(r"# Query_time: (\d+(?:\.\d+)?)")
_SLOW_ERROR = re.compile(r"(?:Last_errno|Errno): [1-9]")
_TIMESTAMP = re.compile(r"^(?:# Time: )?(?:\d\d)?(\d\d)-?(\d\d)-?(\d\d)[T ]+(\d?\d):(\d\d):(\d\d)(\.\d+)?", re.M)


class _LogFile(NamedTuple):
    path: Path
    format: LogFormat | None  # None if the file has no entry
    start_time: tuple[float, ...]


class LogReader:
    """The entries of the logs at `paths`, oldest file first. Entries that it drops are counted in `omissions`."""

    def __init__(self, paths: Sequence[Path], omissions: Counter[Omission]) -> None:
        self._omissions = omissions
        self.notes: dict[str, None] = {}  # an ordered set of sentences
        self.min_query_seconds = math.inf  # stays infinite for a general log
        self._database: str | None = None  # MySQL's slow log names it only when it differs from the previous entry's
        self.flavour = "mariadb"  # unless a log shows otherwise
        _require_distinct_files(paths)
        files = [self._inspect_file(path) for path in paths]
        self._files = sorted((file for file in files if file.format), key=lambda file: file.start_time)
        paths_by_format = {file.format: file.path for file in self._files}
        if not paths_by_format:
            raise BadInputError(
                f"{paths[0]} has no entry", remedy="check that slow_query_log or general_log is ON, and log_output FILE"
            )
        if len(paths_by_format) > 1:
            raise BadInputError(
                f"{paths_by_format['slow']} is a slow log and {paths_by_format['general']} a general log",
                remedy="import one kind, since both may hold the same statements",
            )
        self.is_general_log = "general" in paths_by_format

    def has_only_slow_statements(self) -> bool:
        """Return whether the entries so far are those of a slow log that omits fast statements."""
        return _MIN_SLOW_SECONDS <= self.min_query_seconds < math.inf

    def read_entries(self) -> Iterator[LogEntry]:
        for file in self._files:
            yield from self._read_general_log(file.path) if self.is_general_log else self._read_slow_log(file.path)

    def _inspect_file(self, path: Path) -> _LogFile:
        """Return the format and the first timestamp of `path`. Raise BadInputError if it is no query log."""
        head = "\n"
        for chunk in self._read_chunks(path):
            head += chunk
            offsets = {name: match.start() for name, start in _ENTRY_STARTS.items() if (match := start.search(head))}
            if offsets:
                timestamp = _TIMESTAMP.search(head)
                if timestamp and "T" in timestamp[0].removeprefix("# Time"):  # only MySQL writes ISO 8601
                    self.flavour = "mysql"
                start_time = tuple(float(part or 0) for part in timestamp.groups()) if timestamp else ()
                return _LogFile(path, min(offsets, key=offsets.__getitem__), start_time)
            if len(head) > _MAX_HEAD_LENGTH:
                break
        lines = _BANNER.sub(lambda banner: "\n" * banner[0].count("\n"), head).split("\n")
        line_number = next((number for number, line in enumerate(lines) if line.strip()), None)
        if line_number is None:
            return _LogFile(path, None, ())
        is_binary = "\0" in head
        raise BadInputError(
            f"{path}:{line_number}: this is {'not UTF-8 text' if is_binary else 'no entry of a slow or general log'}",
            remedy="give the file as the server wrote it to slow_query_log_file or general_log_file, plain or as .gz, "
            ".bz2, .xz or .zst",
        )

    def _read_chunks(self, path: Path) -> Iterator[str]:
        """Yield the text of `path`. An archive that ends early gives what it has."""
        line_count, lines = 0, []
        try:
            with io.TextIOWrapper(open_dump(path), "utf-8-sig", "surrogateescape") as file:  # type: ignore[type-var]
                # A log that logrotate has truncated may start with NUL bytes.
                while (head := file.read(1024)) and not (head := head.lstrip("\0")):
                    pass
                lines, length = [head], len(head)
                while piece := file.read(8192):  # no more at once, since a failed read returns nothing
                    lines.append(piece)
                    if (length := length + len(piece)) >= _CHUNK_LENGTH:
                        chunk, lines, length = "".join(lines), [], 0
                        line_count += chunk.count("\n")
                        yield chunk
        except EOFError:
            self.notes[f"The archive {path.name} ends early, and was read up to there."] = None
        except (OSError, zlib.error, LZMAError, ZstdError) as error:
            line_count += "".join(lines).count("\n")
            raise BadInputError(f"{path}:{line_count + 1}: {getattr(error, 'strerror', None) or error}") from None
        yield "".join(lines)

    def _split_entries(self, path: Path, log_format: LogFormat) -> Iterator[tuple[tuple[str, ...], str, bool]]:
        """Yield each entry of `path`: the groups of its start, its text, and whether it ends the file."""
        entry_start, text = _ENTRY_STARTS[log_format], "\n"
        for chunk in self._read_chunks(path):
            text += chunk
            starts = list(entry_start.finditer(text))
            has_banner = " started with:" in text
            for start, next_start in itertools.pairwise(starts):
                entry_text = text[start.end() : next_start.start()]
                yield start.groups(), _BANNER.sub("", entry_text) if has_banner else entry_text, False
            text = text[starts[-1].start() if starts else -_TAIL_LENGTH :]  # that entry may continue in the next chunk
            if len(text) > _MAX_ENTRY_LENGTH:
                text = text[: _MAX_ENTRY_LENGTH - _TAIL_LENGTH] + text[-_TAIL_LENGTH:]
        if last_start := entry_start.match(text):
            yield last_start.groups(), _BANNER.sub("", text[last_start.end() :]), True

    def _read_general_log(self, path: Path) -> Iterator[LogEntry]:
        for (connection_id, command), text, is_last in self._split_entries(path, "general"):
            if is_last and command in ("Query", "Execute") and not text.endswith("\n"):
                self._omissions[Omission.CUT_OFF] += 1
            else:
                yield connection_id, command, text, None

    def _read_slow_log(self, path: Path) -> Iterator[LogEntry]:
        for (header,), text, is_last in self._split_entries(path, "slow"):
            if entry := self._parse_slow_entry(header, re.sub(r"(?<=;)\n#.*\Z", "", text) if is_last else text):
                yield entry

    def _parse_slow_entry(self, header: str, text: str) -> LogEntry | None:
        """Return the entry of `header` and `text`, or None if it is no complete command of a client."""
        preamble = _SLOW_PREAMBLE.match(text)
        assert preamble
        used_database, command = preamble.groups()
        if schema := _SLOW_SCHEMA.search(header):
            self._database = schema[1].strip() or None
        if used_database:
            self._database = unquote_identifier(used_database)
        connection = _SLOW_CONNECTION.search(header)
        connection_id = connection[1] if connection else ""
        if command:
            return connection_id, command, "", self._database
        sql = text[preamble.end() :].rstrip()
        if not sql.endswith(";"):
            self._omissions[Omission.CUT_OFF] += 1
            return None
        if query_time := _SLOW_QUERY_TIME.search(header):
            self.min_query_seconds = min(self.min_query_seconds, float(query_time[1]))
        if "Stored_routine: " in header:
            return None  # the statement that called the routine has an entry too
        if "rrno: " in header and _SLOW_ERROR.search(header):
            self._omissions[Omission.FAILED_IN_LOG] += 1
            return None
        if "Log_slow_rate_type: query" in header:
            self.notes["The server logged a sample of the statements, so transactions are incomplete."] = None
        return connection_id, "Query", sql, self._database


def _require_distinct_files(paths: Sequence[Path]) -> None:
    for index, path in enumerate(paths):
        if not path.is_file():
            raise BadInputError(f"{path} is not a regular file", remedy="name the log itself, which may be compressed")
        if any(path.samefile(other) for other in paths[:index]):
            raise BadInputError(f"{path} is given twice")
