"""Grouping a log's statements into weighted events, with their transactions and sessions."""

import random

import pytest

from labkit.query_logs import connections, sample
from tests.support.synthetic_logs import BANNER, ImportedLog, format_log, import_statements


def test_import_groups_statements_that_differ_in_literals_spacing_comments_and_list_lengths(tmp_path):
    statements = [
        "SELECT a FROM t1 WHERE b = 1 AND c IN (1, 2)",
        "/* trace 17 */ select a\n  from t1 where b=-2.5 and c in ('x') -- y",
        "SELECT a FROM t1 WHERE b = NULL AND c IN (0x1F, 4, 5);",
        "SELECT /*+ MAX_EXECUTION_TIME(5) */ a FROM t2",
    ]
    assert import_statements(tmp_path, statements).events == {
        "SELECT A FROM T1 WHERE B = ? AND C IN (?)": 3,
        "SELECT /*+ MAX_EXECUTION_TIME(5) */ A FROM T2": 1,
    }


@pytest.mark.parametrize(
    ("statements", "events", "omissions"),
    [
        ([(1, "BEGIN"), (2, "DO b"), (1, "DO a"), (2, "DO b"), (1, "COMMIT")], ["BEGIN; DO A; COMMIT", "DO B"], {}),
        (["SET autocommit=0", "DO a", "DO b", "ROLLBACK"], ["BEGIN; DO A; DO B; ROLLBACK"], {"SETTING": 1}),
        (
            ["SET autocommit=0", "DO a", "SET @@session.autocommit = ON", "DO b"],
            ["BEGIN; DO A; COMMIT", "DO B"],
            {"SETTING": 2},
        ),
        (["DO a", "COMMIT", "DO b", "DO c", "COMMIT"], ["BEGIN; DO B; DO C; COMMIT"], {"CUT_OFF": 2}),
        (["DO a", "DO b", "ROLLBACK"], ["DO A", "DO B"], {"EMPTY_TRANSACTION": 1}),
        (["SET @id = 7", "CALL p(@id)"], ["CALL P(7)"], {"SETTING": 1}),
        (["DO a", "START TRANSACTION", "DO b"], ["DO A"], {"CUT_OFF": 2}),
        (["BEGIN", "DO a", "DROP TABLE t", "DO b"], ["BEGIN; DO A; COMMIT", "DO B"], {"DDL": 1}),
        (["BEGIN", "COMMIT", "DO a; DO b"], ["DO A", "DO B"], {"EMPTY_TRANSACTION": 2}),
        (
            ["XA START 'x'", "DO a", "XA END 'x'", "XA COMMIT 'x' ONE PHASE"],
            ["BEGIN; DO A; COMMIT"],
            {"ADMINISTRATION": 1},
        ),
        (
            ["BEGIN", "SAVEPOINT `s14_x1`", "DO a", "ROLLBACK TO SAVEPOINT `s14_x1`", "COMMIT"],
            ["BEGIN; SAVEPOINT S1; DO A; ROLLBACK TO SAVEPOINT S1; COMMIT"],
            {},
        ),
        (["BEGIN", "DO a", "USE b", "DO b", "COMMIT", "DO c"], ["DO C"], {"CHANGES_DATABASE": 4, "SETTING": 1}),
        (["BEGIN", *["DO a"] * 1500, "COMMIT", "DO b"], ["DO B"], {"TOO_LARGE": 1502}),
        (["SET @id = 7", "SELECT a FROM t WHERE id = @id"], ["SELECT A FROM T WHERE ID = 7"], {"SETTING": 1}),
        (
            ["BEGIN", "DO a", "SET @id = LAST_INSERT_ID()", "DO @id", "COMMIT"],
            ["BEGIN; DO A; SET @ID = LAST_INSERT_ID(); DO @ID; COMMIT"],
            {},
        ),
        (
            [
                "SHOW TABLES",
                "SELECT a FROM `mysql`.user",
                "LOCK TABLES t READ",
                "LOAD DATA INFILE 'a' INTO TABLE t",
                "SELEC",
                "DO a",
            ],
            ["DO A"],
            {"ADMINISTRATION": 2, "LOCK": 1, "FILE_ACCESS": 1, "UNRECOGNISED": 1},
        ),
        (["CREATE PROCEDURE p() BEGIN DO a; DELETE FROM t; END", "DO b"], ["DO B"], {"DDL": 1}),
    ],
)
def test_import_keeps_transactions_whole_and_accounts_for_every_statement(tmp_path, statements, events, omissions):
    imported = import_statements(tmp_path, statements)
    assert (sorted(imported.events), imported.omissions) == (sorted(events), omissions)
    assert imported.log_import.statement_count == len(statements) + ("DO a; DO b" in statements)


