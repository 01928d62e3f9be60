"""Rendering and parsing option files, in the syntax that MySQL and MariaDB share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from .errors import TargetError

SYSTEM_OPTION_FILES = (Path("/etc/my.cnf"), Path("/etc/mysql/my.cnf"))
USER_SETTINGS_FILE = "99-settings.cnf"  # the user's own server options, which sort after every control's
CLIENT_GROUPS = ("client", "client-server", "client-mariadb", "mysql", "mariadb-client", "labkit")
OPTION_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")

_MAX_INCLUDE_DEPTH = 10
# The character that each escape sequence stands for, by the character after the backslash.
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "s": " ", '"': '"', "'": "'", "\\": "\\"}
# Between double quotes, a space and a single quote need no escape.
_QUOTING_TABLE = {ord(character): f"\\{code}" for code, character in _ESCAPES.items() if character not in " '"}
_BEFORE_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[^#"'])*""")
_WHITESPACE = " \t\r"
# MariaDB's clients accept any unique prefix of an option's name, and control panels write "pass".
_PASSWORD_PREFIXES = ("pass", "passw", "passwo", "passwor")


def render_option_file(options: Mapping[str, object], group: str = "mysqld") -> str:
    """Return an option file that has `options` under the heading `group`."""
    heading = f"# Written by labkit. Edits are overwritten.\n[{group}]\n"
    return heading + "".join(render_option(name, value) for name, value in options.items())


def render_option(name: str, value: object) -> str:
    """Return the line that sets `name`. None gives a bare flag. Any other `value` is quoted, so it stays one value."""
    if not OPTION_NAME.fullmatch(name):
        raise TargetError(f"{name!r} is not the name of a server option: expected a match for {OPTION_NAME.pattern}")
    return f"{name}\n" if value is None else f"{name} = {_quote_value(value)}\n"


def _quote_value(value: object) -> str:
    if isinstance(value, bool):
        value = "ON" if value else "OFF"
    return f'"{str(value).translate(_QUOTING_TABLE)}"'


@dataclass(frozen=True)
class OptionEntry:
    """One option as it occurs in an option file. `value` is None for a bare flag."""

    file: Path
    line: int
    group: str
    name: str
    value: str | None = field(repr=False)


class OptionFiles:
    """The options of `paths` and of the files that they include, in the order that a program reads them.

    A missing file is skipped. So is a file without read permission, if `skip_unreadable` is set. For files that were
    copied from another host, `locate_include` maps the including file and the path that it names to the path to read.
    """

    def __init__(
        self,
        paths: Iterable[Path],
        *,
        skip_unreadable: bool = False,
        locate_include: Callable[[Path, Path], Path] = lambda _including_file, path: path,
    ) -> None:
        self._locate_include = locate_include
        self.files: list[Path] = []
        self.included_directories: list[Path] = []  # those that `paths` include directly
        self.options = [option for path in paths for option in self._parse_file(path, 0, skip_unreadable)]

    def get_values(self, groups: Iterable[str]) -> dict[str, str | None]:
        """Return the last value of each option in `groups`, ordered by the position of that last value."""
        selected_groups = set(groups)
        values: dict[str, str | None] = {}
        for option in self.options:
            if option.group in selected_groups:
                values.pop(option.name, None)
                values[option.name] = option.value
        return values

    def _parse_file(self, path: Path, depth: int, skip_unreadable: bool) -> Iterator[OptionEntry]:
        if depth > _MAX_INCLUDE_DEPTH:
            raise TargetError(f"{path} is included at depth {depth}, but the maximum is {_MAX_INCLUDE_DEPTH}")
        try:
            text = path.read_bytes().decode("utf-8-sig", "surrogateescape")
        except (FileNotFoundError, PermissionError) as error:
            if isinstance(error, FileNotFoundError) or skip_unreadable:
                return
            raise
        if "\0" in text:
            raise TargetError(f"{path} is not UTF-8 text", remedy="save it as UTF-8")
        self.files.append(path)
        group = None
        for line_number, line in enumerate((line.strip(_WHITESPACE) for line in re.split(r"\r\n?|\n", text)), 1):
            # MariaDB's ?includedir skips the files that cannot be read.
            if directive := re.fullmatch(r"(!include|[!?]includedir)\s+(.+)", line):
                include_path = self._locate_include(path, Path(directive[2]))
                is_directory = directive[1].endswith("dir")
                if is_directory and not depth:
                    self.included_directories.append(include_path)
                for included_file in sorted(include_path.glob("*.cnf")) if is_directory else [include_path]:
                    yield from self._parse_file(included_file, depth + 1, skip_unreadable or line.startswith("?"))
            elif heading := re.match(r"\[(.*?)\]", line):
                group = heading[1].strip().lower()
            elif line and line[0] not in "#;":
                if group is None:  # the message omits the line, which may hold a password
                    raise TargetError(f"{path}:{line_number}: an option comes before any group, such as [client]")
                yield OptionEntry(path, line_number, group, *parse_option(_BEFORE_COMMENT.findall(line)[0]))


def read_option_values(paths: Iterable[Path], groups: Iterable[str]) -> dict[str, str]:
    """Return the options of `groups` in `paths` that have a value."""
    return {name: value for name, value in OptionFiles(paths).get_values(groups).items() if value is not None}


def list_option_lines(text: str) -> list[str]:
    """Return the stripped lines of `text`, without blank lines, comments and group headings."""
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith(("#", ";", "["))]


def parse_option(text: str) -> tuple[str, str | None]:
    """Return the name in `text`, with dashes and without "loose-", and its value, or None for a bare flag.

    >>> parse_option('Loose_SSL_CA = "a b"'), parse_option("skip_ssl")
    (('ssl-ca', 'a b'), ('skip-ssl', None))
    """
    name, equals, value = (part.strip(_WHITESPACE) for part in text.partition("="))
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    value = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), value)
    name = name.lower().replace("_", "-").removeprefix("loose-")
    return "password" if name in _PASSWORD_PREFIXES else name, value if equals else None


def resolve_flag_prefix(name: str, value: str | None) -> tuple[str, str | None]:
    """Return a flag that is spelt with skip-, disable- or enable- as its plain name with ON or OFF.

    >>> resolve_flag_prefix("skip-ssl", None), resolve_flag_prefix("skip-ssl", "0")
    (('ssl', 'OFF'), ('ssl', 'ON'))
    """
    prefix, _unused, plain_name = name.partition("-")
    if prefix not in ("skip", "disable", "enable"):
        return name, value
    return plain_name, "ON" if is_on(value) == (prefix == "enable") else "OFF"


def is_on(value: str | None) -> bool:
    """Return whether `value` enables a boolean option. None, a bare flag, does."""
    return value is None or value.lower() in ("1", "on", "true")
