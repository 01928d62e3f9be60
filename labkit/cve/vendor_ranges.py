"""MySQL and MariaDB versions from a record's `affected` list, which the reporter wrote and NVD has not checked.

Many recent records never get CPE data. The list is free text in practice, so whatever it yields carries a caveat.
"""

import re

import msgspec
from msgspec import Raw, Struct

from labkit.cve.model import Criterion
from labkit.cve.query import SERVER_PRODUCTS
from labkit.cve.versions import get_sort_key

UNASSESSED_CAVEAT = "from the reporter's version list, which NVD has not assessed"

_MENTION = re.compile(rb"mysql|mariadb")
_SERVERS = {
    "mysql": re.compile(r"oracle[^/]*/mysql( server)?"),
    "mariadb": re.compile(r"mariadb[^/]*/(mariadb|server|mariadb server)"),
}
_NUMBER = r"(\d{1,9}(?:\.\d{1,9})+)"


class _Version(Struct, rename="camel"):
    version: str = ""
    status: str = "affected"
    less_than: str = ""
    less_than_or_equal: str = ""


class _Product(Struct, rename="camel"):
    vendor: str = ""
    product: str = ""
    default_status: str = ""
    versions: tuple[_Version, ...] = ()


class _Source(Struct, rename="camel"):
    affected_data: tuple[_Product, ...] = ()


def read_criteria(affected: Raw) -> list[Criterion]:
    if not affected or not _MENTION.search(bytes(affected).lower()):
        return []
    try:
        sources = msgspec.json.decode(affected, type=list[_Source])
    except msgspec.ValidationError:
        return []  # the record still counts as not assessed
    return [
        criterion
        for source in sources
        for product in source.affected_data
        for flavour, pattern in _SERVERS.items()
        if pattern.fullmatch(f"{product.vendor}/{product.product}".lower())
        for criterion in _build_criteria(f"cpe:2.3:{SERVER_PRODUCTS[flavour][0]}", product)
    ]


def _build_criteria(name: str, product: _Product) -> list[Criterion]:
    if product.default_status == "affected" or not product.versions:
        return [Criterion(name, caveat=UNASSESSED_CAVEAT)]
    ranges = [_parse_range(name, version) for version in product.versions if version.status != "unaffected"]
    ranges.sort(key=lambda criterion: get_sort_key(_get_range_end(criterion) or ""))
    # "8.0.36 and prior, 8.3.0 and prior" does not mean 8.0.37: a range without a start begins after the series below.
    criteria, series_below = [], None
    for criterion in ranges:
        if end := _get_range_end(criterion):
            major, minor = map(int, end.split(".")[:2])
            if not criterion.start_including and series_below and series_below < (major, minor):
                start = f"{series_below[0]}.{series_below[1] + 1}"
                criterion = msgspec.structs.replace(criterion, start_including=start)
            series_below = (major, minor)
        criteria.append(criterion)
    return criteria


def _parse_range(name: str, entry: _Version) -> Criterion:
    """Return the version range in `entry`. An unparsable bound is left open, so that it cannot exclude a record."""
    text = entry.version.strip()
    if entry.less_than or entry.less_than_or_equal:
        start = _search_group(f"^{_NUMBER}$", text)
        below, up_to = (
            _search_group(f"^{_NUMBER}$", entry.less_than),
            _search_group(f"^{_NUMBER}$", entry.less_than_or_equal),
        )
        if start in (below, up_to):  # some reporters repeat the end where they have no start
            start = None
    else:
        exact = _search_group(f"^{_NUMBER}$", text)
        start = (
            exact
            or _search_group(rf"^>= ?{_NUMBER}(?:, ?<=? ?[\d.]+)?$", text)
            or _search_group(rf"^{_NUMBER} ?- ?\d+\.[\d.]+$", text)
        )
        below = _search_group(rf"< ?{_NUMBER}$", text)
        up_to = (
            exact
            or _search_group(rf"(?:<=|\d ?-) ?{_NUMBER}$", text)
            or _search_group(f"^{_NUMBER} and (?:prior|earlier)$", text)
        )
    return Criterion(name, start_including=start, end_excluding=below, end_including=up_to, caveat=UNASSESSED_CAVEAT)


def _get_range_end(criterion: Criterion) -> str | None:
    return criterion.end_excluding or criterion.end_including


def _search_group(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.ASCII)
    return match[1] if match else None
