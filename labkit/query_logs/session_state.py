"""What SET and USE leave in a logged connection, and how that changes its later statements."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from ansible_collections.labkit.lab.plugins.module_utils.secret_options import is_secret
from labkit.query_logs.lexer import LITERAL_MARK, split_literals
from labkit.query_logs.slots import SECRET_NAME
from labkit.workloads.sql.statements import QUOTED_PATTERN

_MAX_STORED_COUNT = 256  # of settings, and of user variables, in one connection
_MAX_STORED_LENGTH = 4096
_ASSIGNMENT = re.compile(rf"(?:{QUOTED_PATTERN}|\((?:{QUOTED_PATTERN}|[^()]|\([^()]*+\))*+\)|[^,])++", re.DOTALL)
_TARGET = re.compile(
    r"(?:(?:SESSION|LOCAL)\s+|@@(?:SESSION\.|LOCAL\.)?)?`?(@?[\w$.]+)`?\s*(?::?=\s*)?(.*)", re.I | re.S
)
_TRANSACTION = re.compile(r"SET\s+((?:SESSION|LOCAL)\s+)?TRANSACTION\s+(.*)", re.I | re.S)
# These need privileges that a lab's account lacks, or would end or distort a replay.
_IGNORED_VARIABLE = re.compile(
    r"global|persist.*|password|timestamp|(last_)?insert_id|sql_log_.*|binlog_.*|gtid_.*|pseudo_.*|wsrep_.*|log_slow.*"
    r"|long_query_time|slow_query_log|.*wait_timeout|net_.*_timeout|idle_.*|session_track_.*|global\..*"
)
_VARIABLE_OR_QUOTED = re.compile(rf"{QUOTED_PATTERN}|@@[\w.]+|(@[\w$.]+)", re.DOTALL)
_ASSIGNS_VARIABLE = re.compile(r":=|\bINTO\s+@", re.IGNORECASE)


@dataclass(slots=True)
class SessionState:
    database: str | None = None
    settings: tuple[str, ...] = ()  # SET statements, in order
    next_transaction_settings: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)  # the literal in each user variable that has one
    _settings_by_name: dict[str, str] = field(default_factory=dict)

    def apply_set(self, sql: str) -> bool | None:
        """Apply the SET statement `sql`. Return the value that it gives to autocommit, or None if it gives none."""
        autocommit = None
        for name, value, statement in _parse_set(sql) if len(sql) <= _MAX_STORED_LENGTH else ():
            if name == "autocommit":
                autocommit = value.strip("'\"").lower() not in ("0", "off", "false")
            elif name.startswith("@"):
                _store_value(self.variables, name, statement)
            elif name == "next transaction":
                self.next_transaction_settings = (*self.next_transaction_settings[-1:], statement)
            else:
                _store_value(self._settings_by_name, name, statement)
                self.settings = tuple(self._settings_by_name.values())
        return autocommit

    def substitute_variables(self, sql: str) -> str:
        """Return `sql` with the literal of each user variable, since the SET that gave it is not replayed."""
        if _ASSIGNS_VARIABLE.search(sql):
            return sql
        return _VARIABLE_OR_QUOTED.sub(lambda each: self.variables.get((each[1] or "").lower(), each[0]), sql)


def _store_value(values: dict[str, str], name: str, value: str) -> None:
    """Set `name` in `values`, or remove it if `value` is empty."""
    if not value:
        values.pop(name, None)
    elif name in values or len(values) < _MAX_STORED_COUNT:
        values[name] = value


@lru_cache(maxsize=1024)
def _parse_set(sql: str) -> list[tuple[str, str, str]]:
    """Return the name, the value and the replayable form of each assignment in the SET statement `sql`.

    That form is a statement or, for a user variable, a literal. It is empty if the assignment cannot be replayed.
    """
    if match := _TRANSACTION.fullmatch(sql):
        characteristics = " ".join(match[2].upper().split())
        name = f"transaction {characteristics.split()[0]}" if match[1] else "next transaction"
        return [(name, "", f"SET SESSION TRANSACTION {characteristics}")]
    assignments = []
    for text in map(str.strip, _ASSIGNMENT.findall(re.sub(r"(?s)/\*M?!.*?\*/", "", sql[len("SET") :]))):
        if not (match := _TARGET.fullmatch(text)):
            continue
        name, value = match[1].lower(), match[2]
        skeleton = split_literals(value)[0]
        if name.startswith("@"):
            literal = value if skeleton == LITERAL_MARK else ""
            assignments.append((name, value, "'hidden'" if literal and SECRET_NAME.search(name[1:]) else literal))
        elif not _IGNORED_VARIABLE.fullmatch(name) and not is_secret(name, value):
            is_constant = not re.search(r"(?<!@)@(?!@)", skeleton) and text.replace("\n", " ").isprintable()
            assignments.append((name, value, f"SET {' '.join(text.split())}" if is_constant else ""))
    return assignments
