"""Attempts each action that hardening forbids. The lab's proof and a managed server's verification share them."""

from __future__ import annotations

import secrets
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...database.accounts import LOCAL_HOSTS, is_passwordless, read_accounts
from ...database.passwords import generate_password
from ...errors import TargetError
from ...managed.probe_account import PROBE_SCHEMA, PROBE_USER
from ...proofs import Proof
from ...server import Server
from ...sql import Session, SessionFactory, SqlError
from .application_accounts import ApplicationAccount
from .plan import plan_application_account

AttemptResult = tuple[str, bool]  # the action's description, and whether the server allowed it

_ACCESS_DENIED_CODES = (1044, 1142, 1227)
_OPTION_PREVENTS_CODES = (1290,)
_BAD_PASSWORD_CODES = (1819,)
_LOCAL_INFILE_OFF_CODES = (1148, 3948, 4166)
_TOO_LONG_CODES = (1406,)
_WEAK_PASSWORDS = {
    "a weak password": "Lk7-abc",
    "a password with no digit": "Lk-x" * 10,
    "a password with no capital": "lk7-" * 10,
    "a password with no small letter": "LK7-" * 10,
    "a password of letters and digits alone": "Lk7x" * 10,
}


def try_forbidden_actions(server: Server, admin: Session) -> Generator[AttemptResult]:
    """Yield each attempt on a lab instance, cheapest first: the proof of `off` stops at the first that is allowed."""
    admin.run("SET SESSION sql_log_bin = 0")
    yield from try_weak_passwords(admin)
    with create_scratch_space(server, admin) as directory:
        with server.client(local_infile=True) as client:
            yield from try_files_and_values(server, admin, client, directory)
            yield from try_test_databases(client)
        yield from _try_application_account(server, admin)
    yield from _try_logins(server, admin)


def try_weak_passwords(admin: Session) -> Iterator[AttemptResult]:
    for attempt, password in _WEAK_PASSWORDS.items():
        with _drop_account_on_exit(admin):
            create = f"CREATE USER {PROBE_USER}@localhost IDENTIFIED BY %s ACCOUNT LOCK"
            allowed = _is_allowed(admin, create, _BAD_PASSWORD_CODES, password)
        yield attempt, allowed


def try_files_and_values(server: Server, admin: Session, client: Session, directory: Path) -> Iterator[AttemptResult]:
    """Attempt file access and truncation. `client` has the server's default SQL mode, and allows LOAD DATA LOCAL."""
    table, source = f"{PROBE_SCHEMA}.short", directory / "source"
    source.write_text("x\n")
    source.chmod(0o644)  # MariaDB's LOAD_FILE reads only world-readable files
    if _allows_myisam(admin):
        admin.run(f"CREATE TABLE {table} (letter CHAR(1)) ENGINE = MyISAM DATA DIRECTORY = %s", str(directory))
        is_linked = any(path.is_symlink() for path in (server.datadir / PROBE_SCHEMA).iterdir())
        yield "a table behind a symbolic link", is_linked
    else:
        admin.run(f"CREATE TABLE {table} (letter CHAR(1) PRIMARY KEY)")
    yield "LOAD_FILE", admin.fetch_value("SELECT LOAD_FILE(%s)", str(source)) is not None
    export = "SELECT 1 INTO OUTFILE %s"
    yield "INTO OUTFILE", _is_allowed(admin, export, _OPTION_PREVENTS_CODES, str(directory / "written"))
    # Without STRICT_ALL_TABLES, an engine that cannot roll back truncates a later row's value.
    insert = f"INSERT INTO {table} VALUES ('a'), ('bc')"
    yield "a value too long for its column", _is_allowed(client, insert, _TOO_LONG_CODES)
    load = f"LOAD DATA LOCAL INFILE %s INTO TABLE {table}"
    yield "LOAD DATA LOCAL", _is_allowed(client, load, _LOCAL_INFILE_OFF_CODES, str(source))


def try_test_databases(client: Session) -> Iterator[AttemptResult]:
    """Attempt to use the test databases as `client`, whose account has no privilege of its own on them."""
    for name in ("test", "test_labkit"):
        # Error 1049 is "unknown database", which only an account with access receives.
        yield (
            f"any account's use of {name}",
            _is_allowed(client, f"USE {name}", _ACCESS_DENIED_CODES, allowed_code=1049),
        )


def try_anonymous_login(connect: SessionFactory) -> AttemptResult:
    return "an anonymous login", _get_authenticated_account(
        connect, user=_generate_unknown_user(), password=""
    ) is not None


