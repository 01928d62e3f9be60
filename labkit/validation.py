"""Base model, field types and parsers for user input. Their errors name the key, the value and the accepted forms."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from ansible_collections.labkit.lab.plugins.module_utils.system.files import path_exists

T = TypeVar("T")
_DECIMAL_PATTERN = r"(?:\d{1,15}(?:_\d{3}){0,4}(?:\.\d{1,15})?|\.\d{1,15})"
_SECONDS_BY_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
}
# Hints for misplaced keys, for which a suggestion by spelling would mislead.
_HINTS_BY_KEY = {
    "table_size": 'What sysbench calls table_size is a workload\'s "rows"',
    "threads": "It belongs in a workload: {name: oltp_read_write, threads: 8}",
}


class FieldError(ValueError):
    """An invalid value. `key_path` locates it relative to the value being validated, and is empty for that value."""

    def __init__(self, message: str, *key_path: str | int) -> None:
        super().__init__(message)
        self.key_path = key_path


class UnknownChoiceError(FieldError):
    """A value that is not one of `choices`."""

    choices: list[str]


def build_unknown_choice_error(
    kind: str, raw_value: object, valid_choices: Iterable[str], *key_path: str | int
) -> FieldError:
    """Return the error for a `raw_value` that is not in `valid_choices`, suggesting the closest one by spelling.

    `kind` is the noun that the message uses for the value, such as "workload".
    """
    choices = {choice.lower(): choice for choice in valid_choices}
    nearest = difflib.get_close_matches(str(raw_value).lower(), choices, n=1, cutoff=0.5)
    hint = f'Did you mean "{choices[nearest[0]]}"? ' if nearest else ""
    error = UnknownChoiceError(
        f'unknown {kind} "{raw_value!s:.80}". {hint}Choose from: {", ".join(choices.values())}', *key_path
    )
    error.choices = list(choices.values())
    return error


def parse_choice(kind: str, raw_value: object, valid_choices: Iterable[str]) -> str:
    """Return the member of `valid_choices` that equals `raw_value`, ignoring case, or raise UnknownChoiceError."""
    choices = {choice.lower(): choice for choice in valid_choices}
    if str(raw_value).strip().lower() not in choices:
        raise build_unknown_choice_error(kind, raw_value, choices.values())
    return choices[str(raw_value).strip().lower()]


def normalize_key(key: str) -> str:
    """Return `key` in lower case, with underscores for its hyphens and inner spaces."""
    return re.sub(r"[- ]", "_", key.strip().lower())


def normalize_keys[T](mapping: Mapping[str, T]) -> dict[str, T]:
    """Return `mapping` with normalized keys. Raise FieldError if two of them become equal."""
    normalized: dict[str, T] = {}
    for key, value in mapping.items():
        if normalize_key(key) in normalized:
            raise FieldError(f'"{key}" is given twice', key)
        normalized[normalize_key(key)] = value
    return normalized


class ConfigModel(BaseModel):
    """A mapping with a fixed set of case-insensitive keys. A key whose value is null takes its default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, raw_value: Any) -> Any:
        raw_value = cls.expand_short_form({} if raw_value is None else raw_value)
        if not isinstance(raw_value, dict):
            raise FieldError("keys and values are expected here, such as {key: value}")
        for key in raw_value:
            if normalize_key(key) not in cls.model_fields:
                raise _build_unknown_key_error(key, cls.model_fields)
        return {
            key: _normalize_integer(value, key) if cls.model_fields[key].annotation is int else value
            for key, value in normalize_keys(raw_value).items()
            if value is not None
        }

    @classmethod
    def expand_short_form(cls, raw_value: Any) -> Any:
        """Return the mapping that `raw_value` abbreviates. Subclasses that have a short form override this."""
        return raw_value


