"""The spellings that `read_matrix` accepts, and the input that it rejects."""

import re

import pytest

from labkit.errors import BadInputError
from labkit.matrix.loader import read_matrix
from labkit.matrix.schema import Matrix
from labkit.planning.plan import build_plan
from tests.support import ROOT

CANONICAL_MATRIX = """\
servers: [mariadb]
variants:
  baseline: {}
  tls: {tls: required}
  plain: {tls: "off", encryption: full}
workloads:
  - name: oltp_read_write
    threads: [4]
    rows: 50000
settings: {innodb_buffer_pool_size: 64M, sort_buffer_size: 1572864}
precision: 1.5%
time_limit: 300s
"""
TWO_VARIANTS = "variants: {a: , b: {tls: required}}\n"


@pytest.fixture
def matrix_reader(tmp_path):
    def read_content(content):
        path = tmp_path / "matrix.yml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_matrix(path)[0]

    return read_content


def summarize_matrix(matrix):
    plan = build_plan(matrix, 1 << 40)
    servers = [(server.flavour, server.version) for server in matrix.servers]
    return servers, plan.variants, plan.cells, matrix.precision, matrix.time_limit


@pytest.mark.parametrize(
    ("canonical", "alternative"),
    [
        ("servers:", "\ufeffservers:"),
        ("\n", "\r\n"),
        ("\n", " \t\n\t\n"),
        ("\n", "\t# a comment\n"),
        (": ", ":\t"),
        ("servers:", "---\nservers:"),
        ("300s\n", "300s\n---\n"),
        ("{tls: required}", "{TLS: Required}"),
        ("{tls: required}", "{tls: {level: required}}"),
        ("{tls: required}", "\n    tls: required"),
        ("[mariadb]", "MariaDB"),
        ("[4]", "4"),
        ("[4]", '["4"]'),
        ("baseline: {}", "baseline:"),
        ("baseline: {}", "baseline: ~"),
        ("baseline: {}", "baseline: {tls: }"),
        *(('"off"', word) for word in ("off", "OFF", "no", "false")),
        *(("300s", time) for time in ("5 min", "5m", "5 Minutes", "300", "4m 60s", "4.5min30sec")),
        *(("1.5%", percentage) for percentage in ("1.5 %", "1,5%", "±1.5%", "+-1.5%", "1.5\u00a0%")),
        *(("50000", rows) for rows in ("50_000", "50,000", "50 000", "5e4", "0.5E5", "'50000'")),
        *(("64M", size) for size in ("64 MB", "64MiB", "64m", "67108864")),
        ("1572864", "1.5 MB"),
        ("time_limit", "Time-Limit"),
        ("innodb_buffer_pool_size", "innodb-buffer-pool-size"),
        ("variants:\n  baseline: {}", "x-plain: &plain {tls: off}\nvariants:\n  baseline: *plain"),
        ('{tls: required}\n  plain: {tls: "off",', "&secure {tls: required}\n  plain: {<<: *secure, tls: off,"),
    ],
)
def test_read_matrix_gives_same_result_for_alternative_spelling(matrix_reader, canonical, alternative):
    assert canonical in CANONICAL_MATRIX
    assert summarize_matrix(matrix_reader(CANONICAL_MATRIX.replace(canonical, alternative))) == summarize_matrix(
        matrix_reader(CANONICAL_MATRIX)
    )


def test_read_matrix_returns_values_of_utf16_file(matrix_reader):
    servers, variants, (cell,), precision, time_limit = summarize_matrix(
        matrix_reader(CANONICAL_MATRIX.encode("utf-16"))
    )
    assert (servers, precision, time_limit) == ([("mariadb", "")], 1.5, 300)
    assert (cell.threads, cell.params["rows"]) == (4, 50_000)
    assert [(variant.get_level("tls"), variant.get_level("encryption")) for variant in variants] == [
        ("off", "off"),
        ("required", "off"),
        ("off", "full"),
    ]


@pytest.mark.parametrize("alternative", ["[mysql:8.4]", "mysql:8.4", "[mysql: 8.4]", "MySQL 8.4", "\n  - mysql: 8.4"])
def test_read_matrix_parses_server_version_with_any_separator(matrix_reader, alternative):
    assert summarize_matrix(matrix_reader(f"{TWO_VARIANTS}servers: {alternative}"))[0] == [("mysql", "8.4")]


def test_read_matrix_keeps_trailing_zero_of_server_version(matrix_reader):
    assert matrix_reader(f"{TWO_VARIANTS}servers: {{mariadb: 10.10}}").servers[0].version == "10.10"


