"""Reads NVD's retired XML 2.0 feeds."""

from collections.abc import Iterator
from itertools import islice
from xml.etree.ElementTree import Element

from labkit.cve import cpe
from labkit.cve.model import (
    REJECTION_MARKS,
    AssessmentState,
    Criterion,
    FeedRecord,
    Score,
    parse_cwe_numbers,
    parse_timestamp,
)
from labkit.cve.xml_stream import XmlDocument, get_child_text, get_local_name

ROOT_TAG = "{http://scap.nist.gov/schema/feed/vulnerability/2.0}nvd"

_BATCH_SIZE = 500
_VECTOR = {
    "AV": "access-vector",
    "AC": "access-complexity",
    "Au": "authentication",
    "C": "confidentiality-impact",
    "I": "integrity-impact",
    "A": "availability-impact",
}


def read_records(document: XmlDocument) -> Iterator[list[FeedRecord]]:
    records = (
        _build_record(entry) for entry in document.iterate_elements(depth=1) if get_local_name(entry.tag) == "entry"
    )
    while batch := list(islice(records, _BATCH_SIZE)):
        yield batch


def _build_record(entry: Element) -> FeedRecord:
    identifier = entry.get("id") or get_child_text(entry, "{*}cve-id")
    summary = get_child_text(entry, "{*}summary")
    published = get_child_text(entry, "{*}published-datetime")
    try:
        criteria = _read_criteria(entry)
        state = AssessmentState.ASSESSED if criteria else AssessmentState.NOT_ASSESSED
        return FeedRecord(
            identifier,
            parse_timestamp(published) if published else None,
            parse_timestamp(get_child_text(entry, "{*}last-modified-datetime") or published),
            AssessmentState.REJECTED if summary.startswith(REJECTION_MARKS) else state,
            summary,
            _read_score(entry),
            parse_cwe_numbers([weakness.get("id", "") for weakness in entry.iterfind("{*}cwe")]),
            criteria,
            [url for reference in entry.iterfind("{*}references/{*}reference") if (url := reference.get("href"))],
            has_ranges=False,
        )
    except ValueError as error:
        raise ValueError(f"record {identifier!r}: {error}") from error


def _read_score(entry: Element) -> Score | None:
    metrics = entry.find("{*}cvss/{*}base_metrics")
    if metrics is None:
        return None
    value = float(get_child_text(metrics, "{*}score"))
    if not 0 <= value <= 10:
        raise ValueError(f"the score {value} is not between 0 and 10")
    # A vector abbreviates each value to its initial: NETWORK to N, PARTIAL to P.
    initials = {key: get_child_text(metrics, "{*}" + tag)[:1] for key, tag in _VECTOR.items()}
    return Score(value, "2.0", "/".join(f"{key}:{initial}" for key, initial in initials.items() if initial))


def _read_criteria(entry: Element) -> list[Criterion]:
    """The software list names what is vulnerable; the configurations mix that with the platforms that it runs on."""
    alone: set[str | None] = set()
    combined: set[str | None] = set()
    for test in entry.iterfind("{*}vulnerable-configuration/{*}logical-test"):
        names = combined if test.get("operator") == "AND" else alone
        names.update(fact.get("name") for fact in test.iterfind(".//{*}fact-ref"))

    criteria = []
    for product in entry.iterfind("{*}vulnerable-software-list/{*}product"):
        uri = (product.text or "").strip()
        name = cpe.parse_cpe(uri)
        caveat = None
        if name.version == cpe.ANY:
            caveat = "the XML feed names the product without its versions"
        elif uri in combined and uri not in alone:
            caveat = "only in combination with another product"
        criteria.append(Criterion(str(name), caveat=caveat))
    return criteria
