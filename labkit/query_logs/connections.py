"""Follows each connection of a log, and joins its statements into events: single statements and whole transactions."""

import re
from collections import Counter
from dataclasses import dataclass, field

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import SYSTEM_SCHEMAS
from labkit.query_logs.lexer import remove_comments, split_literals, split_statements, unquote_identifier
from labkit.query_logs.omissions import Omission
from labkit.query_logs.reader import LogReader
from labkit.query_logs.sample import BYTES_PER_OBJECT, EventSample, LoggedStatement, Session
from labkit.query_logs.session_state import SessionState
from labkit.query_logs.statement_kinds import StatementKind
from labkit.query_logs.templates import Layout, TemplateCache

MAX_EVENT_LENGTH = 256 << 10
MAX_EVENT_STATEMENTS = 1000
_MAX_CONNECTIONS = 20_000  # the least recently used are forgotten
_MAX_BUFFERED_BYTES = 48 << 20
_CHECK_INTERVAL = 1024  # in entries
_CONNECT_DATABASE = re.compile(r" on (.*?)(?: using \S.*)?\s*$")
_EXECUTED_KINDS = (StatementKind.READ, StatementKind.WRITE)
_COMMITTING_DDL = re.compile(r"(?!\w+\s+TEMPORARY\b)", re.IGNORECASE)


@dataclass(slots=True)
class _Connection:
    state: SessionState = field(default_factory=SessionState)
    autocommit: bool | None = None  # None while the log has not shown it; a COMMIT then ends the buffered statements
    is_start_known: bool = False  # whether the log has the start of the transaction that may be open
    is_autocommit_logged: bool = False
    has_committed_without_begin: bool = False
    has_prepared: bool = False
    last_entry_index: int = 0
    # The statements of the transaction that is or may be open.
    statements: list[LoggedStatement] = field(default_factory=list)
    session: Session = field(default=Session(None, ()))
    begin: LoggedStatement | None = None
    length: int = 0
    omission: Omission | None = None  # why the rest of it is not buffered
    savepoints: dict[str, str] = field(default_factory=dict)

    @property
    def is_in_transaction(self) -> bool:
        return self.begin is not None or self.autocommit is False


