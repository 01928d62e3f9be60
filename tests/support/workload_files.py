"""The dumps, queries and Lua script of a user's own workloads."""

import gzip

from tests.support import ROOT

# Each query fails, with a scalar subquery that returns several rows, if its value was not loaded or bound correctly.
CHECK_QUERIES = """
SELECT IF(HEX(picture) = '000D0A1A275CFF', 1, (SELECT id FROM products)) FROM products WHERE id = 1;
SELECT IF(COUNT(*) = 1, 1, (SELECT id FROM products)) FROM countries WHERE name = '日本' AND CHAR_LENGTH(name) = 2;
BEGIN;
SELECT IF(:product = :product AND :product BETWEEN 1 AND 20, 1, (SELECT id FROM products));
COMMIT;
"""
LUA_SCRIPT = """
require("helper")
sysbench.cmdline.options = { rows = { "How many", 0 } }
function prepare() sysbench.sql.driver():connect():query("CREATE TABLE t" .. sysbench.opt.rows .. " (a INT)") end
function thread_init() driver = sysbench.sql.driver(); connection = driver:connect() end
function event() connection:query(STATEMENT) end
"""


def write_workload_files(directory):
    example_directory = ROOT / "examples/own-queries"
    (directory / "queries.sql").write_text(
        (example_directory / "queries.sql").read_text().replace("200", "20") + CHECK_QUERIES
    )
    for dump in (ROOT / "tests/data/workloads").glob("*.sql"):
        (directory / f"{dump.name}.gz").write_bytes(gzip.compress(dump.read_bytes()))
    (directory / "my.lua").write_text(LUA_SCRIPT)
    (directory / "helper.lua").write_text('STATEMENT = "SELECT * FROM t7"')