def test_read_matrix_resolves_non_ascii_path_relative_to_matrix_file(matrix_reader, tmp_path):
    (tmp_path / "mes données").mkdir()
    assert (
        matrix_reader(f"{TWO_VARIANTS}servers: {{name: mysql, basedir: mes données}}").servers[0].basedir
        == tmp_path / "mes données"
    )


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("precison: 1%", 'Did you mean "precision"'),
        ("servers: [maria]", 'Did you mean "mariadb"'),
        ("servers: [mysql:8.40]", 'Did you mean "mysql:8.4"'),
        ("servers: mariadb, mysql", "go in brackets: [mariadb, mysql]"),
        ("servers: []", "empty"),
        ("servers: [mariadb, mariadb]", "twice"),
        ("servers: {name: mysql, basedir: nowhere}", "does not exist"),
        ("servers: {name: mysql, basedir: ~no-such-user/x}", "home directory"),
        (f"servers: {{name: mysql, basedir: {'x' * 300}}}", "too long"),
        ("variants: {c: }", 'duplicate key "variants", first given on line 1'),
        ("Variants: {c: }", "twice"),
        ("axes: {tls: [off, required]}", "not both"),
        ("axes: {tls: [off, requierd]}", 'Did you mean "required"'),
        ("axes: {tls: on}", "Choose from: off, offered, required, mutual"),
        ("axes: {tsl: off}", 'Did you mean "tls"'),
        ("axes: {tls:required}", "a colon and a space"),
        ("workloads: oltp_readwrite", 'Did you mean "oltp_read_write"'),
        ("workloads: {name: oltp_insert, rows: 0}", "greater than or equal to 1"),
        ("workloads: {name: oltp_insert, rows: 50.000}", "write 50 or 50000"),
        ("workloads: {name: oltp_insert, rows: 50,000}", "A comma ends a value"),
        ("workloads: {name: oltp_insert, rows: 1.5}", "whole number"),
        ("workloads: {name: oltp_insert, threads: [1, 1]}", "twice"),
        ("workloads: {name: oltp_insert, rate: .inf}", "rate"),
        ("settings: {innodb_buffer_pool_size: 1K}", "must be at least 6M"),
        ("settings: {innodb_buffer_pool_size: lots}", "not a size"),
        (f"settings: {{innodb_buffer_pool_size: {'9' * 400}}}", "not a size"),
        ("settings: {datadir: elsewhere}", "labkit sets datadir itself"),
        ("settings: {general_log_file: ../out}", "plain file name"),
        ('settings: {"a\\nb": 1}', "not the name of a server option"),
        ("settings: {init_connect: {{ x }}}", "in quotes"),
        ("settings: {init_connect: !vault abc}", "YAML tag"),
        ('settings: {init_connect: "a\\0"}', "no usable character"),
        ("precision: 1", "with its sign"),
        ("budget: 0%", "more than 0%"),
        *((f"time_limit: {time}", "not a duration") for time in ("1h 30", "500ms", "0s", "-5m", "1:30", "soon")),
        ("\tprecision: 1%", "a tab cannot indent"),
        ("settings:\u00a0{a: 1}", "line 2 has a no-break space"),
        ("precision: *missing", "undefined alias"),
        ("--- {a: b}", "second YAML document"),
    ],
)
def test_read_matrix_reports_line_and_cause_of_invalid_value(matrix_reader, second_line, cause):
    with pytest.raises(BadInputError, match=rf"(?s)matrix\.yml:2:\d+: .*{re.escape(cause)}"):
        matrix_reader(TWO_VARIANTS + second_line)


def build_nested_aliases_yaml(levels):
    return "x-0: &a0 x\n" + "".join(f"x-{level}: &a{level} [{f'*a{level - 1}, ' * 9}]\n" for level in range(1, levels))


def build_workloads_yaml(count):
    return "workloads:\n" + "".join(
        f"- {{name: oltp_insert, rows: {rows + 1}, threads: {list(range(1, 201))}}}\n" for rows in range(count)
    )


def build_variants_yaml(count):
    return "variants:\n" + "".join(f"  v{number}:\n" for number in range(count))


INVALID_FILES = {
    "empty": ("# nothing\n", "is empty"),
    "a list": ("- a\n", "keys and values"),
    "no variants": ("servers: mariadb", "nothing to compare"),
    "Latin-1": (f"{TWO_VARIANTS}# données".encode("latin-1"), "yml:2: this is not plain UTF-8"),
    "unclosed": ("variants: {a: \n\nprecision: 1%\n", "from line 1"),
    "large": (TWO_VARIANTS + "#" * (1 << 20), "over 1 MiB"),
    "many values": (f"x-a: [{'a,' * 100_001}]", "100,000 values"),
    "alias bomb": (build_nested_aliases_yaml(12), "aliases expanded"),
    "long aliases": (f"x-a: &a {'a' * 100_000}\nx-b: [{'*a, ' * 1000}]", "aliases expanded"),
    "alias loop": ("x-a: &a [*a]", "aliases expanded"),
    "deep": ("- " * 2000, "20 deep"),
    "many variants": (build_variants_yaml(257), "limit of 256"),
    "many cells": (TWO_VARIANTS + build_workloads_yaml(6), "limit of 1,000"),
    "many comparisons": (build_variants_yaml(101) + build_workloads_yaml(5), "limit of 100,000"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_read_matrix_rejects_malformed_or_oversized_file(matrix_reader, name):
    content, cause = INVALID_FILES[name]
    with pytest.raises(BadInputError, match=cause):
        matrix_reader(content)


def test_read_matrix_accepts_file_at_limits(matrix_reader):
    assert (
        len(matrix_reader(build_nested_aliases_yaml(5) + build_variants_yaml(256) + build_workloads_yaml(1)).variants)
        == 256
    )


def test_matrix_reference_lists_every_key_and_has_valid_examples(matrix_reader):
    reference = (ROOT / "docs/matrix.md").read_text()
    assert all(f"| `{key}` |" in reference for key in Matrix.model_fields)
    examples = [matrix_reader(text) for text in re.findall(r"```yaml\n([^#].*?)```", reference, re.DOTALL)]
    (matrix_with_axes,) = (matrix for matrix in examples if matrix.axes)
    assert all(f"`{name}`" in reference for name in matrix_with_axes.expand_variants())
