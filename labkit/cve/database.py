"""The store's SQLite file: its path, its schema, and its connections."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from ansible_collections.labkit.lab.plugins.module_utils.system.files import path_exists
from labkit.cve.model import CVE_ID
from labkit.errors import BadInputError, LabkitError

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"LKCV")
LOCK_TIMEOUT_SECONDS = 60.0

_TABLES = (
    # A rejected record keeps a bare row, so that an older feed cannot bring it back.
    """CREATE TABLE cve (key INTEGER PRIMARY KEY, id TEXT NOT NULL, modified REAL NOT NULL, has_ranges INTEGER NOT NULL,
        state INTEGER NOT NULL, published REAL, score REAL, cvss TEXT, vector TEXT, summary TEXT, refs BLOB)""",
    # One row for all of a record's criteria on one product: old records list hundreds of versions.
    "CREATE TABLE cve_product (cve INTEGER NOT NULL, product TEXT NOT NULL, criteria BLOB NOT NULL)",
    "CREATE INDEX cve_product_by_cve ON cve_product (cve)",
    "CREATE TABLE cve_cwe (cve INTEGER, cwe INTEGER, PRIMARY KEY (cve, cwe)) WITHOUT ROWID",
    "CREATE TABLE cwe (number INTEGER PRIMARY KEY, name TEXT NOT NULL, description TEXT, catalogue TEXT NOT NULL)",
    "CREATE TABLE feed (name TEXT PRIMARY KEY, sha256 TEXT NOT NULL)",
    "CREATE TABLE totals (newest REAL, assessed INTEGER NOT NULL, not_assessed INTEGER NOT NULL)",
    "INSERT INTO totals VALUES (NULL, 0, 0)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
# Built after a first import's rows, which is faster than keeping them sorted all along.
_SEARCH_INDEXES = (
    "CREATE INDEX IF NOT EXISTS cve_product_by_product ON cve_product (product)",
    "CREATE INDEX IF NOT EXISTS cve_cwe_by_cwe ON cve_cwe (cwe)",
)


def get_default_path() -> Path:
    return Path(os.environ.get("LABKIT_CVE_DB") or platformdirs.user_data_path("labkit") / "cve.sqlite")


def get_cve_key(identifier: str) -> int:
    """Return the row id of the CVE `identifier`, which sorts by year and number.

    The digit 1 before the number preserves its leading zeros.
    """
    match = CVE_ID.fullmatch(identifier)
    if not match:
        raise ValueError(f"{identifier!r} is not a CVE id")
    return int(match[1]) * 10**14 + int("1" + match[2])


@contextmanager
def translate_sqlite_errors(path: Path) -> Iterator[None]:
    """Convert SQLite and file system errors into a LabkitError that names the store at `path`."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_NOTADB:
            raise _build_not_a_store_error(path) from error
        remedies = {
            sqlite3.SQLITE_BUSY: "try again when the other import has finished",
            sqlite3.SQLITE_CORRUPT: "delete it and import again",
        }
        raise LabkitError(f"cannot use the store {path}: {error}", remedy=remedies.get(code or 0, "")) from error
    except OSError as error:
        raise LabkitError(f"cannot use the store {path}: {error.strerror}") from error


def open_for_reading(path: Path) -> sqlite3.Connection | None:
    """Return a query-only connection to the store at `path`, or None if it has no schema yet."""
    with translate_sqlite_errors(path):
        if not path_exists(path):
            return None
        # Not "ro": after a killed import, the next reader must be able to roll the journal back.
        connection = _connect(path, "rw")
        try:
            connection.execute("PRAGMA query_only = ON")
            if _has_schema(connection, path):
                return connection
        except BaseException:
            connection.close()
            raise
        connection.close()
        return None


@contextmanager
def open_transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to the store at `path` in one transaction, which includes creating the store."""
    with translate_sqlite_errors(path):
        is_new = not path_exists(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Closing without a commit rolls back.
            with closing(_connect(path, "rwc")) as connection:
                connection.execute("PRAGMA page_size = 16384")
                connection.execute("PRAGMA cache_size = -65536")
                connection.execute("BEGIN IMMEDIATE")
                if not _has_schema(connection, path):
                    for statement in _TABLES:
                        connection.execute(statement)
                yield connection
                for statement in _SEARCH_INDEXES:
                    connection.execute(statement)
                connection.execute("COMMIT")
        finally:
            if is_new and path.is_file() and not path.stat().st_size:
                path.unlink()


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    if path.is_dir():
        raise _build_not_a_store_error(path)
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None)


def _has_schema(connection: sqlite3.Connection, path: Path) -> bool:
    """Return False if the database is empty. Raise BadInputError if it has another application id or format."""
    application, version, objects = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application or version or objects):
        return False
    if application != APPLICATION_ID:
        raise _build_not_a_store_error(path)
    if version != FORMAT:
        raise BadInputError(
            f"the store {path} has format {version}, and this labkit reads format {FORMAT}",
            remedy="import into a new file",
        )
    return True


def _build_not_a_store_error(path: Path) -> BadInputError:
    return BadInputError(f"{path} is not a labkit CVE store")
