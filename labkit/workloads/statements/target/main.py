"""Runs one statement repeatedly, in the interpreter that its driver needs."""

from __future__ import annotations

import importlib
import os
import random
import sys
import time
from typing import Any

from labkit.workloads.target import slices
from labkit.workloads.target.jobs import GeneratorContext, ProgramContext, extract_program_file, prime_password_cache
from labkit.workloads.target.transports import build_tls_arguments

_COLUMNS = "(number INT, fraction DOUBLE, word VARCHAR(10), moment DATETIME)"


def load_data(context: ProgramContext) -> None:
    from ansible_collections.labkit.lab.plugins.module_utils.server import Server  # mysqlclient's Python lacks PyMySQL

    rng = random.Random(1)
    with Server.from_fact(context["server"]).admin() as admin:
        admin.run(f"USE {context['database']}")
        admin.run(f"CREATE TABLE inserted {_COLUMNS}")
        admin.run(f"CREATE TABLE selected {_COLUMNS}")
        admin.run("CREATE TABLE wide (id INT PRIMARY KEY, content MEDIUMBLOB)")
        admin.run("BEGIN")
        for row_id in range(100):
            row = (row_id, rng.random(), rng.randbytes(5).hex())
            admin.run("INSERT INTO selected VALUES (%s, %s, %s, NOW())", *row)
        for row_id in range(context["data"]["wide_rows"]):
            # Hexadecimal digits, which compress to a little over half.
            content = rng.randbytes(context["data"]["wide_row_bytes"] // 2).hex()
            admin.run("INSERT INTO wide VALUES (%s, %s)", row_id, content)
        admin.run("COMMIT")


def run_workload(context: GeneratorContext) -> None:
    """Run the statement with PyMySQL, or replace this process with the interpreter of another driver."""
    driver = context["private"]["driver"]
    if driver == "pymysql":
        _serve_statement(context, "pymysql", build_tls_arguments(context["login"]))
    elif driver == "mysqlclient":
        prime_password_cache(context)
        python = context["tools"]["mysqlclient"]
        os.execv(python, [python, "-B", sys.argv[0], run_mysqlclient.__name__])
    else:
        php = context["tools"]["php"]
        os.environ["LABKIT_CLOCK_OFFSET"] = repr(time.time() - time.monotonic())
        os.execv(php, [php, "-dmemory_limit=-1", extract_program_file("statements", "loop.php")])


def run_mysqlclient(context: GeneratorContext) -> None:
    """Run the statement with mysqlclient. `run_workload` names this function when it re-executes the archive."""
    tls_files = {
        name: context["login"][f"ssl-{name}"] for name in ("ca", "cert", "key") if "ssl-ca" in context["login"]
    }
    options: dict[str, Any] = {"ssl": tls_files} if tls_files else {}
    _serve_statement(context, "MySQLdb", {**options, **({"compress": True} if context["compress"] else {})})


def _serve_statement(context: GeneratorContext, module_name: str, options: dict[str, Any]) -> None:
    """Connect with the DB-API module `module_name`, passing it `options`, and run the statement as commanded."""
    login, statement = context["login"], context["private"]["sql"]
    connection = importlib.import_module(module_name).connect(
        **{name: login[name] for name in ("host", "user", "password")},
        port=int(login["port"]),
        database=context["database"],
        charset="utf8mb4",
        autocommit=True,
        **options,
    )
    cursor = connection.cursor()

    def run_event() -> None:
        cursor.execute(statement)
        cursor.fetchall()

    slices.serve_slices(run_event)
