"""The types that the feed readers produce and that the store returns."""

import enum
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec import Struct

CVE_ID = re.compile(r"CVE-([0-9]{4})-([0-9]{4,13})", re.IGNORECASE | re.ASCII)
CWE_ID = re.compile(r"CWE-([0-9]{1,9})", re.IGNORECASE)
REJECTION_MARKS = ("** REJECT **", "Rejected reason:")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)


class AssessmentState(enum.IntEnum):
    ASSESSED = 0
    NOT_ASSESSED = 1
    REJECTED = 2


class Score(Struct, frozen=True, gc=False):
    """A CVSS base score."""

    value: float
    version: str
    vector: str

    @property
    def severity(self) -> str:
        if self.version.startswith("2"):
            return "high" if self.value >= 7 else "medium" if self.value >= 4 else "low"
        floors = ((9, "critical"), (7, "high"), (4, "medium"), (0.1, "low"))
        return next((name for floor, name in floors if self.value >= floor), "none")


class Criterion(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One statement that a product is vulnerable. Stored as an array: the field order is part of the format."""

    cpe: str
    end_excluding: str | None = None
    start_including: str | None = None
    end_including: str | None = None
    start_excluding: str | None = None
    caveat: str | None = None


class FeedRecord(Struct, gc=False):
    """A CVE as a feed gives it. Times are seconds since the epoch."""

    id: str
    published: float | None
    modified: float
    state: AssessmentState
    summary: str
    score: Score | None
    weaknesses: set[int]
    criteria: list[Criterion]
    references: list[str]
    has_ranges: bool  # the XML feeds cannot express version ranges


@dataclass(frozen=True)
class Weakness:
    """A CWE entry. Its name and description are None until a catalogue that has it is imported."""

    number: int
    name: str | None = None
    description: str | None = None

    @property
    def id(self) -> str:
        return f"CWE-{self.number}"

    def __str__(self) -> str:
        return f"{self.id} {self.name}" if self.name else self.id


@dataclass(frozen=True)
class Catalogue:
    """One release of the CWE catalogue."""

    version: str
    weaknesses: list[Weakness]


@dataclass(frozen=True)
class Cve:
    id: str
    published: datetime | None
    modified: datetime
    is_assessed: bool
    summary: str
    score: Score | None
    weaknesses: tuple[Weakness, ...]


@dataclass(frozen=True)
class CveMatch:
    """A CVE that a search found. `caveats` has every reason why it might not apply."""

    cve: Cve
    caveats: tuple[str, ...] = ()

    @property
    def is_certain(self) -> bool:
        return not self.caveats

    @property
    def status(self) -> str:
        return "affected" if self.is_certain else "may be affected"


@dataclass(frozen=True)
class StoreCoverage:
    """The size and date of a store, which limit what an empty search result means."""

    date: datetime | None  # when its newest record was last modified
    records: int
    not_assessed: int


def parse_timestamp(timestamp: str) -> float:
    """Return the ISO 8601 `timestamp` as seconds since the epoch. With no offset, as in NVD's JSON, it is UTC."""
    parsed = datetime.fromisoformat(timestamp)
    if not 1 < parsed.year < 9999:
        raise ValueError(f"the time {timestamp!r} is out of range")
    return (parsed - (_EPOCH if parsed.tzinfo else _NAIVE_EPOCH)).total_seconds()


def convert_to_datetime(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def parse_cwe_numbers(names: list[str]) -> set[int]:
    """Return the numbers of the CWE ids in `names`, without NVD's placeholders `NVD-CWE-noinfo` and `NVD-CWE-Other`."""
    return {int(match[1]) for name in names if (match := CWE_ID.fullmatch(name))}
