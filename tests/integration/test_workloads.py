"""Every workload against real servers. One run serves many assertions."""

import pytest

from tests.support.workload_files import write_workload_files

DRIVERS = ("pymysql", "mysqlclient", "php-mysqli", "php-pdo")
LINK_BITS = 100e6


def get_rates(outcome, workload, **params):
    return [
        result
        for result in outcome.report["results"]
        if (result["workload"], result["metric"]) == (workload, "throughput")
        and result["params"].items() >= params.items()
    ]


@pytest.fixture(scope="module")
def mariadb(module_labkit):
    write_workload_files(module_labkit.directory)
    return module_labkit.run_matrix(f"""
        link: {LINK_BITS / 1e6}mbit
        variants: {{baseline: {{}}, secure: {{tls: {{level: mutual, key_type: ECDSA}}, encryption: full}}}}
        workloads:
          - {{name: connect, threads: 2}}
          - {{name: statements, driver: [pymysql, php-mysqli], statement: insert, rate: 2000}}
          - {{name: statements, driver: [{", ".join(DRIVERS)}], statement: select_10}}
          - {{name: statements, driver: php-pdo, statement: large, large_size: 64K, compress: [off, on]}}
          - {{name: sql, load: mariadb-dump.sql.gz, queries: queries.sql}}
          - {{name: lua, script: my.lua, options: {{rows: 7}}, compress: on}}
        settings: {{innodb_log_file_size: 16M}}
        time_limit: 1s
    """)


def test_every_cell_is_measured(mariadb, module_labkit):
    assert mariadb.status == 0, mariadb.stdout
    cells = {name: len(get_rates(mariadb, name)) for name in ("connect", "statements", "sql", "lua")}
    assert cells == {"connect": 1, "statements": 8, "sql": 1, "lua": 1}
    assert not module_labkit.list_orphans()


def test_each_client_is_proven_from_the_server(mariadb):
    for variant, transport in (("baseline", "plaintext"), ("secure", "TLSv1.3")):
        sessions = mariadb.get_proof(variant, "tls")["details"]["sessions"]
        assert sessions.keys() >= {*DRIVERS, "connect", "sysbench", "php-pdo with compression"}
        for client, (evidence,) in sessions.items():
            assert evidence.startswith(transport)
            assert evidence.endswith("compressed") == client.endswith("with compression")


def test_the_link_holds_a_result_back_and_compression_shrinks_it(mariadb):
    def get_baseline_rate(metric, compress):
        results = (r for r in mariadb.report["results"] if r["params"].get("statement") == "large")
        return next(r["baseline"] for r in results if (r["metric"], r["params"]["compress"]) == (metric, compress))

    assert get_baseline_rate("throughput", "off") * 65536 * 8 < LINK_BITS
    assert get_baseline_rate("bytes_sent", "on") < 0.7 * get_baseline_rate("bytes_sent", "off")


def test_the_report_names_what_is_not_encrypted_and_what_is_not_resumed(mariadb):
    notes = " ".join(mariadb.report["notes"])
    assert "shop/countries (MyISAM)" in notes
    assert "no TLS session is resumed" in notes


def test_a_failing_load_with_no_other_workload_reports_its_line(labkit):
    (labkit.directory / "data.sql").write_text("CREATE TABLE t (a INT);\n\nINSERT INTO absent VALUES (1);")
    (labkit.directory / "queries.sql").write_text("SELECT 1")
    outcome = labkit.run_matrix("""
        variants: {baseline: {}}
        workloads: {name: sql, load: data.sql, queries: queries.sql, database: mine}
        time_limit: 1s
    """)
    assert outcome.status == 1
    assert "data.sql:3: error 1146" in outcome.stdout
