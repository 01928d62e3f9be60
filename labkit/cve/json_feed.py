"""Reads NVD's JSON 2.0 feeds and API pages, which share one schema."""

from collections.abc import Iterator
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from labkit.cve import cpe, vendor_ranges
from labkit.cve.json_stream import decode_chunks
from labkit.cve.model import (
    REJECTION_MARKS,
    AssessmentState,
    Criterion,
    FeedRecord,
    Score,
    parse_cwe_numbers,
    parse_timestamp,
)


class _Schema(Struct, rename="camel", gc=False):
    """Only the fields that are stored are declared; msgspec skips the rest without building them."""


class _Text(_Schema):
    value: str
    lang: str = "en"


class _CvssData(_Schema):
    base_score: Annotated[float, Meta(ge=0, le=10)]
    vector_string: str = ""


class _CvssMetric(_Schema):
    cvss_data: _CvssData
    type: str = ""


class _CvssMetrics(_Schema):
    cvss_metric_v40: tuple[_CvssMetric, ...] = ()
    cvss_metric_v31: tuple[_CvssMetric, ...] = ()
    cvss_metric_v30: tuple[_CvssMetric, ...] = ()
    cvss_metric_v2: tuple[_CvssMetric, ...] = ()


class _Weakness(_Schema):
    description: tuple[_Text, ...] = ()


class _CpeMatch(_Schema):
    vulnerable: bool
    criteria: str
    version_start_including: str | None = None
    version_start_excluding: str | None = None
    version_end_including: str | None = None
    version_end_excluding: str | None = None


class _Node(_Schema):
    operator: str = "OR"
    negate: bool = False
    cpe_match: tuple[_CpeMatch, ...] = ()


class _Configuration(_Schema):
    operator: str = "OR"
    negate: bool = False
    nodes: tuple[_Node, ...] = ()


class _Reference(_Schema):
    url: str


class _Cve(_Schema):
    id: str
    last_modified: str
    published: str | None = None
    vuln_status: str = ""
    descriptions: tuple[_Text, ...] = ()
    metrics: _CvssMetrics | None = None
    weaknesses: tuple[_Weakness, ...] = ()
    configurations: tuple[_Configuration, ...] = ()
    references: tuple[_Reference, ...] = ()
    affected: Raw = Raw()


class _Item(_Schema):
    cve: _Cve


class _Feed(_Schema):
    vulnerabilities: list[_Item]


_DECODER = msgspec.json.Decoder(_Feed)


def read_records(stream: IO[bytes]) -> Iterator[list[FeedRecord]]:
    for items in decode_chunks(stream, lambda chunk: _DECODER.decode(chunk).vulnerabilities):
        yield [_build_record(item.cve) for item in items]


def _build_record(cve: _Cve) -> FeedRecord:
    try:
        criteria = _build_criteria(cve.configurations)
        summary = _select_english_text(cve.descriptions)
        # The schema makes vulnStatus optional.
        rejected = cve.vuln_status.lower() == "rejected" or summary.startswith(REJECTION_MARKS)
        state = AssessmentState.ASSESSED if criteria else AssessmentState.NOT_ASSESSED
        return FeedRecord(
            cve.id,
            parse_timestamp(cve.published) if cve.published else None,
            parse_timestamp(cve.last_modified),
            AssessmentState.REJECTED if rejected else state,
            summary,
            _select_score(cve.metrics) if cve.metrics else None,
            parse_cwe_numbers([text.value for weakness in cve.weaknesses for text in weakness.description]),
            criteria or vendor_ranges.read_criteria(cve.affected),
            [reference.url for reference in cve.references],
            has_ranges=True,
        )
    except ValueError as error:
        raise ValueError(f"record {cve.id!r}: {error}") from error


def _select_english_text(texts: tuple[_Text, ...]) -> str:
    for text in texts:
        if text.lang.startswith("en"):
            return text.value
    return texts[0].value if texts else ""


def _select_score(metrics: _CvssMetrics) -> Score | None:
    """Return the score of the newest CVSS version in `metrics`, from the primary source if there is one."""
    for version, candidates in (
        ("4.0", metrics.cvss_metric_v40),
        ("3.1", metrics.cvss_metric_v31),
        ("3.0", metrics.cvss_metric_v30),
        ("2.0", metrics.cvss_metric_v2),
    ):
        if candidates:
            primary = [metric for metric in candidates if metric.type == "Primary"]
            data = (primary or candidates)[0].cvss_data
            return Score(data.base_score, version, data.vector_string)
    return None


def _build_criteria(configurations: tuple[_Configuration, ...]) -> list[Criterion]:
    return [
        Criterion(
            match.criteria,
            match.version_end_excluding,
            match.version_start_including,
            match.version_end_including,
            match.version_start_excluding,
            _describe_condition(configuration, node, match)
            if "AND" in (configuration.operator, node.operator)
            else None,
        )
        for configuration in configurations
        if not configuration.negate
        for node in configuration.nodes
        if not node.negate
        for match in node.cpe_match
        if match.vulnerable
    ]


def _describe_condition(configuration: _Configuration, node: _Node, match: _CpeMatch) -> str | None:
    """Return the caveat for a `match` under an AND operator, such as a required platform, or None."""
    if node.operator == "AND" and len(node.cpe_match) > 1:
        partner = node.cpe_match[1 if match is node.cpe_match[0] else 0]
        return f"only in combination, for example with {cpe.get_product_key(partner.criteria)}"
    if configuration.operator == "AND":
        for other in configuration.nodes:
            if other is not node and other.cpe_match:
                relation = "without" if other.negate else "with"
                return f"only in combination, for example {relation} {cpe.get_product_key(other.cpe_match[0].criteria)}"
    return None
