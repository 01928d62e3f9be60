"""Imports feeds into the store in one transaction."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from labkit.cve import cpe, database, files, versions
from labkit.cve.model import AssessmentState, Catalogue, Criterion, FeedRecord
from labkit.errors import BadInputError

_encode_json = msgspec.json.Encoder().encode


@dataclass
class ImportCounts:
    """The number of imported records by outcome, and of imported CWE entries."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    rejected: int = 0
    weaknesses: int = 0


def import_files(
    store: Path,
    paths: Iterable[Path],
    progress: Callable[[str], None] = lambda message: None,
    checksums: Mapping[str, str] | None = None,
) -> ImportCounts:
    """Import `paths` into `store`. `checksums` has the SHA-256 of each downloaded feed, and is committed with them."""
    with database.open_transaction(store) as connection:
        writer = _StoreWriter(connection)
        for path in paths:
            progress(f"Importing {path.name}")
            try:
                for content in files.read_feed_file(path):
                    if isinstance(content, Catalogue):
                        writer.write_catalogue(content)
                    else:
                        writer.write_records(content)
            except ValueError as error:
                raise BadInputError(f"cannot import {path}: {error}. The store is unchanged.") from error
        connection.executemany("REPLACE INTO feed VALUES (?, ?)", (checksums or {}).items())
    return writer.counts


class _StoreWriter:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.counts = ImportCounts()

    def write_catalogue(self, catalogue: Catalogue) -> None:
        stored = dict(self._connection.execute("SELECT number, catalogue FROM cwe"))
        release = versions.get_sort_key(catalogue.version)
        rows = [
            (weakness.number, weakness.name, weakness.description, catalogue.version)
            for weakness in catalogue.weaknesses
            if release >= versions.get_sort_key(stored.get(weakness.number, ""))
        ]
        self._connection.executemany("REPLACE INTO cwe VALUES (?, ?, ?, ?)", rows)
        self.counts.weaknesses += len(rows)

    def write_records(self, records: list[FeedRecord]) -> None:
        keys = [database.get_cve_key(record.id) for record in records]
        stored = {
            key: ((modified, has_ranges, state == AssessmentState.REJECTED), state)
            for key, modified, has_ranges, state in self._connection.execute(
                "SELECT key, modified, has_ranges, state FROM cve WHERE key IN (SELECT value FROM json_each(?))",
                (_encode_json(keys).decode(),),
            )
        }
        outdated = set(stored)
        newer: dict[int, FeedRecord] = {}
        count_deltas = [0] * len(AssessmentState)
        for key, record in zip(keys, records, strict=True):
            is_rejected = record.state is AssessmentState.REJECTED
            # At the same time of modification, JSON takes precedence over XML, and a rejection over both.
            precedence = (record.modified, record.has_ranges, is_rejected)
            previous = stored.get(key)
            self.counts.rejected += is_rejected
            if previous and precedence <= previous[0]:
                self.counts.unchanged += not is_rejected
                continue
            if previous:
                count_deltas[previous[1]] -= 1
                self.counts.replaced += not is_rejected
            else:
                self.counts.added += not is_rejected
            count_deltas[record.state] += 1
            stored[key] = (precedence, record.state)
            newer[key] = record
        if not newer:
            return
        self._delete_index_rows(outdated.intersection(newer))
        self._insert_records(newer)
        self._connection.execute(
            "UPDATE totals SET newest = max(coalesce(newest, :newest), :newest), assessed = assessed + :assessed,"
            " not_assessed = not_assessed + :not_assessed",
            {
                "newest": max(record.modified for record in newer.values()),
                "assessed": count_deltas[AssessmentState.ASSESSED],
                "not_assessed": count_deltas[AssessmentState.NOT_ASSESSED],
            },
        )

    def _delete_index_rows(self, keys: set[int]) -> None:
        rows = [(key,) for key in keys]
        self._connection.executemany("DELETE FROM cve_product WHERE cve = ?", rows)
        self._connection.executemany("DELETE FROM cve_cwe WHERE cve = ?", rows)

    def _insert_records(self, records: dict[int, FeedRecord]) -> None:
        cves: list[tuple[object, ...]] = []
        products: list[tuple[int, str, bytearray]] = []
        weaknesses: list[tuple[int, int]] = []
        for key, record in records.items():
            head = (key, record.id.upper(), record.modified, int(record.has_ranges), int(record.state))
            if record.state is AssessmentState.REJECTED:
                cves.append(head + (None,) * 6)
                continue
            score = msgspec.structs.astuple(record.score) if record.score else (None, None, None)
            cves.append((*head, record.published, *score, record.summary, _encode_blob(record.references)))
            for product, criteria in _group_criteria_by_product(record).items():
                products.append((key, product, _encode_blob(criteria)))
            for number in record.weaknesses:
                weaknesses.append((key, number))
        self._connection.executemany("REPLACE INTO cve VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", cves)
        self._connection.executemany("INSERT INTO cve_product VALUES (?, ?, ?)", products)
        self._connection.executemany("INSERT INTO cve_cwe VALUES (?, ?)", weaknesses)


def _group_criteria_by_product(record: FeedRecord) -> dict[str, list[Criterion]]:
    groups: dict[str, list[Criterion]] = {}
    try:
        for criterion in record.criteria:
            groups.setdefault(cpe.get_product_key(criterion.cpe), []).append(criterion)
    except ValueError as error:
        raise ValueError(f"record {record.id!r}: {error}") from error
    return groups


def _encode_blob(value: object) -> bytearray:
    # sqlite3 binds a bytearray directly, but looks for an adapter for every bytes object.
    return bytearray(_encode_json(value))
