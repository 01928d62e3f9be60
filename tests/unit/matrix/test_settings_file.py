"""The matrix key `settings_file`."""

import re

import pytest

from labkit.matrix.loader import read_matrix
from labkit.planning.plan import build_plan

MATRIX = "settings_file: prod.cnf\nvariants: {baseline: {}, tls: {tls: required}}\n"
OPTION_FILE = """\
[client]
password = hunter2
[mysqld]
datadir = /srv/mysql
port = 3307
log-bin = /srv/log/bin
server-id = 7
read_only
ssl_cert = server.pem
innodb-encrypt-tables = ON
wsrep_sst_auth = sst:hunter2
default_time_zone = Europe/Paris
performance_schema = OFF
sync_binlog = 0  # a comment
Innodb-Buffer-Pool-Size = 64m
sql_mode = "ANSI_QUOTES"
skip-innodb-doublewrite
sync_binlog = 1
[mariadb]
query_cache_type = 0
[mysqld-8.4]
innodb_io_capacity = 400
"""
COMMON_SETTINGS = {
    "innodb_buffer_pool_size": "64M",
    "sql_mode": "ANSI_QUOTES",
    "skip_innodb_doublewrite": None,
    "sync_binlog": "1",
}


def plan_with_file(directory, matrix, option_file=OPTION_FILE, **write_options):
    (directory / "prod.cnf").write_text(option_file, **write_options)
    (directory / "matrix.yml").write_text(matrix)
    return build_plan(read_matrix(directory / "matrix.yml")[0], 1 << 40)


@pytest.mark.parametrize("write_options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_build_plan_gives_each_server_the_portable_options_of_its_own_groups(tmp_path, write_options):
    plan = plan_with_file(tmp_path, MATRIX + 'servers: [mariadb, "mysql:8.4"]', **write_options)
    assert [group.variants[-1].settings for group in plan.groups] == [
        COMMON_SETTINGS | {"query_cache_type": "0"},
        COMMON_SETTINGS | {"innodb_io_capacity": "400"},
    ]


def test_build_plan_prefers_settings_under_any_spelling_and_a_variants_own_file(tmp_path):
    (tmp_path / "other.cnf").write_text("[mysqld]\nsync_binlog = 5\nmax_connections = 9")
    matrix = """
        settings_file: prod.cnf
        settings: {loose-sync-binlog: 2, innodb_doublewrite: 1}
        variants: {baseline: {}, other: {settings_file: other.cnf}}"""
    baseline, other = plan_with_file(tmp_path, matrix).variants
    assert baseline.file_options == ["innodb_buffer_pool_size", "sql_mode", "query_cache_type"]
    assert other.settings == {"max_connections": "9", "loose_sync_binlog": "2", "innodb_doublewrite": "1"}


def test_build_plan_combines_repeated_options_as_a_server_does(tmp_path):
    lines = ["skip-log-bin", "optimizer_switch = a=on,b=on", "log_bin = /srv/bin", "optimizer_switch = b=off"]
    plan = plan_with_file(tmp_path, MATRIX, "\n".join(["[mysqld]", *lines, "block_encryption_mode = aes-256-cbc"]))
    assert plan.variants[0].settings == {"optimizer_switch": "a=on,b=off", "block_encryption_mode": "aes-256-cbc"}


def test_plan_lists_what_is_left_out_with_no_value_and_reads_includes_beside_the_file(labkit):
    for directory, option in (("conf.d", "tmp_table_size = 1M"), ("elsewhere/local.d", "sort_buffer_size = 1M")):
        (labkit.directory / directory).mkdir(parents=True)
        (labkit.directory / directory / "a.cnf").write_text(f"[mysqld]\n{option}")
    includes = f"!includedir /etc/mysql/conf.d/\n!includedir {labkit.directory}/elsewhere/local.d\n"
    plan_with_file(labkit.directory, MATRIX, OPTION_FILE + includes)
    output = " ".join(labkit("matrix", "plan").stdout.split())
    for expected in (
        "query_cache_type, tmp_table_size Left out",
        "(tied to the host): datadir, port, log_bin, default_time_zone",
        "(replication): server_id, read_only, wsrep_sst_auth",
        "(the control tls sets them): ssl_cert",
        "(the control encryption sets them): innodb_encrypt_tables",
        "(in [mysqld-8.4], which needs a server with that series): innodb_io_capacity",
        "not found beside the file",
    ):
        assert expected in output
    assert "hunter2" not in output


def test_plan_refuses_a_buffer_pool_that_does_not_fit_and_names_one_that_does(labkit):
    plan_with_file(labkit.directory, MATRIX, "[mysqld]\ninnodb_buffer_pool_size = 4T")
    result = labkit("matrix", "plan")
    assert (result.returncode, "matrix.yml:1:1: settings_file: " in result.stderr) == (2, True), result.stderr
    labkit.write_matrix(MATRIX + re.search(r"`(settings: .*)` would fit", result.stderr)[1])
    assert labkit("matrix", "plan").returncode == 0


@pytest.mark.parametrize(
    ("option_file", "message"),
    [
        ("sync_binlog = 1", "prod.cnf:1: an option comes before any group"),
        ("[mysqld]\n\ninnodb_buffer_pool_size = half", 'prod.cnf:3: "half" is not a size'),
        ("[mysqld]\nmy password is hunter2", "prod.cnf:2: this line is not an option"),
        ("[client]\nuser = a\n!includedir /etc/mysql/conf.d/", "such as [mysqld]; copy /etc/mysql/conf.d beside it"),
        ("[mysqld]\ninnodb_log_file_size = 900T", "lower innodb_log_file_size"),
    ],
)
def test_plan_names_the_line_and_cause_of_a_faulty_option_file(labkit, option_file, message):
    (labkit.directory / "prod.cnf").write_text(option_file)
    labkit.write_matrix(MATRIX)
    result = labkit("matrix", "plan")
    assert (result.returncode, message in result.stderr, "hunter2" in result.stderr) == (2, True, False), result.stderr
