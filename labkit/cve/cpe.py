"""CPE names in both spellings: the 2.2 URI (`cpe:/a:...`) and the 2.3 formatted string (`cpe:2.3:a:...`)."""

import re
from typing import NamedTuple
from urllib.parse import unquote

ANY = "*"
NOT_APPLICABLE = "-"

_FIELD = re.compile(r":((?:[^:\\]|\\.)*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_NEEDS_ESCAPE = re.compile(r"[^\w.\-]")
_PLAIN_PRODUCT = re.compile(r"cpe:2\.3:([aho]:[a-z0-9_.\-]+:[a-z0-9_.\-]+):")


class Cpe(NamedTuple):
    """Attributes in lower case and without escapes, so that both spellings of a name are equal."""

    part: str = ANY
    vendor: str = ANY
    product: str = ANY
    version: str = ANY
    update: str = ANY
    edition: str = ANY
    language: str = ANY
    sw_edition: str = ANY
    target_sw: str = ANY
    target_hw: str = ANY
    other: str = ANY

    def __str__(self) -> str:
        return "cpe:2.3:" + ":".join(map(_escape_attribute, self))

    @property
    def product_key(self) -> str:
        """The store's index key, `part:vendor:product`."""
        return ":".join(map(_escape_attribute, self[:3]))


def parse_cpe(text: str) -> Cpe:
    """Parse `text` in either spelling. An attribute that is empty or omitted is ANY."""
    name = text.lower()
    if name.startswith("cpe:2.3:"):
        fields = _split_formatted_string(name.removeprefix("cpe:2.3"))
    elif name.startswith("cpe:/"):
        fields = _split_uri(name.removeprefix("cpe:/"))
    else:
        raise ValueError(f"{text!r} is not a CPE: it starts with neither cpe:2.3: nor cpe:/")
    if len(fields) > len(Cpe._fields):
        raise ValueError(f"{text!r} is not a CPE: it has too many attributes")
    if fields[0] not in ("a", "h", "o", ANY, ""):
        raise ValueError(f"{text!r} is not a CPE: its part is not a, h or o")
    return Cpe(*[field or ANY for field in fields])


def get_product_key(text: str) -> str:
    """Return `parse_cpe(text).product_key`. It has a fast path, because an import calls it millions of times."""
    plain = _PLAIN_PRODUCT.match(text)
    if plain and text.count(":") == 12:
        return plain[1]
    return parse_cpe(text).product_key


def _split_formatted_string(text: str) -> list[str]:
    if "\\" not in text:
        return text.split(":")[1:]
    return [_ESCAPE.sub(r"\1", field) for field in _FIELD.findall(text)]


def _split_uri(text: str) -> list[str]:
    fields = text.split(":")
    if len(fields) > 5 and fields[5].startswith("~"):
        # The attributes that 2.3 added are packed into the edition, and belong after the language.
        edition, *added = fields[5][1:].split("~")
        fields = [*fields[:5], edition, *(fields[6:] or [ANY]), *added]
    return [unquote(field).lower() for field in fields]


def _escape_attribute(value: str) -> str:
    return value if value == ANY else _NEEDS_ESCAPE.sub(r"\\\g<0>", value)
