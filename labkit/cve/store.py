"""Read-only queries of the CVE store."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from labkit.cve import cpe, database, query
from labkit.cve.matching import Caveats, CriteriaMatcher
from labkit.cve.model import (
    CWE_ID,
    AssessmentState,
    Criterion,
    Cve,
    CveMatch,
    Score,
    StoreCoverage,
    Weakness,
    convert_to_datetime,
)
from labkit.cve.query import CveQuery
from labkit.errors import BadInputError, LabkitError

_CRITERIA = msgspec.json.Decoder(list[Criterion])
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Store:
    """An open store. Use it as a context manager, or call `close`."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection

    @classmethod
    def open_if_exists(cls, path: Path | None = None) -> Self | None:
        """Open the store at `path`, or the default one. Return None if it is absent; raise if the file is not a
        store.
        """
        path = path or database.get_default_path()
        connection = database.open_for_reading(path)
        return cls(path, connection) if connection else None

    @classmethod
    def open(cls, path: Path | None = None) -> Self:
        store = cls.open_if_exists(path)
        if store is None:
            raise BadInputError(
                f"there is no CVE store at {path or database.get_default_path()}",
                remedy="make one with `labkit cve update` or `labkit cve import FILE...`",
            )
        return store

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def coverage(self) -> StoreCoverage:
        """Return the store's size and date. docs/cve.md shows this method's name and the result's fields."""
        [(newest, assessed, not_assessed)] = self._fetch_rows("SELECT newest, assessed, not_assessed FROM totals")
        return StoreCoverage(
            None if newest is None else convert_to_datetime(newest), assessed + not_assessed, not_assessed
        )

    def match_server(self, flavour: str, version: str, *, distribution_build: bool = False) -> list[CveMatch]:
        """Return the CVEs of a server of `flavour`, highest score first. `version` is its `SELECT VERSION()`.

        Debian's and Ubuntu's builds are recognised by their version. Red Hat's are not: pass `distribution_build`.
        """
        return self.match_query(query.build_server_query(flavour, version, distribution_build=distribution_build))

    def match_query(self, cve_query: CveQuery) -> list[CveMatch]:
        criteria: dict[int, list[Criterion]] = defaultdict(list)
        products = cve_query.products or self._find_products(cve_query.name)
        for key, blob in self._fetch_rows(
            f"SELECT cve, criteria FROM cve_product WHERE product {_IN_LIST}", _encode_json_array(products)
        ):
            criteria[key] += _CRITERIA.decode(blob)
        matcher = CriteriaMatcher(cve_query.name)
        verdicts = {key: matcher.find_best_match(candidates) for key, candidates in criteria.items()}
        return self._build_matches(
            {key: caveats + cve_query.caveats for key, caveats in verdicts.items() if caveats is not None}
        )

    def list_cves_with_weakness(self, identifier: str) -> list[Cve]:
        """Return the CVEs that cite the CWE `identifier`, highest score first."""
        keys = self._fetch_rows("SELECT cve FROM cve_cwe WHERE cwe = ?", _parse_cwe_number(identifier))
        return list(self._fetch_cves(key for (key,) in keys).values())

    def get_cve(self, identifier: str) -> Cve:
        key = _parse_cve_key(identifier)
        states = self._fetch_rows("SELECT state FROM cve WHERE key = ?", key)
        if not states:
            raise LabkitError(f"{identifier.upper()} is not in the store")
        if states == [(AssessmentState.REJECTED,)]:
            raise LabkitError(f"{identifier.upper()} was rejected, so the store leaves it out")
        return self._fetch_cves([key])[key]

    def list_criteria(self, identifier: str) -> list[Criterion]:
        rows = self._fetch_rows(
            "SELECT criteria FROM cve_product WHERE cve = ? ORDER BY rowid", _parse_cve_key(identifier)
        )
        return list(dict.fromkeys(criterion for (blob,) in rows for criterion in _CRITERIA.decode(blob)))

    def list_references(self, identifier: str) -> list[str]:
        rows = self._fetch_rows("SELECT refs FROM cve WHERE key = ? AND refs NOT NULL", _parse_cve_key(identifier))
        return list(dict.fromkeys(url for (blob,) in rows for url in msgspec.json.decode(blob)))

    def get_weakness(self, identifier: str) -> tuple[Weakness, int]:
        """Return the CWE `identifier`, and the number of records that cite it."""
        number = _parse_cwe_number(identifier)
        entries = self._fetch_rows("SELECT name, description FROM cwe WHERE number = ?", number)
        [(citations,)] = self._fetch_rows("SELECT count(*) FROM cve_cwe WHERE cwe = ?", number)
        if not entries and not citations:
            raise LabkitError(f"CWE-{number} is not in the store")
        return Weakness(number, *(entries[0] if entries else ())), citations

    def get_feed_checksums(self) -> dict[str, str]:
        return dict(self._fetch_rows("SELECT name, sha256 FROM feed"))

    def _find_products(self, name: cpe.Cpe) -> list[str]:
        pattern = name.product_key.replace("[", "[[]")
        # GLOB's * also matches colons, so it only narrows the candidates.
        candidates = self._fetch_rows("SELECT DISTINCT product FROM cve_product WHERE product GLOB ?", pattern)
        return [
            key
            for (key,) in candidates
            if all(
                expected in (cpe.ANY, actual)
                for expected, actual in zip(name[:3], cpe.parse_cpe(f"cpe:2.3:{key}"), strict=False)
            )
        ]

    def _build_matches(self, caveats: Mapping[int, Caveats]) -> list[CveMatch]:
        return [CveMatch(cve, caveats[key]) for key, cve in self._fetch_cves(caveats).items()]

    def _fetch_cves(self, keys: Iterable[int]) -> dict[int, Cve]:
        """Return the CVEs of `keys`, by descending score and then key. Records without a score come last."""
        key_array = _encode_json_array(keys)
        weaknesses: dict[int, list[Weakness]] = defaultdict(list)
        for key, *entry in self._fetch_rows(
            f"SELECT cve, cwe, name, description FROM cve_cwe LEFT JOIN cwe ON number = cwe WHERE cve {_IN_LIST}"
            " ORDER BY cve, cwe",
            key_array,
        ):
            weaknesses[key].append(Weakness(*entry))
        return {
            key: Cve(
                identifier,
                None if published is None else convert_to_datetime(published),
                convert_to_datetime(modified),
                state == AssessmentState.ASSESSED,
                summary,
                None if score is None else Score(score, cvss, vector),
                tuple(weaknesses[key]),
            )
            for key, identifier, published, modified, state, summary, score, cvss, vector in self._fetch_rows(
                "SELECT key, id, published, modified, state, summary, score, cvss, vector FROM cve"
                f" WHERE key {_IN_LIST} AND state != ? ORDER BY score DESC, key DESC",
                key_array,
                AssessmentState.REJECTED,
            )
        }

    def _fetch_rows(self, statement: str, *parameters: object) -> list[Any]:
        with database.translate_sqlite_errors(self.path):
            return self._connection.execute(statement, parameters).fetchall()


def _encode_json_array(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def _parse_cve_key(identifier: str) -> int:
    try:
        return database.get_cve_key(identifier)
    except ValueError as error:
        raise BadInputError(f"{error}, such as CVE-2021-27928") from error


def _parse_cwe_number(identifier: str) -> int:
    match = CWE_ID.fullmatch(identifier)
    if not match:
        raise BadInputError(f"{identifier!r} is not a CWE id, such as CWE-89")
    return int(match[1])
