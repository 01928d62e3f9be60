"""Parses the `param` comments of a queries file into the value sources from which values.lua draws."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from labkit.workloads.sql.statements import QUOTED_PATTERN
from labkit.workloads.sql.target.errors import SqlInputError

ValueSource = dict[str, Any]  # its keys are read by values.lua, and are part of the resume fingerprint

MAX_INTEGER = 10**15  # Lua's numbers are doubles
WEIGHT_PATTERN = r"\d{0,9}\.?\d{1,9}"
_MAX_TEXT_LENGTH = 999_999
_MAX_DEPTH = 8
_NAMES = r":?\w+(?:\s*,\s*:?\w+)*"
_ROW_NAMES = rf"\(\s*{_NAMES}\s*\)"
_DECLARATION = re.compile(rf"param\s+({_NAMES}|{_ROW_NAMES}(?:\s*,\s*{_ROW_NAMES})*)\s*[:=]\s*(.*)", re.IGNORECASE)
_OFFSET = re.compile(r":(\w+)\s*([-+])\s*(\d{1,15})")
_TOKEN = re.compile(rf"(?:\w+\s*)?(?:{QUOTED_PATTERN})|[-+.\w]+|\S")
_EXAMPLES = "int(1, 1000), text(12) or choice('a', 'b')"


def parse_parameters(comments: Iterable[tuple[int, str]]) -> dict[str, ValueSource]:
    """Return the source of each parameter that `comments`, which are (line, text), declare.

    Names in parentheses take the columns of one row, which is a parameter too, named by its columns.
    """
    parameters: dict[str, ValueSource] = {}
    for line, comment in comments:
        if not (match := _DECLARATION.fullmatch(comment)):
            continue
        if not re.fullmatch(r":?\w+", match[1]) and not re.match(r"\w+\s*\(|:", match[2]):
            continue  # prose, such as "param from, to: the dates"
        rows = [re.findall(r"\w+", row) for row in re.findall(_ROW_NAMES, match[1])]
        if len({len(row) for row in rows}) > 1:
            raise SqlInputError(line, "each group of names in parentheses must have the same number of names")
        first_name, *other_names = [f"({','.join(row)})" for row in rows] or re.findall(r"\w+", match[1])
        source = _parse_source(line, match[2].rstrip("; "), len(rows[0]) if rows else 0, parameters)
        declared = [
            (first_name, source),
            *((name, {"kind": "like", "name": first_name}) for name in other_names),
            *(
                (name, {"kind": "column", "name": f"({','.join(row)})", "index": index})
                for row in rows
                for index, name in enumerate(row, 1)
            ),
        ]
        for name, declared_source in declared:
            if name in parameters:
                raise SqlInputError(line, f'the parameter "{name}" is declared twice')
            parameters[name] = declared_source
    return parameters


def _parse_source(line: int, text: str, row_width: int, earlier: dict[str, ValueSource]) -> ValueSource:
    """Parse `text`, which must be a choice of rows unless `row_width` is 0. `earlier` are the parameters above it."""
    if not row_width and (offset := _OFFSET.fullmatch(text)):
        if offset[1] not in earlier:
            raise SqlInputError(line, f'":{offset[1]}" must be declared above this line')
        return {"kind": "offset", "name": offset[1], "amount": int(offset[2] + offset[3])}
    return _SourceParser(line, text, row_width).parse_declaration()


class _SourceParser:
    """A recursive-descent parser of the source `text` on `line`."""

    def __init__(self, line: int, text: str, row_width: int) -> None:
        self._line, self._text, self._row_width = line, text, row_width
        self._tokens = ["", "", *reversed(_TOKEN.findall(text))]  # a stack, with two end markers
        self._depth = 0

    def parse_declaration(self) -> ValueSource:
        source = self._parse_choice_of_rows() if self._row_width else self._parse_item()
        if isinstance(source, str) or self._tokens[-1]:
            raise self._build_syntax_error()
        return source

    def _parse_item(self) -> ValueSource | str:
        """Parse a source, or return the text of a literal."""
        name = self._take_literal()
        if self._tokens[-1] != "(":
            return name
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise SqlInputError(self._line, f"sources are nested more than {_MAX_DEPTH} deep")
        if name.lower() == "choice":
            items, weights = zip(*self._parse_list(lambda: (self._parse_item(), self._parse_weight())), strict=True)
            source = {"kind": "choice", "literals": list(items), **_describe_weights(weights)}
        else:
            source = self._build_source(name.lower(), self._parse_list(self._parse_item))
        self._depth -= 1
        return source

    def _parse_choice_of_rows(self) -> ValueSource:
        if self._take_literal().lower() != "choice":
            raise self._build_syntax_error()
        items = self._parse_list(lambda: (self._parse_list(self._take_literal), self._parse_weight()))
        if widths := {len(row) for row, _ in items} - {self._row_width}:
            raise SqlInputError(self._line, f"a row has {min(widths)} values for {self._row_width} names")
        literals = [literal for row, _ in items for literal in row]
        weights = _describe_weights([weight for _, weight in items])
        return {"kind": "rows", "width": self._row_width, "literals": literals, **weights}

    def _build_source(self, name: str, arguments: list[ValueSource | str]) -> ValueSource:
        integers = [int(text) for text in arguments if isinstance(text, str) and re.fullmatch(r"-?\d{1,20}", text)]
        match name, integers if len(integers) == len(arguments) else None, arguments:
            case "int", [low, high, *step], _ if len(step) < 2 and min(step, default=1) > 0:
                if not -MAX_INTEGER <= low <= high <= MAX_INTEGER:
                    raise SqlInputError(
                        self._line, f"int({low}, {high}) needs the lower bound first, and both within 15 digits"
                    )
                return {"kind": "int", "low": low, "high": high, **({"step": step[0]} if step else {})}
            case "text", [length], _ if 0 < length <= _MAX_TEXT_LENGTH:
                return {"kind": "text", "length": length}
            case "serial", [start], _ if abs(start) <= MAX_INTEGER:
                return {"kind": "serial", "start": start}
            case "inserted_id", [position], _ if position > 0:
                return {"kind": "inserted_id", "position": position}
            case "pattern", _, [str(template)] if re.fullmatch(r"X?'[^'\\]+'|\d+", template):
                return {"kind": "pattern", "template": template}
            case "list", _, [length, item] if _is_list_length(length):
                return {"kind": "list", "length": length, "item": item}
        raise self._build_syntax_error()

    def _parse_list[T](self, parse_element: Callable[[], T]) -> list[T]:
        """Parse one or more elements between parentheses, separated by commas."""
        elements: list[T] = []
        while (token := self._tokens.pop()) == ("," if elements else "("):
            elements.append(parse_element())
        if token != ")" or not elements:
            raise self._build_syntax_error()
        return elements

    def _parse_weight(self) -> float:
        if self._tokens[-1] != "*":
            return 1.0
        self._tokens.pop()
        text = self._take_literal()
        if not re.fullmatch(WEIGHT_PATTERN, text) or not float(text):
            raise SqlInputError(self._line, f'"{text:.20}" is not a weight; give a number above 0, such as 5 or 0.5')
        return float(text)

    def _take_literal(self) -> str:
        if len(token := self._tokens[-1]) < 2 and not token.isalnum():
            raise self._build_syntax_error()
        return str(self._tokens.pop())

    def _build_syntax_error(self) -> SqlInputError:
        expected = "a choice of rows, such as choice((1, 'a'), (2, 'b'))" if self._row_width else f"one of {_EXAMPLES}"
        return SqlInputError(self._line, f'"{self._text:.80}" is not {expected}')


def _describe_weights(weights: Iterable[float]) -> dict[str, list[float]]:
    """Return the key `weights` of a choice, or no key if all `weights` are equal."""
    values = list(weights)
    return {"weights": values} if len(set(values)) > 1 else {}


def _is_list_length(item: ValueSource | str) -> bool:
    """Return whether `item` only gives whole numbers from 1 to 99,999."""
    if isinstance(item, str):
        return bool(re.fullmatch(r"[1-9]\d{0,4}", item))
    if item["kind"] == "int":
        return _is_list_length(str(item["low"])) and _is_list_length(str(item["high"]))
    return item["kind"] == "choice" and all(map(_is_list_length, item["literals"]))
