"""One real run as a CI gate, with names and values that must stay text."""

import json
from xml.etree import ElementTree

import pytest

NAME = "{{ 1/0 }} <b>é</b> $(false); 'tls'"
VALUE = "{{ 1/0 }} {% if %} \"a\" 'b' \\n # $(false)\n[client]"
# A handshake makes a login many times slower, which is measurable on a busy machine.
MATRIX = f"""\
variants:
  baseline:
  {json.dumps(NAME)}: {{tls: required, budget: 5%}}
settings: {{innodb_log_file_size: 16M, init_slave: {json.dumps(VALUE)}}}
workloads: [connect, {{name: sql, queries: mes requêtes.sql, threads: 1}}]
precision: 25%
time_limit: 3m
"""


@pytest.fixture(scope="module")
def outcome(module_labkit):
    # The subquery returns two rows, which is an error, unless the server holds the very value.
    check = f"SELECT (SELECT 1 UNION SELECT 2 FROM DUAL WHERE BINARY @@init_slave <> x'{VALUE.encode().hex()}');"
    (module_labkit.directory / "mes requêtes.sql").write_text(check)
    return module_labkit.run_matrix(MATRIX)


def test_a_name_and_a_setting_stay_text(outcome):
    assert outcome.report["failures"] == []
    assert {(each["variant"], each["workload"]) for each in outcome.report["results"]} == {
        (NAME, "connect"),
        (NAME, "sql"),
    }


def test_an_exceeded_budget_fails_the_run(outcome, module_labkit):
    assert {proof["status"] for proof in outcome.report["proofs"]} == {"pass"}
    assert outcome.status == 1, outcome.stdout
    assert "over its budget of 5% on connect" in " ".join(outcome.stdout.split())
    suites = ElementTree.fromstring(module_labkit("report", outcome.directory, "--format", "junit").stdout)
    assert f"{NAME}: cost on connect, 1 thread" in [
        case.get("name") for case in suites.iterfind(".//testcase[failure]")
    ]
