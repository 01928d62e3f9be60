"""Statement templates: the statements that differ only in literals, list lengths, row counts, spacing or comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from labkit.query_logs.lexer import LITERAL_MARK, split_tokens
from labkit.query_logs.omissions import Omission
from labkit.query_logs.statement_kinds import StatementKind, classify_statement

Value = str | tuple[str, ...]  # a literal, or the literals of an IN list
Row = tuple[Value, ...]  # a value for each slot of a template

SLOT, LIST_SLOT = "", "\0"  # the tokens that stand for a literal and for the literals of an IN list
_MAX_CACHED_LENGTH = 8 << 20


@dataclass(eq=False, slots=True)
class Template:
    """One statement with slots for its literals. An INSERT of several like rows has only the first, at `row_span`."""

    tokens: list[str]
    kind: StatementKind | Omission
    row_span: range = range(0)  # indices of `tokens`
    statement_count: int = 0
    row_count: int = 0  # of all those statements
    sampled_rows: list[Row] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        return "".join("?" if token in (SLOT, LIST_SLOT) else token for token in self.tokens)

    @property
    def row_slots(self) -> range:
        """The indices of the slots that each row of a multi-row INSERT has anew."""
        start, stop = (_count_slots(self.tokens[:index]) for index in (self.row_span.start, self.row_span.stop))
        return range(start, stop)


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the slots of `template` are among the literals of one statement."""

    template: Template
    row_count: int
    # For each row, the index of each slot's literal, or the slice of its list. Empty if each literal is one slot.
    positions: list[list[int | slice]]

    def extract_rows(self, literals: tuple[str, ...]) -> list[Row]:
        if not self.positions:
            return [literals]
        return [tuple(literals[position] for position in row) for row in self.positions]


class TemplateCache:
    """Finds the layout of a statement from its text without literals. Equal templates are one object."""

    def __init__(self) -> None:
        self.layouts: dict[str, Layout] = {}  # read directly, before `add_layout`
        self._templates: dict[tuple[str, ...], Template] = {}
        self._cached_length = 0

    def add_layout(self, text: str) -> Layout:
        tokens = [SLOT if token == LITERAL_MARK else token for token in split_tokens(text.strip().replace("\0", "'"))]
        self._cached_length += len(text) + 16 * len(tokens) + 128
        if self._cached_length > _MAX_CACHED_LENGTH:
            self.layouts.clear()
            self._templates = {key: each for key, each in self._templates.items() if each.sampled_rows}
            self._cached_length = 0
        tokens, positions = _collapse_lists(tokens)
        tokens, row_span, rows = _collapse_rows(tokens, positions)
        key = tuple(token.upper() if token.upper() in KEYWORDS else token for token in tokens if token != " ")
        if key not in self._templates:
            kind = classify_statement([token.replace(LIST_SLOT, SLOT) for token in tokens])
            self._templates[key] = Template(tokens, kind, row_span)
        is_plain = len(rows) == 1 and LIST_SLOT not in tokens
        layout = self.layouts[text] = Layout(self._templates[key], len(rows), [] if is_plain else rows)
        return layout


KEYWORDS = frozenset(
    """ALL AND ANY AS ASC BEGIN BETWEEN BINARY BY CALL CASE COLLATE COMMIT DEFAULT DELAYED DELETE DESC DISTINCT DIV
    DUPLICATE ELSE END ESCAPE EXISTS FALSE FOR FROM GROUP HAVING HIGH_PRIORITY IGNORE IN INNER INSERT INTERVAL INTO IS
    JOIN KEY LEFT LIKE LIMIT LOW_PRIORITY MOD NOT OFFSET ON OR ORDER OUTER REGEXP REPLACE RETURNING RIGHT RLIKE ROLLBACK
    SELECT SET THEN TRUE UNION UPDATE USING VALUES WHEN WHERE WITH XOR""".split()  # noqa: SIM905
)


def _count_slots(tokens: Sequence[str]) -> int:
    return tokens.count(SLOT) + tokens.count(LIST_SLOT)


def _encode_tokens(tokens: Sequence[str]) -> str:
    """Return one character for each of `tokens`, so that a regular expression can match their structure."""
    codes = {SLOT: "?", "IN": "I", "VALUES": "V", "VALUE": "V", **{character: character for character in "(), "}}
    return "".join(codes.get(token.upper(), "w") for token in tokens)


def _collapse_lists(tokens: list[str]) -> tuple[list[str], list[int | slice]]:
    """Return `tokens` with LIST_SLOT for each IN list of literals, and each slot's position among the literals."""
    collapsed: list[str] = []
    positions: list[int | slice] = []
    literal_index = token_index = 0
    for match in re.finditer(r"I ?\(( ?\?(?: ?, ?\?)* ?)\)|\?", _encode_tokens(tokens)):
        literal_count = match[0].count("?")
        if match[1]:
            collapsed += [*tokens[token_index : match.start(1)], LIST_SLOT]
            token_index = match.end(1)
        positions.append(slice(literal_index, literal_index + literal_count) if match[1] else literal_index)
        literal_index += literal_count
    return collapsed + tokens[token_index:], positions


def _collapse_rows(tokens: list[str], positions: list[int | slice]) -> tuple[list[str], range, list[list[int | slice]]]:
    """Return `tokens` with only the first row after VALUES if all are alike, its span, and each row's `positions`."""
    codes = _encode_tokens(tokens)
    values = re.search(r"V ?(?=\()", codes) if codes.count("V") and tokens[0].upper() in ("INSERT", "REPLACE") else None
    if not values:
        return tokens, range(0), [positions]
    spans: list[range] = []
    start, depth = values.end(), 0
    for index in range(start, len(codes)):
        if depth == 0 and codes[index] not in "(, ":
            break
        start = index if depth == 0 else start
        depth += (codes[index] == "(") - (codes[index] == ")")
        if depth == 0 and codes[index] == ")":
            spans.append(range(start, index + 1))
    rows = {tuple(token for token in tokens[span.start : span.stop] if token != " ") for span in spans}
    if len(rows) != 1:
        return tokens, range(0), [positions]
    head_count, width = _count_slots(tokens[: spans[0].start]), _count_slots(rows.pop())
    head, tail = positions[:head_count], positions[head_count + width * len(spans) :]
    offsets = (head_count + width * index for index in range(len(spans)))
    row_positions = [[*head, *positions[offset : offset + width], *tail] for offset in offsets]
    return tokens[: spans[0].stop] + tokens[spans[-1].stop :], spans[0], row_positions