def _build_unknown_key_error(key: str, valid_keys: Iterable[str]) -> FieldError:
    """Return the error for a `key` that is not in `valid_keys`, naming the YAML mistake that probably caused it."""
    if re.match(r"\d", key):
        return FieldError(f'"{key}" is not a key. A comma ends a value here: write 50000, 1.5% or [1, 8]', key)
    if re.search(r"[:=]", key):
        return FieldError(f'"{key}" is not a key. A key is followed by a colon and a space', key)
    if hint := _HINTS_BY_KEY.get(normalize_key(key)):
        return FieldError(f'"{key}" is not a key here. {hint}', key)
    return build_unknown_choice_error("key", key, valid_keys, key)


def _normalize_integer(raw_value: object, key: str) -> object:
    """Return `raw_value` without thousands separators or an exponent. Other values pass to the field's validator."""
    text = str(raw_value).strip()
    if re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        raise FieldError(f"{text} is ambiguous; write {text[:-4]} or {text.replace('.', '')}", key)
    if re.fullmatch(r"[1-9]\d{0,2}([,'\s]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return f"{Decimal(text).normalize():f}" if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d\d?", text) else raw_value


def parse_duration(text: object) -> float:
    """Parse the duration `text` into seconds.

    >>> parse_duration("90"), parse_duration("1h 30m")
    (90.0, 5400.0)
    """
    normalized = str(text).strip().lower()
    # A number alone is seconds, but after another part it is ambiguous: "1h 30".
    parts = re.findall(
        rf"({_DECIMAL_PATTERN})\s*([a-z]+)|(\S)",
        f"{normalized}s" if re.fullmatch(_DECIMAL_PATTERN, normalized) else normalized,
    )
    total = sum(float(number) * _SECONDS_BY_UNIT.get(unit, math.nan) for number, unit, _ in parts if number)
    if any(unparsed for _, _, unparsed in parts) or not total > 0:
        raise FieldError(f'"{text}" is not a duration, such as 90s, 5m or 1h')
    return total


def parse_percent(text: object) -> float:
    """Parse `text`, which needs its percent sign, into a value above 0 and below 100.

    >>> parse_percent("2%"), parse_percent("±1,5 %")
    (2.0, 1.5)
    """
    match = re.fullmatch(rf"(?:±|\+/?-)?\s*({_DECIMAL_PATTERN})\s*%", str(text).strip().replace(",", "."))
    if not match:
        raise FieldError(f'"{text}" is not a percentage; write it with its sign, such as 1%')
    value = float(match[1])
    if not 0 < value < 100:
        raise FieldError(f"a percentage must be more than 0% and less than 100%, got {text}")
    return value


def parse_size(text: object) -> int:
    """Parse the size `text` into bytes. Every unit is binary, as in the servers' option files.

    >>> parse_size("64K"), parse_size("1.5 MB")
    (65536, 1572864)
    """
    match = re.fullmatch(rf"({_DECIMAL_PATTERN})\s*(?:([KMGT])i?)?B?", str(text).strip(), re.IGNORECASE)
    if not match:
        raise FieldError(f'"{text}" is not a size, such as 256M or 2G')
    return int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))


def _resolve_existing_path(path: Path, info: ValidationInfo) -> Path:
    """Return `path` resolved against the matrix file's directory. Raise FieldError if it does not exist."""
    try:
        resolved: Path = (info.context or {}).get("directory", Path.cwd()) / path.expanduser()
        if path_exists(resolved):
            return resolved
    except (OSError, RuntimeError) as error:
        raise FieldError(f"{path!s:.200}: {getattr(error, 'strerror', error)}") from None
    raise FieldError(f"{resolved} does not exist; paths are relative to the matrix file")


def wrap_in_list(raw_value: object) -> object:
    return raw_value if isinstance(raw_value, list) else [raw_value]


def _require_distinct[T](values: list[T]) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise FieldError("this item is listed twice", index)
    return values


Seconds = Annotated[float, BeforeValidator(parse_duration)]
Percent = Annotated[float, BeforeValidator(parse_percent)]
ExistingPath = Annotated[Path, AfterValidator(_resolve_existing_path)]
OneOrMore = Annotated[
    list[T],
    Field(min_length=1, max_length=256),
    BeforeValidator(wrap_in_list),
    AfterValidator(_require_distinct),
]
