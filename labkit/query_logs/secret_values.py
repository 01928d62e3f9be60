"""Replaces the passwords among a sample's literals with random values of the same kind."""

import random
import re
import string
from collections.abc import Mapping

from labkit.query_logs.lexer import decode_string
from labkit.query_logs.slots import SECRET_NAME, SECRET_WORDS, Slot, TemplateRoles
from labkit.query_logs.templates import Row, Template, Value

_MIN_DISTINCTIVE_LENGTH = 8  # with its quotes; a shorter secret may equal other values by chance
_MAX_NAME_LENGTH = 64
# A secret inside other text: after its name, as in a URL's query, JSON or PHP's serialisation, or in a URL's user.
_EMBEDDED_SECRET = re.compile(rf"""({SECRET_WORDS}|passw\w*)\\?["']?\s*[:=;]|://[^/\s:@]*:[^/\s]+@""", re.IGNORECASE)
_VALUE_COLUMN = re.compile(r"(val|value|data|content|setting|text)$")
_HARMLESS_LITERAL = re.compile(r"""NULL|null|[01]|''|""|['"]\d{4}-\d\d-\d\d([ T][\d:.]+)?['"]""")
_NUMBER = re.compile(r"-?[\d.]+")


def replace_secrets(roles_by_template: Mapping[Template, TemplateRoles], rng: random.Random) -> int:
    """Replace the secrets in the sampled rows of each template, and return the number of slots that had one."""
    # A password that one statement names may be in another under any name.
    known_secrets = {
        literal
        for template, roles in roles_by_template.items()
        for index, slot in enumerate(roles.slots)
        if slot.is_secret
        for row in template.sampled_rows
        for literal in _list_literals(row[index])
        if len(literal) >= _MIN_DISTINCTIVE_LENGTH
    }
    replacements: dict[str, str] = {}
    changed_slots = set()
    for template, roles in roles_by_template.items():
        for row_index, row in enumerate(template.sampled_rows):
            values = list(row)
            for index, literals in _find_secrets(row, roles.slots, known_secrets).items():
                replacements |= {each: _draw_replacement(each, rng) for each in sorted(literals - replacements.keys())}
                items = [replacements[each] if each in literals else each for each in _list_literals(row[index])]
                values[index] = items[0] if isinstance(row[index], str) else tuple(items)
                changed_slots.add((template, index))
            template.sampled_rows[row_index] = tuple(values)
    return len(changed_slots)


def _list_literals(value: Value) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def _find_secrets(row: Row, slots: list[Slot], known_secrets: set[str]) -> dict[int, set[str]]:
    """Return the secrets in `row`, by the index of their slot."""
    strings = [
        (index, literal) for index, value in enumerate(row) for literal in _list_literals(value) if literal[-1] in "'\""
    ]
    # In a table of names and values, one literal says what another holds.
    names = {text for _, text in strings if len(text) < _MAX_NAME_LENGTH and SECRET_NAME.search(text.strip("'\""))}
    secrets: dict[int, set[str]] = {}
    for index, slot in enumerate(slots):
        follows_name = (
            index > 0 and row[index - 1] in names and slots[index - 1].column == slot.column
        )  # as in JSON_SET
        is_named_value = follows_name or bool(names and (not slot.column or _VALUE_COLUMN.search(slot.column)))
        for literal in _list_literals(row[index]) if strings or slot.is_secret or slot.may_hold_secret_text else ():
            is_text = not _NUMBER.fullmatch(literal)
            if not _HARMLESS_LITERAL.fullmatch(literal) and (
                slot.is_secret
                or literal in known_secrets
                or (is_text and (slot.may_hold_secret_text or _EMBEDDED_SECRET.search(literal)))
                or (is_text and is_named_value and literal not in names)
            ):
                secrets.setdefault(index, set()).add(literal)
    return secrets


def _draw_replacement(literal: str, rng: random.Random) -> str:
    """Return a random literal that fits wherever `literal` did. It is up to a quarter shorter, to hide the length."""
    if _NUMBER.fullmatch(literal):
        return str(rng.randrange(2, 100))
    text = decode_string(literal) if literal[-1] in "'\"" else literal[2:]
    length = len(text) - rng.randrange(len(text) // 4 + 1)
    if literal[0] in "xX0":
        return f"X'{rng.randbytes(length // 2).hex()}'"
    if re.fullmatch(r"([\da-fA-F]{2}){16,}", text):  # a hash or a key, whose length is fixed and no secret
        return f"'{rng.randbytes(len(text) // 2).hex()}'"
    letters = "".join(rng.choices(string.ascii_lowercase, k=length))
    return f"""'{{"a": "{letters[9:]}"}}'""" if text.lstrip().startswith(("{", "[")) else f"'{letters}'"
