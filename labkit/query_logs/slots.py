"""Finds the role of each slot of a template from the tokens around it: its column, and whether it holds a secret."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from labkit.query_logs.lexer import unquote_identifier
from labkit.query_logs.templates import KEYWORDS, LIST_SLOT, SLOT, Template

SECRET_WORDS = (
    r"(passw(or)?d|pass(phrase|code)|pwd|(?<![a-z])(pass|pw|pin|salt|otp)|secret|token|(api|private|access)_?key"
    r"|credentials?|authentication_string)(_?(hash|digest|enc|encrypted|b?crypt|md5|sha\d*|plain|text|key|old|new|\d+))?"
)
SECRET_NAME = re.compile(f"{SECRET_WORDS}$", re.IGNORECASE)
_SECRET_FUNCTION = re.compile(r"(OLD_)?PASSWORD|.*(EN|DE)CRYPT|(EN|DE)CODE|MD5|SHA\d?|KDF|VALIDATE_PASSWORD_STRENGTH")
_ACCOUNT_NAME = re.compile(r"user|account|member|customer|login|logon|auth|sign_?in|passw|credential|secret", re.I)
_CLAUSES = ("SELECT", "WHERE", "ON", "HAVING", "SET", "VALUES", "VALUE", "UPDATE", "LIMIT", "ORDER", "GROUP", "CALL")
_CELL_BOUNDARIES = ("", ",", ")", "WHERE", "ON", "LIMIT", "ORDER", "RETURNING")


@dataclass(frozen=True)
class Slot:
    column: str | None  # in lower case; None if the statement does not name it
    position: int | None  # the index of its cell in a row after VALUES, or of its argument in a CALL
    is_filter: bool  # whether it selects rows, so that it must stay consistent with the statement's other filters
    is_stored: bool  # whether it is the whole value that INSERT or UPDATE writes to its column
    is_list: bool
    is_secret: bool
    may_hold_secret_text: bool  # an argument of a cryptographic function, or an unnamed value about an account


@dataclass(frozen=True)
class TemplateRoles:
    verb: str
    schema: str | None
    table: str  # the first that the statement names, or the procedure of a CALL
    is_plain_insert: bool  # whether a duplicate key makes it fail
    slots: list[Slot]


def analyse_template(template: Template, columns: Sequence[str] = ()) -> TemplateRoles:
    """Return the roles in `template`. `columns` name the values of a statement that has no column list."""
    tokens = ["?" if token == SLOT else token for token in template.tokens if token != " " and token[:2] != "/*"]
    words = [*(token.upper() for token in tokens), "", ""]
    verb = words[0]
    schema, table, table_end = _find_table(tokens, words)
    if verb in ("INSERT", "REPLACE") and words[table_end] == "(" and words[table_end + 1] not in ("SELECT", ")"):
        listed = tokens[table_end + 1 : words.index(")", table_end) if ")" in words[table_end:] else None]
        columns = [unquote_identifier(name).lower() for name in listed if name != ","]
    slots: list[Slot] = []
    clause, column, position = "", None, 0
    names: list[str] = []  # in the current condition or assignment
    functions: list[str] = []  # the word before each open parenthesis
    for index, word in enumerate(words):
        is_cell = clause in ("VALUES", "VALUE", "CALL") or (clause == "SELECT" and verb in ("INSERT", "REPLACE"))
        cell_depth = clause != "SELECT"
        if (
            word in _CLAUSES
            and not functions
            and not (word.startswith("VALUE") and clause in ("SET", "UPDATE", "WHERE"))
        ):
            clause, column, position = word, None, 0
        elif word == "(":
            position = position if functions or not cell_depth else 0
            functions.append(words[index - 1] if functions or not (is_cell and cell_depth) else "")
        elif word == ")":
            del functions[-1:]
        elif word == "," and len(functions) == cell_depth:
            position += 1
        elif _is_name(word) and words[index + 1] not in ("(", "."):
            column = unquote_identifier(word).lower()
            names.append(column)
        if word in ("AND", "OR", clause) or (word == "," and not functions):
            names = []
        if word not in ("?", LIST_SLOT):
            continue
        if is_cell:
            column = columns[position] if position < len(columns) else None
        is_assigned = is_cell or clause in ("SET", "UPDATE")
        depth = len(functions) - (is_cell and cell_depth)  # of parentheses within its cell
        related_names = [column or "", *_list_following_names(words, index)]
        is_in_secret_function = any(map(_SECRET_FUNCTION.fullmatch, functions))
        slots.append(
            Slot(
                column=column,
                position=position if is_cell else None,
                is_filter=clause == "CALL" or not (is_assigned or clause == "LIMIT"),
                is_stored=is_assigned and clause != "CALL" and _is_whole_value(words, index, depth),
                is_list=word == LIST_SLOT,
                is_secret=not is_in_secret_function and any(map(SECRET_NAME.search, related_names)),
                may_hold_secret_text=is_in_secret_function
                or "passw" in (column or "")
                or any(map(SECRET_NAME.search, functions if is_cell else functions + names))
                or bool(is_cell and column is None and _ACCOUNT_NAME.search(table))
                or any(re.search("LOGIN|AUTH", function) for function in functions),
            )
        )
    is_plain_insert = verb == "INSERT" and "IGNORE" not in words[:3] and "DUPLICATE" not in words
    return TemplateRoles(verb, schema, table, is_plain_insert, slots)


def _is_whole_value(words: list[str], index: int, depth: int) -> bool:
    """Return whether the slot at `index` of `words`, `depth` parentheses deep, is a whole cell or assigned value."""
    if depth:
        return depth == 1 and words[index - 2] in ("UUID_TO_BIN", "UNHEX")
    return words[index - 1] in ("(", ",", "SELECT", "=") and words[index + 1] in _CELL_BOUNDARIES


def _is_name(word: str) -> bool:
    return bool(re.match(r"[`@\w]", word)) and word not in KEYWORDS


def _list_following_names(words: list[str], index: int) -> list[str]:
    """Return the name, and its qualifier, with which the slot at `index` of `words` is compared from the left."""
    if words[index + 1] not in ("=", "<", "!", "LIKE", "AS"):
        return []
    following = [word for word in words[index + 2 : index + 7] if word not in ("=", ">")]
    return [unquote_identifier(word) for word in (following[:3] if following[1:2] == ["."] else following[:1])]


def _find_table(tokens: list[str], words: list[str]) -> tuple[str | None, str, int]:
    """Return the schema and the name of the first table in `tokens`, and the index of the token after it."""
    start = 0 if words[0] in ("INSERT", "REPLACE", "UPDATE", "CALL") or "FROM" not in words else words.index("FROM")
    index = next((index for index in range(start + 1, len(tokens)) if _is_name(words[index])), None)
    if index is None or not (start or words[0] != "SELECT"):
        return None, "", 0
    if words[index + 1] == "." and index + 2 < len(tokens):
        return unquote_identifier(tokens[index]), unquote_identifier(tokens[index + 2]), index + 3
    return None, unquote_identifier(tokens[index]), index + 1
