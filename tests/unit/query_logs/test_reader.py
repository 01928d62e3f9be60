"""Reading logs as servers, logrotate and crashes leave them."""

import bz2
import gzip
import lzma
import random
from collections import Counter
from compression import zstd

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labkit.errors import BadInputError
from labkit.query_logs import reader
from labkit.query_logs.reader import LogReader
from tests.support.synthetic_logs import BANNER, ENTRY_LAYOUTS, ImportedLog, format_log

STATEMENTS = [(7, "SELECT 'a;\n# b'\nFROM t"), (12345678, "UPDATE t SET a = 'é'"), (7, "SELECT 3")]


def read_statements(*paths):
    return [(int(id), sql.strip("\n;")) for id, _, sql, _ in LogReader(paths, Counter()).read_entries()]


def write_file(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("layout", ENTRY_LAYOUTS)
@pytest.mark.parametrize(
    "convert",
    [
        *(lambda log: log, gzip.compress, bz2.compress, lzma.compress, zstd.compress),
        lambda log: b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n"),
        lambda log: log.replace(b"200;\n", b"200; \n").replace(b"shop;\n", b"shop;\t\n"),
        lambda log: b"\0" * 5000 + log[len(BANNER) :],
        lambda log: b"rest of an entry';\n" + log + BANNER.encode(),
    ],
)
def test_read_entries_gives_the_same_statements_for_each_layout_and_encoding(tmp_path, layout, convert):
    log = format_log(STATEMENTS[:1], layout) + format_log(STATEMENTS[1:], layout)
    assert read_statements(write_file(tmp_path / "log", convert(log.encode()))) == STATEMENTS


@pytest.mark.parametrize("layout", ENTRY_LAYOUTS)
def test_read_entries_does_not_depend_on_where_chunks_end(tmp_path, layout, monkeypatch):
    statements = [(index, f"SELECT {'1' * random.Random(index).randrange(1, 200)}") for index in range(2000)]
    monkeypatch.setattr(reader, "_CHUNK_LENGTH", 1)
    log = "".join(format_log(statements[start : start + 3], layout) for start in range(0, 2000, 3))
    assert read_statements(write_file(tmp_path / "log", log)) == statements


@pytest.mark.parametrize("layout", ENTRY_LAYOUTS)
def test_read_entries_never_yields_part_of_a_statement_from_a_log_that_is_cut_off(tmp_path, layout):
    statements = [(1, "DELETE FROM t WHERE id = 11"), (1, "DELETE FROM t WHERE id = 22"), (1, "DO 33")]
    log = format_log(statements, layout)
    for length in range(len(format_log(statements[:2], layout)), len(log)):
        read = read_statements(write_file(tmp_path / "log", log[:length]))
        assert read
        assert read == statements[: len(read)]


def test_read_entries_orders_rotated_files_by_time_and_keeps_what_a_truncated_archive_has(tmp_path):
    old_log = format_log([f"SELECT {index}" for index in range(20_000)]).replace("2026-03", "2026-02")
    paths = [
        write_file(tmp_path / "log", format_log(["SELECT 'new'"])),
        write_file(tmp_path / "log.1", BANNER),
        write_file(tmp_path / "log.2.gz", gzip.compress(old_log.encode())[:-2000]),
    ]
    statements = read_statements(*paths)
    assert (statements[0], statements[-1]) == ((1, "SELECT 0"), (1, "SELECT 'new'"))
    assert 18_000 < len(statements) < 20_000


def test_import_reads_past_an_entry_that_is_too_large(tmp_path):
    imported = ImportedLog(tmp_path, format_log(["SELECT 1", f"SELECT '{'x' * 6_000_000}'", "SELECT 1"], "mysql-slow"))
    assert (imported.events, imported.omissions) == ({"SELECT 1": 2}, {"TOO_LARGE": 1})


def test_import_omits_failed_statements_and_those_inside_routines(tmp_path):
    failed, inner = (format_log([sql], "percona-slow") for sql in ("SELECT 2", "SELECT 3"))
    log = failed.replace("errno: 0", "errno: 1054") + inner.replace("# No InnoDB", "# Stored_routine: shop.p\n#")
    imported = ImportedLog(tmp_path, log + format_log(["CALL p()"], "percona-slow"))
    assert (imported.events, imported.omissions) == ({"CALL P()": 1}, {"FAILED_IN_LOG": 1})


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([b""], "log0 has no entry"),
        ([BANNER], "log0 has no entry"),
        (["\n\n2026-03-01 10:00:00 0 [Note] ready for connections\n"], "log0:3: this is no entry"),
        ([format_log(["DO 1"]).encode("utf-16")], "log0:1: this is not UTF-8"),
        ([b"\x1f\x8b" + b"x" * 99], "log0:1: "),
        ([format_log(["DO 1"]), format_log(["DO 1"], "mysql-slow")], "log1 is a slow log and .*log0 a general log"),
    ],
)
def test_log_reader_names_the_file_and_the_cause_of_bad_input(tmp_path, contents, message):
    with pytest.raises(BadInputError, match=message):
        read_statements(*(write_file(tmp_path / f"log{index}", each) for index, each in enumerate(contents)))


KEYWORDS = "SELECT INSERT UPDATE DELETE INTO VALUES SET FROM WHERE IN BEGIN COMMIT ROLLBACK USE CALL SAVEPOINT NULL"
OTHER_TOKENS = "( ) , = ; . - : ? @a ' \" ` \\ /* */ /*! /*+ # -- 1 22 -3.5 0x1F 'a' 'b' x'ff' `c` autocommit :a t id"
FRAGMENTS = [*KEYWORDS.split(), *OTHER_TOKENS.split(), " ", " ", "\n", "\0", "\udcff", "\x0c", "\u2028"]


@settings(max_examples=400)
@given(
    st.sampled_from(["SELECT ", "INSERT INTO t VALUES (", "UPDATE t SET a = ", "SET ", "USE ", ""]),
    st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=8), max_size=4),
    st.sampled_from(["", " "]),
)
def test_import_writes_a_valid_queries_file_for_any_statements(tmp_path_factory, prefix, fragment_lists, separator):
    statements = [prefix + separator.join(fragments) for fragments in fragment_lists]
    log = format_log([(2, "SELECT 1"), *statements, *(sql.replace("1", "7") for sql in statements), "SELECT 2"])
    imported = ImportedLog(tmp_path_factory.getbasetemp(), log)
    assert len(imported.queries.events) == len(imported.log_import.sample.shapes)
    assert imported.text.encode()
