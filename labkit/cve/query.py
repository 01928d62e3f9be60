"""Parses a search query: a CPE, or a database server's flavour and version."""

import re
from dataclasses import dataclass

from labkit.cve import cpe
from labkit.cve.cpe import ANY, Cpe
from labkit.cve.model import CVE_ID
from labkit.errors import BadInputError

# NVD has filed each server under all of these names.
SERVER_PRODUCTS = {
    "mariadb": ("a:mariadb:mariadb", "a:mariadb_project:mariadb"),
    "mysql": ("a:oracle:mysql", "a:oracle:mysql_server", "a:mysql:mysql"),
}
BACKPORT_CAVEAT = "this build may have the fix backported"

# MariaDB 10 puts 5.5.5- before its version in the handshake, and a package's version may start with an epoch.
# Debian 13 ends its suffix with " from Debian".
_SERVER_VERSION = re.compile(r"(?:5\.5\.5-(?=\d+\.\d+\.)|\d+:)?(\d+(?:\.\d+)*[a-z]?)([-+~_][ -~]*)?", re.ASCII)
# What the makers' own builds append. Anything else is somebody's patched build.
_UPSTREAM_SUFFIX = re.compile(
    r"(-(mariadb|log|debug|community|commercial|enterprise|advanced|rc|dmr|(deb|ubu)\d+|\d+:[\d.]+\+maria~\w+))*"
)


@dataclass(frozen=True)
class CveQuery:
    name: Cpe
    products: tuple[str, ...]  # product keys; empty when the name leaves its part, vendor or product open
    caveats: tuple[str, ...] = ()

    @property
    def is_series(self) -> bool:
        """Whether a server's version lacks its third number, as 8.4 does."""
        return self.products in SERVER_PRODUCTS.values() and self.name.version.count(".") == 1


def parse_query(text: str) -> CveQuery:
    """Parse `text`, which is a CPE in either spelling, `mariadb:VERSION` or `mysql:VERSION`."""
    text = text.strip()
    if not text.isprintable():
        raise BadInputError(f"{text!r} holds a character that is not printable")
    flavour, colon, version = text.partition(":")
    if flavour.lower() == "cpe":
        return _build_cpe_query(text)
    if CVE_ID.fullmatch(text):
        raise BadInputError(
            f"{text} is a CVE id, not a product", remedy=f"to see one record, run `labkit cve show {text}`"
        )
    if flavour.lower() not in SERVER_PRODUCTS:
        raise BadInputError(
            f"cannot search for {text!r}: give mariadb:10.5.8, mysql:8.0.33, cpe:2.3:a:VENDOR:PRODUCT:VERSION, "
            "cpe:/a:VENDOR:PRODUCT:VERSION or CWE-89"
        )
    return build_server_query(flavour, version) if colon else CveQuery(Cpe("a"), SERVER_PRODUCTS[flavour.lower()])


def build_server_query(flavour: str, version: str, *, distribution_build: bool = False) -> CveQuery:
    """Return the query for a server of `flavour`. `version` is the result of `SELECT VERSION()`.

    >>> query = build_server_query("mariadb", "11.8.6-MariaDB-0+deb13u1 from Debian")
    >>> query.name.version, query.caveats
    ('11.8.6', ('this build may have the fix backported',))
    """
    if flavour.lower() not in SERVER_PRODUCTS:
        raise BadInputError(f"unknown server {flavour!r}: expected {' or '.join(SERVER_PRODUCTS)}")
    match = _SERVER_VERSION.fullmatch(version.strip().lower())
    if not match:
        raise BadInputError(f"{version!r} is not a server version such as 8.0.33 or 10.11.6-MariaDB-0+deb12u1")
    release, suffix = match[1], match[2] or ""
    is_patched = distribution_build or not _UPSTREAM_SUFFIX.fullmatch(suffix)
    # MariaDB is often run under the name mysql, and its version numbers mean nothing in MySQL's records.
    products = SERVER_PRODUCTS["mariadb" if "mariadb" in suffix else flavour.lower()]
    return CveQuery(Cpe("a", version=release), products, (BACKPORT_CAVEAT,) if is_patched else ())


def _build_cpe_query(text: str) -> CveQuery:
    try:
        name = cpe.parse_cpe(text)
    except ValueError as error:
        raise BadInputError(str(error)) from error
    if name.vendor == name.product == ANY:
        raise BadInputError(f"{text!r} names neither a vendor nor a product")
    if any(value != ANY and ("*" in value or "?" in value) for value in name):
        raise BadInputError(f"{text!r} has a wildcard inside an attribute: * can stand only for a whole attribute")
    for flavour, products in SERVER_PRODUCTS.items():
        if name.product_key in products:
            if _SERVER_VERSION.fullmatch(name.version):
                server = build_server_query(flavour, name.version)
                return CveQuery(name._replace(version=server.name.version), server.products, server.caveats)
            return CveQuery(name, products)
    return CveQuery(name, () if ANY in name[:3] else (name.product_key,))