def test_import_gives_each_event_its_connections_database_and_settings(tmp_path):
    entries = [
        *("1 Connect\tapp@192.0.2.1 on shop using SSL/TLS", "2 Connect\tapp@192.0.2.1 on  using TCP/IP"),
        "1 Query\tSET NAMES latin1, SESSION sql_mode = 'A,B', wait_timeout = 5",
        *("2 Init DB\tmy `db`", "1 Query\tDO a", "2 Query\tDO b", "2 Quit\t"),
        *("2 Connect\tapp@192.0.2.1 on shop using Socket", "2 Prepare\tDO ?", "2 Execute\tDO 3", "2 Close stmt\t"),
    ]
    queries = ImportedLog(tmp_path, BANNER + "".join(f"\t\t    {entry}\n" for entry in entries)).queries
    sessions = {
        event.steps[0].parts[0]: (
            [step.parts[0] for step in queries.sessions[event.session - 1].set_up],
            event.steps[0].is_prepared,
        )
        for event in queries.events
    }
    assert sessions == {
        "DO a": (["USE `shop`", "SET NAMES latin1", "SET SESSION sql_mode = 'A,B'"], False),
        "DO b": (["USE `my ``db```"], False),
        "DO 3": (["USE `shop`"], True),
    }


def test_import_with_read_only_keeps_the_reads_of_transactions(tmp_path):
    writes = ["UPDATE t SET a = 1", "SELECT a FROM t FOR UPDATE", "CALL p()", "WITH c AS (SELECT 1) DELETE FROM t"]
    imported = import_statements(tmp_path, ["BEGIN", "SELECT `update` FROM t", *writes, "COMMIT"], is_read_only=True)
    assert (imported.events, imported.omissions) == ({"BEGIN; SELECT `UPDATE` FROM T; COMMIT": 1}, {"WRITE": 4})


@pytest.mark.parametrize(("seconds", "is_partial"), [(0.0002, False), (2.5, True)])
def test_summary_says_when_the_log_holds_only_slow_statements(tmp_path, seconds, is_partial):
    imported = ImportedLog(tmp_path, format_log(["DO a", "COMMIT", "DO b", "COMMIT"], "mariadb-slow", seconds))
    assert ("only slow statements: its fastest took 2.500 s" in imported.summary) == is_partial
    assert list(imported.events) == (["DO A", "DO B"] if is_partial else ["BEGIN; DO B; COMMIT"])


def test_import_keeps_the_statement_mix_when_transactions_are_too_varied_to_keep(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "_MAX_BYTES", 2 << 20)
    monkeypatch.setattr(connections, "_MAX_CONNECTIONS", 10)
    rng = random.Random(1)
    statements = [
        (index, sql)
        for index in range(4000)
        for sql in ("BEGIN", *(f"DO {name}" for name in rng.choices("abcdefgh", [40, 20, *[5] * 6], k=8)), "COMMIT")
    ]
    imported = import_statements(tmp_path, statements)
    assert len(imported.events) < 1000
    assert sum(imported.events.values()) == pytest.approx(4000, rel=0.01)
    assert sum(text.count("DO A") * weight for text, weight in imported.events.items()) == pytest.approx(
        sum(sql == "DO a" for _, sql in statements), rel=0.05
    )


def test_summary_counts_the_rare_statements_that_the_file_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "_MAX_BYTES", 1 << 20)
    imported = import_statements(tmp_path, [sql for index in range(3000) for sql in ("DO a", f"DO a{index}")])
    assert imported.events["DO A"] == 3000
    assert imported.omissions == {"RARE": 3000 - (len(imported.events) - 1)}
