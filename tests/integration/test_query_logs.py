"""Real servers' logs are imported, and the files are replayed on those servers with their logs on again."""

from collections import Counter
from contextlib import contextmanager

import msgspec
import pytest

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.load.generator import LoadGenerator
from labkit.query_logs.log_import import LogImport
from labkit.workloads.archive import write_archive
from labkit.workloads.sql.queries import parse_queries
from tests.support.plain_servers import FLAVOURS, run_plain_server, run_sql
from tests.support.query_logs import log_queries, obtain_sysbench, run_logged_sysbench

LITERALS = ["'a''b\\\\c\\n日本'", '"d""e"', "X'00ff'", "0x41", "-12.50", "7", "NULL", "18446744073709551615", "1e2"]


@pytest.fixture(scope="module", params=FLAVOURS)
def server(request, tmp_path_factory):
    with run_plain_server(tmp_path_factory.mktemp(request.param), request.param) as server:
        write_archive(server.home.parent / "programs.zip")
        run_logged_sysbench(server, server.home.parent.parent, event_count=200, row_count=2000)
        run_sql(server, "CREATE DATABASE other")
        yield server


@contextmanager
def open_generator(server, text, thread_count=1):
    private = {**msgspec.to_builtins(parse_queries(text)), "file": "queries.sql", "database": "shop"}
    job = {"program": "sql", "database": "lab", "threads": thread_count, "compress": False, "private": private}
    with LoadGenerator(server, job, {"sysbench": obtain_sysbench()}) as generator:
        generator.wait_until_connected()
        yield generator


def replay_events(server, text, event_count, thread_count=1):
    with open_generator(server, text, thread_count) as generator:
        return generator.run_slice(0, arrivals=[0] * event_count)


def count_statements(log):
    """Return the number of each statement in `log`, by its fingerprint without the table and by its protocol."""
    counts = Counter()
    for shape, sample in LogImport([log]).sample.shapes.items():
        for step in shape.steps:
            counts[step.template.fingerprint.replace("sbtest2", "sbtest1").upper(), step.is_prepared] += sample.weight
    return counts


@pytest.mark.parametrize("log_name", ["general.log", "slow.log"])
def test_a_replay_of_sysbenchs_log_has_its_statement_mix(server, log_name, tmp_path):
    directory = server.home.parent.parent
    protocol = "prepared" if (server.flavour, log_name) == ("mariadb", "slow.log") else None
    text = LogImport([directory / log_name], protocol=protocol).render_queries().text
    with log_queries(server, tmp_path):
        result = replay_events(server, text, 200)
    assert result.error_count == 0
    # The original may have retried a transaction after a deadlock.
    assert count_statements(tmp_path / "general.log") == pytest.approx(
        count_statements(directory / "general.log"), rel=0.03
    )


def test_a_prepared_statement_stores_the_same_values_as_its_text(server):
    run_sql(server, "CREATE TABLE shop.stored (protocol CHAR(8), v VARBINARY(40))")
    insert = "-- protocol: {0}\nINSERT INTO `stored` VALUES ('{0}', :v);\n"
    replay_events(
        server, f"-- param v: choice({', '.join(LITERALS)})\n{insert.format('text')}{insert.format('prepared')}", 400
    )
    text_values, prepared_values = (
        set(run_sql(server, f"SELECT v FROM shop.stored WHERE protocol = '{protocol}'"))
        for protocol in ("text", "prepared")
    )
    assert (prepared_values, len(text_values)) == (text_values, len(LITERALS))


def test_new_keys_pass_the_rows_that_exist_and_do_not_collide_between_threads(server):
    run_sql(
        server,
        "CREATE TABLE shop.ids (id INT PRIMARY KEY, code CHAR(20) UNIQUE) SELECT id, id AS code FROM shop.sbtest1",
    )
    text = "-- param id: serial(1)\n-- param code: pattern('x-ffffffff-00')\nINSERT INTO ids VALUES (:id, :code);\n"
    with pytest.raises(TargetError, match=r"queries\.sql:3: error 1062"):
        replay_events(server, text, 1)
    result = replay_events(server, f"{text}-- on data error: retry", 500, thread_count=3)
    assert run_sql(server, "SELECT COUNT(*) FROM shop.ids WHERE code REGEXP '^[a-z]-[0-9a-f]{8}-[0-9]{2}$'") == [(500,)]
    assert 0 < result.error_count < 50


@pytest.mark.parametrize("protocol", ["text", "prepared"])
def test_inserted_id_is_the_id_of_the_events_own_row(server, protocol):
    run_sql(server, f"CREATE TABLE shop.{protocol}_rows (id INT AUTO_INCREMENT PRIMARY KEY, parent INT, b BINARY(2))")
    insert = f"INSERT INTO {protocol}_rows (parent, b) VALUES"
    text = f"""-- protocol: {protocol}
        -- param id: inserted_id(2)
        -- param b: pattern(X'ffff')
        BEGIN; {insert} (NULL, :b); {insert} (:id, :b); {insert} (:id, :b); COMMIT;"""
    replay_events(server, text, 20, thread_count=2)
    join = f"shop.{protocol}_rows a JOIN shop.{protocol}_rows c ON c.parent = a.id AND c.b = a.b AND a.parent IS NULL"
    assert run_sql(server, f"SELECT COUNT(*) FROM {join}") == [(40,)]


@pytest.mark.parametrize("session_count", [2, 20])
def test_each_event_has_its_sessions_database_and_settings_and_its_own_values(server, session_count):
    columns = "(session INT, db CHAR(9), zone CHAR(6), a INT, b INT, c INT, item_count INT)"
    run_sql(server, "DROP TABLE IF EXISTS shop.seen", f"CREATE TABLE shop.seen {columns}")
    text = """
        -- param (a, b): choice((1, 10) * 9, (2, 20))
        -- param c: :b - 3
        -- param items: list(int(2, 3), serial(1))
        -- protocol: prepared
    """ + "".join(
        f"""-- new session
        USE {("shop", "other")[index % 2]}; SET time_zone = '+0{min(index, 1)}:00';
        INSERT INTO shop.seen SELECT {index}, DATABASE(), @@time_zone, :a, :b, :c, COUNT(*)
        FROM shop.sbtest1 WHERE id IN (:items);
        """
        for index in range(session_count)
    )
    replay_events(server, text, 300)
    assert set(run_sql(server, "SELECT session, db, zone FROM shop.seen")) == {
        (index, ("shop", "other")[index % 2], f"+0{min(index, 1)}:00") for index in range(session_count)
    }
    counts = Counter(run_sql(server, "SELECT a, b, c FROM shop.seen"))
    assert counts == pytest.approx({(1, 10, 7): 270, (2, 20, 17): 30}, abs=20)
    assert set(run_sql(server, "SELECT item_count FROM shop.seen")) == {(2,), (3,)}
