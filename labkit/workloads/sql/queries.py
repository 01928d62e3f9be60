"""Parses the user's file of queries into weighted events: single statements and whole transactions."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from labkit.validation import FieldError
from labkit.workloads.sql.parameters import WEIGHT_PATTERN, ValueSource, parse_parameters
from labkit.workloads.sql.statements import ParsedStatement, split_statements
from labkit.workloads.sql.target.errors import SqlInputError

MAX_FILE_BYTES = 4 << 20
MAX_CONNECTIONS = 16  # for each thread
_TRANSACTION_START = re.compile(r"(BEGIN(\s+WORK)?$|START\s+TRANSACTION\b)", re.IGNORECASE)
_TRANSACTION_END = re.compile(r"(COMMIT|ROLLBACK)\b(?!(\s+WORK)?\s+TO\b)", re.IGNORECASE)
_SETUP_STATEMENT = re.compile(r"(/\*M?!\d*\s*)?(USE|PREPARE|SET(?!\s+STATEMENT\b))\b", re.IGNORECASE)
_WEIGHT = re.compile(r"weight\s*(?:[:=]\s*(.*)|\s([-+.,\d]+))", re.IGNORECASE)
_WORD_AND_NUMBER = re.compile(r"@?([^\W\d_]{4,9})[\s:=(x*-]*(\d*\.?\d+)")
_WORDS_LIKE_WEIGHT = ("height", "eight", "freight", "right", "light", "night", "weighs", "weighted")
_MIN_SIMILARITY = 0.66  # two letters swapped, or one wrong
_USE_STATEMENT = re.compile(r"USE\b", re.IGNORECASE)
NEW_SESSION_COMMENT = "new session"
RETRY_COMMENT = "on data error: retry"
_IS_PREPARED_BY_COMMENT = {"protocol: prepared": True, "protocol: text": False}


# The field names of these classes are read by queries.lua, and are part of the resume fingerprint.
class QueryStep(Struct, frozen=True, omit_defaults=True):
    """One statement. `parts` alternates between SQL text and parameter names, and starts and ends with text."""

    line: int
    parts: list[str]
    is_prepared: bool = False


class QueryEvent(Struct, frozen=True, omit_defaults=True):
    """A statement or transaction, chosen with a probability proportional to `weight`."""

    weight: float
    steps: list[QueryStep]
    session: int = 0  # its position in `QueryMix.sessions`, from 1; 0 if it comes before all of them


class QuerySession(Struct, frozen=True):
    """The statements that follow a `new session` comment, up to its first query."""

    connection: int  # which of a thread's connections runs its events, from 1
    set_up: list[QueryStep]
    use_steps: list[QueryStep]  # those of `set_up` that select its database


class QueryMix(Struct, frozen=True, omit_defaults=True):
    set_up: list[QueryStep]  # run once on each connection
    events: list[QueryEvent]
    parameters: dict[str, ValueSource]
    sessions: list[QuerySession] = []
    retries_data_errors: bool = False


def read_queries(path: Path) -> QueryMix:
    """Return the parsed file at `path`. Raise FieldError, with the file name and line, if it is invalid."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FieldError(f"{path.name} is over {MAX_FILE_BYTES >> 20} MiB; data belongs in `load`")
    try:
        queries = parse_queries(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FieldError(f"{path.name} is not UTF-8 text (at byte {error.start}); save it as UTF-8") from None
    except SqlInputError as error:
        raise FieldError(f"{path.name}:{error.line}: {error}") from None
    if not queries.events:
        raise FieldError(f"{path.name} contains no query")
    return queries


def parse_queries(text: str) -> QueryMix:
    """Return the set-up statements, events and parameters in `text`. Raise SqlInputError if it is invalid."""
    statements = split_statements(text)
    comments = [comment for statement in statements for comment in statement.comments]
    parameters = parse_parameters(comments)
    _require_declared(statements, parameters)
    events: list[QueryEvent] = []
    set_ups: list[list[QueryStep]] = [[]]  # that of every connection, then each session's
    is_prepared = False
    for group in _group_transactions(statements):
        first, steps, weights = group[0], [], []
        for statement in group:
            for line, comment in statement.comments:
                _reject_malformed_weight(line, comment)
                directive = _normalize_directive(comment)
                is_prepared = _IS_PREPARED_BY_COMMENT.get(directive, is_prepared)
                if match := _WEIGHT.fullmatch(comment):
                    weights.append((line, match))
                elif directive == NEW_SESSION_COMMENT and (statement is first and line <= first.line):
                    set_ups.append([])
            steps.append(QueryStep(statement.line, statement.parts, is_prepared))
        if len(weights) > 1:
            raise SqlInputError(weights[1][0], "a second weight for one statement or transaction")
        session = len(set_ups) - 1
        if first.line and not _SETUP_STATEMENT.match(first.parts[0]):
            events.append(QueryEvent(_parse_weight(*weights[0]) if weights else 1.0, steps, session))
        elif weights:
            raise SqlInputError(weights[0][0], "a weight belongs just before a query or a transaction")
        elif first.line and events and events[-1].session == session:
            raise SqlInputError(
                first.line,
                "queries run in random order, so put this before the first of them, or between BEGIN and COMMIT",
            )
        elif first.line:
            set_ups[-1].append(QueryStep(first.line, first.parts))
    retries_data_errors = any(_normalize_directive(comment) == RETRY_COMMENT for _, comment in comments)
    return QueryMix(set_ups[0], events, parameters, _assign_connections(set_ups[1:]), retries_data_errors)


def _normalize_directive(comment: str) -> str:
    """Return the start of `comment` in lower case, with the spacing of the comments that have a meaning."""
    return " ".join(comment[:80].lower().replace(":", " : ").split()).replace(" :", ":")


def _group_transactions(statements: list[ParsedStatement]) -> Iterator[list[ParsedStatement]]:
    """Yield `statements` in groups: each transaction from BEGIN to its end, and each other statement alone."""
    group: list[ParsedStatement] = []
    for statement in statements:
        leading_text = statement.parts[0]
        if re.match(r"DELIMITER\b", leading_text, re.IGNORECASE):
            raise SqlInputError(statement.line, "DELIMITER belongs in a file of `load`; define routines there")
        if group and _TRANSACTION_START.match(leading_text):
            break
        if not group and _TRANSACTION_END.match(leading_text):
            raise SqlInputError(statement.line, "this ends a transaction, and none was begun")
        group.append(statement)
        if _TRANSACTION_END.match(leading_text) or not _TRANSACTION_START.match(group[0].parts[0]):
            yield group
            group = []
    if group:
        raise SqlInputError(group[0].line, "this transaction has no COMMIT or ROLLBACK")


def _reject_malformed_weight(line: int, comment: str) -> None:
    """Raise SqlInputError if `comment` is a misspelt weight, which would otherwise leave the weight at 1."""
    match = _WORD_AND_NUMBER.match(comment)
    if not match or _WEIGHT.fullmatch(comment) or match[1].lower() in _WORDS_LIKE_WEIGHT:
        return
    if difflib.SequenceMatcher(None, match[1].lower(), "weight").ratio() >= _MIN_SIMILARITY:
        raise SqlInputError(
            line, f'"{comment:.60}" is not a weight; write "-- weight: {match[2]}", or reword the comment'
        )


def _parse_weight(line: int, match: re.Match[str]) -> float:
    text = match[1] or match[2] or ""
    if not re.fullmatch(WEIGHT_PATTERN, text) or not float(text):
        raise SqlInputError(line, f'"{text}" is not a weight; give a number above 0, such as 5 or 0.5')
    return float(text)


def _require_declared(statements: list[ParsedStatement], parameters: dict[str, ValueSource]) -> None:
    for statement in statements:
        for name in statement.parts[1::2]:
            if name not in parameters:
                raise SqlInputError(statement.line, f'":{name}" is not declared; add "-- param {name}: int(1, 1000)"')


def _assign_connections(set_ups: list[list[QueryStep]]) -> list[QuerySession]:
    """Return a session for each of `set_ups`. If there are many, those with equal settings share a connection."""
    indices: dict[object, int] = {}
    sessions: list[QuerySession] = []
    for set_up in set_ups:
        use_steps = [step for step in set_up if _USE_STATEMENT.match(step.parts[0])]
        settings = tuple(tuple(step.parts) for step in set_up if step not in use_steps)
        index = indices.setdefault(settings if len(set_ups) > MAX_CONNECTIONS else len(sessions), len(indices) + 1)
        if index > MAX_CONNECTIONS:
            line = set_up[0].line if set_up else 1
            raise SqlInputError(line, f"sessions have over {MAX_CONNECTIONS} different sets of settings")
        sessions.append(QuerySession(index, set_up, use_steps))
    return sessions
