"""Classifies a statement by its text without literals."""

import re
from enum import Enum, auto

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import SYSTEM_SCHEMAS
from labkit.query_logs.omissions import Omission


class StatementKind(Enum):
    READ = auto()
    WRITE = auto()
    BEGIN = auto()
    END = auto()  # COMMIT or ROLLBACK
    SAVEPOINT = auto()
    SET = auto()
    USE = auto()
    PREPARATION = auto()  # PREPARE, EXECUTE or DEALLOCATE: a server also logs the statement that it runs for them
    SEVERAL = auto()  # statements with semicolons between them


_ADMINISTRATION_VERBS = (
    "SHOW|EXPLAIN|DESC|DESCRIBE|ANALYZE|OPTIMIZE|REPAIR|CHECK|CHECKSUM|FLUSH|RESET|PURGE|KILL|GRANT|REVOKE|CHANGE|START"
    "|STOP|INSTALL|UNINSTALL|SHUTDOWN|RESTART|BINLOG|CACHE|CLONE|BACKUP|HELP|HANDLER|XA|GET|IMPORT"
)
# The first pattern that matches at the start of a statement decides. A literal is spelt "?".
_PATTERNS: list[tuple[str, StatementKind | Omission]] = [
    (r"(CREATE|ALTER|DROP|RENAME) (OR REPLACE )?(USER|ROLE|SERVER|INSTANCE)\b", Omission.ADMINISTRATION),
    (r"(CREATE|ALTER|DROP|RENAME|TRUNCATE)\b", Omission.DDL),
    (r"/\*|SET (PASSWORD|GLOBAL|PERSIST|PERSIST_ONLY|ROLE|DEFAULT|RESOURCE)\b", Omission.ADMINISTRATION),
    (r"BEGIN NOT\b|.*(['\"]|/\*(?![+!]|M!))", Omission.UNRECOGNISED),
    (r"(BEGIN( WORK)?|START TRANSACTION\b[^;]*|XA (START|BEGIN)\b[^;]*)$", StatementKind.BEGIN),
    (r"(SAVEPOINT|RELEASE SAVEPOINT|ROLLBACK( WORK)? TO) [^;]+$", StatementKind.SAVEPOINT),
    (r"(XA )?(COMMIT|ROLLBACK)\b[^;]*$", StatementKind.END),
    (r"(?!BEGIN [^;])[A-Z]+\b.*;", StatementKind.SEVERAL),
    (rf"({_ADMINISTRATION_VERBS})\b", Omission.ADMINISTRATION),
    (r"(UN)?LOCK\b|.*\b(GET_LOCK|RELEASE_LOCK|RELEASE_ALL_LOCKS) ?\(", Omission.LOCK),
    (r"LOAD\b|.*\b(INTO (OUT|DUMP)FILE\b|LOAD_FILE ?\()", Omission.FILE_ACCESS),
    (rf".*(?<![\w$.])({'|'.join(SYSTEM_SCHEMAS)}) ?\.|.*\bIDENTIFIED (BY|WITH|VIA)\b", Omission.ADMINISTRATION),
    (r"SET (?!STATEMENT\b)|SET@", StatementKind.SET),
    (r"USE \S", StatementKind.USE),
    (r"(PREPARE|EXECUTE|DEALLOCATE)\b", StatementKind.PREPARATION),
    (r"(SET STATEMENT .*? FOR )?(INSERT|REPLACE|UPDATE|DELETE|CALL|DO)\b", StatementKind.WRITE),
    # A locking read needs a writable server too, and a sequence changes when it is read.
    (r"(WITH|SELECT|\(|SET STATEMENT).*\b(UPDATE|DELETE|NEXTVAL|NEXT VALUE)\b", StatementKind.WRITE),
    (r"(SET STATEMENT .*? FOR )?[( ]*(SELECT|WITH|TABLE|VALUES)\b", StatementKind.READ),
]
_COMPILED_PATTERNS = [(re.compile(pattern, re.IGNORECASE | re.DOTALL), kind) for pattern, kind in _PATTERNS]
_PLAIN_NAME = re.compile(rf"`({'|'.join(SYSTEM_SCHEMAS)})`", re.IGNORECASE)


def classify_statement(tokens: list[str]) -> StatementKind | Omission:
    """Return what the statement of `tokens` does, or why it cannot be replayed."""
    text = "".join(map(_format_token, tokens)).strip()
    return next((kind for pattern, kind in _COMPILED_PATTERNS if pattern.match(text)), Omission.UNRECOGNISED)


def _format_token(token: str) -> str:
    """Return `token` as the patterns expect it. A quoted name is no keyword, and a literal, which is "", is "?".

    A token that is invalid outside quotes, such as a placeholder that no value replaced, becomes a quote.
    """
    if token in ("?", ":", "`") or not token.replace("\n", " ").isprintable():
        return "'"
    if token.startswith("`"):
        plain_name = _PLAIN_NAME.fullmatch(token)
        return plain_name[1] if plain_name else "name"
    return {"": "?", "*": "* "}.get(token, token)  # the space tells an unclosed hint from a whole one