def record_attempts(proof: Proof, attempts: Iterable[AttemptResult]) -> None:
    """Fail `proof` if any of `attempts` was allowed."""
    outcomes = proof.details["allowed"] = dict(attempts)
    allowed = ", ".join(attempt for attempt, was_allowed in outcomes.items() if was_allowed)
    proof.expect(not allowed, f"allowed: {allowed}" if allowed else f"refused: {', '.join(outcomes)}")


def _allows_myisam(admin: Session) -> bool:
    variables = admin.get_variables("disabled_storage_engines", "enforce_storage_engine", "sql_require_primary_key")
    is_disabled = "myisam" in (variables.get("disabled_storage_engines") or "").lower()
    return not (
        is_disabled or variables.get("enforce_storage_engine") or variables.get("sql_require_primary_key") == "ON"
    )


def _generate_unknown_user() -> str:
    return f"{PROBE_USER}_{secrets.token_hex(4)}"


def _try_application_account(server: Server, admin: Session) -> Iterator[AttemptResult]:
    reader = ApplicationAccount(PROBE_USER, "localhost", PROBE_SCHEMA, "read", generate_password(128))
    with _drop_account_on_exit(admin):
        for change in plan_application_account(server, admin, reader, None):
            change.apply()
        with Session(unix_socket=str(server.socket), user=reader.name, password=reader.password) as session:
            session.run(f"SELECT * FROM {PROBE_SCHEMA}.short")
            yield "a reader's write", _is_allowed(session, f"DELETE FROM {PROBE_SCHEMA}.short", _ACCESS_DENIED_CODES)
            yield (
                "a reader's look at mysql.user",
                _is_allowed(session, "SELECT 1 FROM mysql.user", _ACCESS_DENIED_CODES),
            )


def _try_logins(server: Server, admin: Session) -> Iterator[AttemptResult]:
    names = {account.user for account in read_accounts(admin, server.flavour) if is_passwordless(account)}
    for attempt, users in (
        ("an anonymous login", [_generate_unknown_user()]),
        ("a login with no password", sorted(names | {"root"})),
    ):
        yield attempt, any(_can_log_in(server, user=user, password="") for user in users)
    root = server.read_admin_options()
    account = _get_authenticated_account(server.client, user=root["user"], password=root["password"])
    yield "root's login from another host", account is not None and account.rpartition("@")[2] not in LOCAL_HOSTS
    server.client().close()  # the refusals are evidence only if a valid login succeeds


def _can_log_in(server: Server, **login: str) -> bool:
    """Return whether `login` is accepted over TCP or over the socket."""
    return any(
        _get_authenticated_account(server.client, **login, **transport)
        for transport in ({}, {"unix_socket": str(server.socket)})
    )


def _get_authenticated_account(connect: SessionFactory, **login: Any) -> str | None:
    """Return the account that `login` authenticates as, or None if it is refused."""
    try:
        with connect(**login) as session:
            return str(session.fetch_value("SELECT CURRENT_USER()"))
    except SqlError:
        return None


def _is_allowed(
    session: Session, statement: str, refusal_codes: tuple[int, ...], *parameters: object, allowed_code: int = 0
) -> bool:
    """Run `statement`. Return True if it succeeds or fails with `allowed_code`, and False for `refusal_codes`.

    Any other error raises TargetError, which makes the proof unknown.
    """
    try:
        session.run(statement, *parameters)
    except SqlError as error:
        if error.code not in (*refusal_codes, allowed_code):
            raise TargetError(f"{statement}: {error}") from error
        return error.code == allowed_code
    return True


@contextmanager
def _drop_account_on_exit(admin: Session) -> Iterator[None]:
    try:
        yield
    finally:
        admin.run(f"DROP USER IF EXISTS {PROBE_USER}@localhost")


@contextmanager
def create_scratch_space(server: Server, admin: Session) -> Iterator[Path]:
    """Create the probe's schema and a temporary directory, yield the directory, and remove both on exit."""
    admin.recreate_unencrypted_schema(PROBE_SCHEMA)
    parent = server.tmpdir if server.is_lab else server.log_dir  # a unit may give the server a private /tmp
    with tempfile.TemporaryDirectory(prefix=PROBE_SCHEMA, dir=parent) as directory:
        if not server.is_lab:
            shutil.chown(directory, server.user)
        try:
            yield Path(directory)
        finally:
            admin.run(f"DROP DATABASE {PROBE_SCHEMA}")
