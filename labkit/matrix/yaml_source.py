"""Parses a YAML file into plain data, keeping the line and column of each key and list item for error messages.

Every scalar stays a string, and the schema converts it: YAML 1.1 would make `off` a boolean and `10.10` a float.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import yaml

from labkit.errors import BadInputError
from labkit.validation import normalize_key

MAX_FILE_BYTES = 1 << 20
MAX_VALUES = 100_000  # with aliases expanded
MAX_CHARACTERS = 16 << 20  # likewise
MAX_DEPTH = 20
_SUPPORTED_TAG = re.compile(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)|!unsafe")

KeyPath = tuple[str | int, ...]


class _LimitedLoader(yaml.BaseLoader):
    """A loader that stops after MAX_VALUES nodes and accepts tabs between tokens."""

    _node_count = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._node_count += 1
        if self._node_count > MAX_VALUES:
            raise _TooLargeError
        return super().compose_node(parent, index)

    def scan_to_next_token(self) -> None:
        """Skip tabs as well as spaces. YAML forbids a tab only as indentation, but PyYAML rejects it everywhere."""
        super().scan_to_next_token()
        while self.peek() == "\t":
            blank_count = next(count for count in itertools.count() if self.peek(count) not in " \t")
            if self.allow_simple_key and not self.flow_level and self.peek(blank_count) not in "#\r\n\0":
                raise yaml.MarkedYAMLError(problem="a tab cannot indent; use spaces", problem_mark=self.get_mark())
            self.forward(blank_count)
            super().scan_to_next_token()


class _TooLargeError(Exception):
    pass


class YamlDocument:
    """The single YAML document in `content`, parsed into `data`. `name` is the file name for error messages."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self._content = content
        self._marks: dict[KeyPath, yaml.Mark] = {}
        self._value_count = self._character_count = 0
        if len(content) > MAX_FILE_BYTES:
            raise BadInputError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB, the limit for a matrix")
        try:
            documents = [node for node in yaml.compose_all(content, Loader=_LimitedLoader) if node.value]
        except yaml.MarkedYAMLError as error:
            raise self._build_error_at_mark(
                error.problem_mark, f"this is not valid YAML: {_format_yaml_error(error)}"
            ) from None
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise BadInputError(
                f"{name}:{line}: this is not plain UTF-8 text", remedy="save the file as UTF-8"
            ) from None
        except _TooLargeError:
            raise BadInputError(f"{name} is over the limit of {MAX_VALUES:,} values") from None
        except RecursionError:
            raise BadInputError(f"{name} is nested more than {MAX_DEPTH} deep") from None
        if not documents:
            raise BadInputError(f"{name} is empty", remedy="`labkit matrix init` writes a matrix to start from")
        if len(documents) > 1:
            raise self._build_error_at_mark(
                documents[1].start_mark, "a second YAML document starts here; a matrix must be a single document"
            )
        self.data = self._convert_node(documents[0], (), 0)

    def build_error(self, key_path: Sequence[str | int], message: str, *, remedy: str = "") -> BadInputError:
        """Return an error with `message`, located at `key_path` or else at its nearest ancestor in the file."""
        resolved_path: KeyPath = ()
        for key in key_path:
            spellings = [
                known_path
                for known_path in self._marks
                if known_path[:-1] == resolved_path and _is_same_key(known_path[-1], key)
            ]
            resolved_path = next(
                (known_path for known_path in spellings if known_path[-1] == key),
                spellings[-1] if spellings else resolved_path,
            )
        path = ".".join(str(key) for key in resolved_path if isinstance(key, str))
        return self._build_error_at_mark(
            self._marks.get(resolved_path), f"{path}: {message}" if path else message, remedy=remedy
        )

    def _build_error_at_mark(self, mark: yaml.Mark | None, message: str, *, remedy: str = "") -> BadInputError:
        """Return an error with `message`, prefixed with the file name and any line and column in `mark`."""
        # A no-break space pasted from a web page is invisible, and the parser may fail on an adjacent line.
        for line_number, line in enumerate(self._content.splitlines(), 1):
            if mark and abs(line_number - 1 - mark.line) <= 1 and re.search(rb"(^ *|[:-])\xc2\xa0", line):
                message = f"line {line_number} has a no-break space where YAML needs a plain one; {message}"
        return BadInputError(
            f"{self.name}{f':{mark.line + 1}:{mark.column + 1}' if mark else ''}: {message:.1000}", remedy=remedy
        )

    def _convert_node(self, node: yaml.Node, key_path: KeyPath, depth: int) -> Any:
        """Return `node` as plain data with aliases expanded, recording the position of everything under `key_path`."""
        self._value_count += 1
        self._character_count += len(node.value)
        if self._value_count > MAX_VALUES or self._character_count > MAX_CHARACTERS or depth > MAX_DEPTH:
            limit = f"{MAX_VALUES:,} values, {MAX_CHARACTERS >> 20} MiB or {MAX_DEPTH} levels"
            raise self._build_error_at_mark(
                node.start_mark, f"with its aliases expanded, the matrix is over the limit of {limit}"
            )
        if not _SUPPORTED_TAG.fullmatch(node.tag):
            raise self._build_error_at_mark(
                node.start_mark, f"{node.tag} is a YAML tag, and labkit reads none", remedy="put text with ! in quotes"
            )
        if isinstance(node, yaml.ScalarNode) and re.search("[\0\ud800-\udfff]", node.value):
            raise self._build_error_at_mark(
                node.start_mark, "an escape here gives no usable character", remedy="use 'single quotes'"
            )
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, key_path, depth)
        for index, item in enumerate(node.value):
            self._marks[(*key_path, index)] = item.start_mark
        return [self._convert_node(item, (*key_path, index), depth + 1) for index, item in enumerate(node.value)]

    def _convert_mapping(self, node: yaml.MappingNode, key_path: KeyPath, depth: int) -> dict[str, Any]:
        """Return `node` as a dict. Its explicit keys override those merged with `<<`."""
        merged: dict[str, Any] = {}
        explicit: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._build_error_at_mark(
                    key.start_mark, "a key must be a scalar", remedy="put text that starts with { or [ in quotes"
                )
            self._convert_node(key, key_path, depth)
            if key.value in explicit:
                first_line = self._marks[(*key_path, key.value)].line + 1
                raise self._build_error_at_mark(
                    key.start_mark, f'duplicate key "{key.value}", first given on line {first_line}'
                )
            if key.value == "<<":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._build_error_at_mark(key.start_mark, "only keys and values can be merged with <<")
                    merged = {**self._convert_node(source, key_path, depth + 1), **merged}
            else:
                self._marks[(*key_path, key.value)] = key.start_mark
                explicit[key.value] = self._convert_node(value, (*key_path, key.value), depth + 1)
        return {**merged, **explicit}


def _is_same_key(actual: str | int, expected: str | int) -> bool:
    return normalize_key(str(actual)) == normalize_key(str(expected))


def _format_yaml_error(error: yaml.MarkedYAMLError) -> str:
    start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
    return f"{error.problem} ({error.context}{start})" if error.context else str(error.problem)