class ConnectionTracker:
    """Adds the events of `reader` to `sample`, and counts the other statements in `omissions`.

    With `is_read_only`, writes are omitted.
    """

    def __init__(
        self, reader: LogReader, sample: EventSample, omissions: Counter[Omission], *, is_read_only: bool
    ) -> None:
        self._reader, self._sample, self._omissions, self._is_read_only = reader, sample, omissions, is_read_only
        self._templates = TemplateCache()
        self._connections: dict[str, _Connection] = {}
        self._buffered_bytes = 0  # at most
        self.has_seen_prepare = False

    def track_connections(self) -> None:
        """Process all entries, and then the statements that their connections have left open."""
        connections = self._connections
        for index, (connection_id, command, argument, database) in enumerate(self._reader.read_entries()):
            connection = connections.get(connection_id) or connections.setdefault(connection_id, _Connection())
            connection.last_entry_index = index
            if database:
                connection.state.database = database
            if command == "Query":
                self._add_statement(connection, argument, connection.has_prepared)
            elif command == "Execute" and argument:
                self._add_statement(connection, argument, True)
            else:
                self._apply_command(connection_id, command, argument)
            if not index % _CHECK_INTERVAL or self._buffered_bytes > _MAX_BUFFERED_BYTES:
                self._limit_memory()
        for connection in connections.values():
            self._abandon_transaction(connection, Omission.CUT_OFF)

    def _apply_command(self, connection_id: str, command: str, argument: str) -> None:
        connection = self._connections[connection_id]
        if command == "Init DB":
            self._select_database(connection, argument.strip() or connection.state.database)
        elif command == "Prepare":
            # A slow log has the executions as plain statements.
            connection.has_prepared = not self._reader.is_general_log
            self.has_seen_prepare = True
        elif command.lower() in ("connect", "quit", "change user", "reset connection"):
            if command == "Connect":  # after a restart, ids are used again
                self._abandon_transaction(connection, Omission.CUT_OFF)
            elif connection.is_in_transaction:
                self._end_transaction(connection, self._parse_statement("ROLLBACK"), is_logged=False)
            else:
                self._flush_single_statements(connection)
            del self._connections[connection_id]
            if command != "Quit":
                match = _CONNECT_DATABASE.search(argument)
                database = (match[1].strip() or None) if match else connection.state.database
                state = SessionState(database)
                self._connections[connection_id] = _Connection(state, autocommit=True, is_start_known=True)

    def _select_database(self, connection: _Connection, database: str | None) -> None:
        if connection.statements and database != connection.session.database:
            self._abandon_transaction(connection, Omission.CHANGES_DATABASE)
        connection.state.database = database

    def _parse_statement(self, sql: str, is_prepared: bool = False) -> LoggedStatement:
        text, literals = split_literals(sql)
        return self._templates.layouts.get(text) or self._templates.add_layout(text), literals, is_prepared

    def _add_statement(self, connection: _Connection, sql: str, is_prepared: bool) -> None:
        if len(sql) > MAX_EVENT_LENGTH:
            self._omissions[Omission.TOO_LARGE] += 1
            if connection.is_in_transaction:
                self._abandon_transaction(connection, Omission.TOO_LARGE)
            return
        sql, state = remove_comments(sql).strip(" \t\n;"), connection.state
        statement = self._parse_statement(sql, is_prepared)
        kind = statement[0].template.kind
        if kind not in _EXECUTED_KINDS:
            self._apply_other_statement(connection, sql, statement)
        elif kind is StatementKind.WRITE and self._is_read_only:
            self._omissions[Omission.WRITE] += 1
        elif state.database in SYSTEM_SCHEMAS and _reads_own_database(statement[0]):
            self._omissions[Omission.ADMINISTRATION] += 1
        else:
            if state.variables and "@" in sql:
                statement = self._parse_statement(state.substitute_variables(sql), is_prepared)
            self._buffer_statement(connection, statement, len(sql))

    def _apply_other_statement(self, connection: _Connection, sql: str, statement: LoggedStatement) -> None:
        """Process the `statement` of `sql`, which neither reads nor writes rows."""
        kind = statement[0].template.kind
        match kind:
            case StatementKind.BEGIN:
                self._commit_implicitly(connection)
                connection.begin = statement if sql[0] not in "xX" else self._parse_statement("BEGIN")
            case StatementKind.END:
                verb = "ROLLBACK" if "ROLLBACK" in sql.upper() else "COMMIT"
                if not (connection.begin or connection.is_autocommit_logged):
                    self._infer_autocommit(connection, verb)
                self._end_transaction(connection, self._parse_statement(verb, statement[2]))
                if re.search(r"\bAND\s+CHAIN\b", sql, re.IGNORECASE):
                    connection.begin = self._parse_statement("BEGIN")
            case StatementKind.SAVEPOINT if connection.begin or not connection.autocommit:
                # Applications generate these names, and each would make its transaction unique.
                verb, name = sql.rsplit(maxsplit=1)
                name = connection.savepoints.setdefault(name.strip("`").lower(), f"s{len(connection.savepoints) + 1}")
                self._buffer_statement(connection, self._parse_statement(f"{verb} {name}"), len(sql))
            case StatementKind.SET:
                self._apply_set(connection, sql, statement)
            case StatementKind.USE:
                self._select_database(connection, unquote_identifier(sql[len("USE") :].strip()))
                self._omissions[Omission.SETTING] += 1
            case StatementKind.PREPARATION:
                pass
            case StatementKind.SEVERAL if len(parts := split_statements(sql)) > 1:
                for part in parts:
                    self._add_statement(connection, part, False)
            case Omission.DDL if _COMMITTING_DDL.match(sql):
                self._commit_implicitly(connection)
                self._omissions[Omission.DDL] += 1
            case Omission() if sql:
                self._omissions[kind] += 1
            case _ if sql:
                self._omissions[Omission.UNRECOGNISED] += 1

    def _infer_autocommit(self, connection: _Connection, verb: str) -> None:
        """Take account of a COMMIT or ROLLBACK with no BEGIN, in a connection that has not set autocommit."""
        if verb == "COMMIT":  # the server's default may be off
            connection.autocommit, connection.has_committed_without_begin = None, True
        elif not connection.has_committed_without_begin and _has_writes(connection):
            self._flush_single_statements(connection)  # a pool rolls back every connection that it gets back

    def _apply_set(self, connection: _Connection, sql: str, statement: LoggedStatement) -> None:
        autocommit = connection.state.apply_set(sql)
        if connection.statements and _is_computed_variable(sql, connection.state):
            self._buffer_statement(connection, statement, len(sql))
            return
        self._omissions[Omission.SETTING] += 1
        connection.is_autocommit_logged |= autocommit is not None
        if autocommit is not None and autocommit != connection.autocommit:
            if autocommit or not connection.begin:
                self._commit_implicitly(connection)
            connection.autocommit = autocommit

    def _buffer_statement(self, connection: _Connection, statement: LoggedStatement, length: int) -> None:
        state, is_write = connection.state, statement[0].template.kind is StatementKind.WRITE
        if not connection.statements or not connection.is_in_transaction:
            session = Session(state.database, state.settings + state.next_transaction_settings)
            if connection.statements and session != connection.session:
                self._flush_single_statements(connection)
            connection.session, state.next_transaction_settings = session, ()
        elif is_write and set(state.settings).difference(connection.session.settings):
            # A setting changed within the transaction, as foreign_key_checks often does.
            connection.session = Session(connection.session.database, state.settings)
        if connection.omission:
            self._omissions[connection.omission] += 1
            return
        connection.statements.append(statement)
        if connection.autocommit and not connection.begin:
            self._flush_single_statements(connection)
            return
        connection.length += length
        self._buffered_bytes += length + BYTES_PER_OBJECT * (len(statement[1]) + 2)
        if connection.length > MAX_EVENT_LENGTH or len(connection.statements) > MAX_EVENT_STATEMENTS:
            self._abandon_transaction(connection, Omission.TOO_LARGE)

    def _commit_implicitly(self, connection: _Connection) -> None:
        if connection.begin or (connection.autocommit is False and (connection.statements or connection.omission)):
            self._end_transaction(connection, self._parse_statement("COMMIT"), is_logged=False)
        else:
            self._flush_single_statements(connection)
        connection.is_start_known = True

    def _end_transaction(self, connection: _Connection, end: LoggedStatement, *, is_logged: bool = True) -> None:
        """Add the open transaction of `connection`. Unless `is_logged`, the log has no entry for its `end`."""
        statements, begin = connection.statements, connection.begin
        logged_count = len(statements) + bool(begin) + is_logged
        if connection.omission:
            self._omissions[connection.omission] += logged_count
        elif not any(layout.template.kind in _EXECUTED_KINDS for layout, _, _ in statements):
            self._omissions[Omission.EMPTY_TRANSACTION] += logged_count
        elif not connection.is_in_transaction and self._reader.has_only_slow_statements():
            self._flush_single_statements(connection)  # they may be from many transactions
            self._omissions[Omission.EMPTY_TRANSACTION] += is_logged
        elif not (begin or connection.is_start_known):
            self._omissions[Omission.CUT_OFF] += logged_count
        else:
            self._sample.add_event(connection.session, [begin or self._parse_statement("BEGIN"), *statements, end])
            self._sample.added_statement_count += len(statements) + 2 - logged_count
        connection.statements, connection.begin, connection.length = [], None, 0
        connection.omission, connection.is_start_known = None, True
        connection.savepoints.clear()

    def _flush_single_statements(self, connection: _Connection) -> None:
        """Add each buffered statement of `connection` as an event of its own."""
        for statement in connection.statements:
            if statement[0].template.kind in _EXECUTED_KINDS:
                self._sample.add_event(connection.session, [statement])
            else:
                self._omissions[Omission.SETTING] += 1
        connection.statements, connection.length = [], 0

    def _abandon_transaction(self, connection: _Connection, omission: Omission) -> None:
        """Empty the buffer of `connection`. Its statements count as `omission` if they must run as one transaction."""
        if connection.begin or (connection.autocommit is False and _has_writes(connection)):
            has_lost_begin = omission is Omission.CUT_OFF and connection.begin is not None  # else its end counts it
            self._omissions[omission] += len(connection.statements) + has_lost_begin
            connection.statements, connection.length, connection.omission = [], 0, omission
        else:
            self._flush_single_statements(connection)
            connection.is_start_known = connection.autocommit is False

    def _limit_memory(self) -> None:
        connections = self._connections
        if len(connections) > _MAX_CONNECTIONS:
            by_age = sorted(connections, key=lambda connection_id: connections[connection_id].last_entry_index)
            for connection_id in by_age[: len(by_age) // 2]:
                self._abandon_transaction(connections.pop(connection_id), Omission.CUT_OFF)
        if self._buffered_bytes > _MAX_BUFFERED_BYTES:
            sizes = sorted(((_estimate_bytes(each), each) for each in connections.values()), key=lambda pair: pair[0])
            self._buffered_bytes = sum(size for size, _ in sizes)
            while self._buffered_bytes > _MAX_BUFFERED_BYTES // 2:
                size, connection = sizes.pop()
                self._abandon_transaction(connection, Omission.TOO_LARGE)
                self._buffered_bytes -= size


def _has_writes(connection: _Connection) -> bool:
    return any(layout.template.kind is StatementKind.WRITE for layout, _, _ in connection.statements)


def _estimate_bytes(connection: _Connection) -> int:
    return connection.length + BYTES_PER_OBJECT * sum(len(literals) + 2 for _, literals, _ in connection.statements)


def _reads_own_database(layout: Layout) -> bool:
    """Return whether the statement of `layout` may name a table without its database."""
    return not re.search(r"\b(FROM|INTO|UPDATE) [^ .(]+\.", layout.template.fingerprint, re.IGNORECASE)


def _is_computed_variable(sql: str, state: SessionState) -> bool:
    """Return whether `sql` sets one user variable to the result of an expression, such as LAST_INSERT_ID()."""
    match = re.match(r"SET\s+(@[\w$.]+)\s*:?=[^@]*$", sql, re.IGNORECASE)
    return bool(match and match[1].lower() not in state.variables)
