"""One MySQL run, without Mitogen, on the user's own installation, certificates and dumps."""

import lzma
import subprocess
from compression import zstd

import pytest

from tests.support import ROOT
from tests.support.plain_servers import obtain_build
from tests.support.workload_files import write_workload_files

OPENSSL_COMMANDS = (
    "req -x509 -nodes -newkey rsa:2048 -subj /CN=Example-CA -keyout ca.key -out ca.pem",
    "req -nodes -newkey rsa:2048 -subj /CN=db.example.org -keyout db.key -out db.csr",
    "x509 -req -in db.csr -CA ca.pem -CAkey ca.key -set_serial 2 -out db.pem",
)
MATRIX = """
variants:
  a: {settings: {report_host: '{{ 1 / 0 }}'}}
  b: {encryption: tables, tls: {level: mutual, ca_file: ca.pem, cert_file: db.pem, key_file: db.key}}
workloads:
  - name: sql
    load: [mysqldump.sql.gz, large.sql.zst, large-rows.sql.xz, typed.sql]
    queries: queries.sql
    threads: 1
settings: {innodb_redo_log_capacity: 32M}
time_limit: 1s
"""
# Each file of one server has this line, which a server accepts only once.
GTID_STATE = "SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'dc043b15-0af1-11f2-80e4-02fc00000001:1-29';\n"
LARGE_TABLE = "CREATE TABLE shop.large (id INT PRIMARY KEY, padding VARCHAR(200));"
UNCOMMITTED_ROWS = """SET autocommit = 0, cte_max_recursion_depth = 30000;
INSERT INTO shop.large WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
SELECT i, REPEAT('x', i DIV 150) FROM n;"""
# It fails, by asking for many rows where one is allowed, unless the optimizer has the exact count.
EXACT_STATISTICS = """
SELECT IF(TABLE_ROWS = 30000, 1, (SELECT id FROM products)) FROM information_schema.TABLES
WHERE TABLE_SCHEMA = 'shop' AND TABLE_NAME = 'large';
"""


def get_modification_times(directory):
    return {path: path.lstat().st_mtime_ns for path in directory.rglob("*")}


@pytest.fixture(scope="module")
def basedir():
    return obtain_build("mysql").basedir


@pytest.fixture(scope="module")
def times_before_run(basedir):
    return get_modification_times(basedir)


@pytest.fixture(scope="module")
def outcome(module_labkit, basedir, times_before_run):
    directory = module_labkit.directory
    for command in OPENSSL_COMMANDS:
        subprocess.run(["openssl", *command.split()], cwd=directory, check=True, capture_output=True)
    schema = (ROOT / "examples/own-queries/schema.sql").read_text().replace("shop", "typed")
    (directory / "typed.sql").write_text(schema, encoding="utf-8-sig", newline="\r\n")
    write_workload_files(directory)
    (directory / "large.sql.zst").write_bytes(zstd.compress((GTID_STATE + LARGE_TABLE).encode()))
    (directory / "large-rows.sql.xz").write_bytes(lzma.compress((GTID_STATE + UNCOMMITTED_ROWS).encode()))
    with (directory / "queries.sql").open("a") as queries:
        queries.write(EXACT_STATISTICS)
    return module_labkit.run_matrix(f"servers: {{name: mysql, basedir: {basedir}}}{MATRIX}", ANSIBLE_STRATEGY="linear")


def test_own_certificates_are_proven_and_the_installation_is_not_modified(outcome, basedir, times_before_run):
    assert (outcome.status, outcome.get_measured_variants()) == (0, {"b"}), outcome.stdout
    assert get_modification_times(basedir) == times_before_run


def test_a_mysqldump_and_a_hand_written_schema_load_under_mysqls_default_encryption(outcome):
    evidence = outcome.get_proof("b", "encryption")["evidence"]
    assert all(part in evidence for part in ("5 of 5 InnoDB", "shop/countries (MyISAM)", "typed/countries (MyISAM)"))
