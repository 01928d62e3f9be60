"""Measures the harness's overhead: each workload alternates with a minimal equivalent, on one server."""

import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.load.generator import LoadGenerator, load_datasets
from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import CellJob, DataSpec
from ansible_collections.labkit.lab.plugins.module_utils.measurement.cpu_layout import split_cpus
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from benchmarks.lab import open_lab

ROW_COUNT = 1000
DUMP_ROWS = {"small": 10_000, "large": 300_000}
MATRIX = """
variants: {{baseline: {{}}}}
workloads:
  - {{name: statements, driver: [pymysql, mysqlclient, php-mysqli, php-pdo], statement: [select_10, large]}}
  - {{name: sql, load: {directory}/data.sql, queries: {directory}/queries.sql, threads: 1}}
"""
QUERIES = f"-- param id: int(1, {ROW_COUNT})\nSELECT * FROM t WHERE id = :id;"
LUA = f"""
function thread_init() driver = sysbench.sql.driver(); connection = driver:connect() end
function event() connection:query("SELECT * FROM t WHERE id = " .. sysbench.rand.uniform(1, {ROW_COUNT})) end
"""
# Each reads its job, and then for every count that it is given prints the seconds that so many queries took.
BARE_PYTHON = """
import json, sys, time
job = json.loads(input())
library = __import__(job["library"])
plain = {"ssl_disabled": True} if job["library"] == "pymysql" else {}
cursor = library.connect(**job["login"], autocommit=True, charset="utf8mb4", **plain).cursor()
for count in sys.stdin:
    began, sql = time.perf_counter(), job["sql"]
    for _ in range(int(count)):
        cursor.execute(sql)
        cursor.fetchall()
    print(time.perf_counter() - began, flush=True)
"""
BARE_PHP = """
['login' => $l, 'sql' => $sql] = json_decode(fgets(STDIN), true); $link = %s;
while ($n = (int) fgets(STDIN)) { $t = hrtime(true); while ($n--) %s; echo (hrtime(true) - $t) / 1e9, "\n"; }
"""
MYSQLI = (
    "new mysqli($l['host'], $l['user'], $l['password'], $l['database'], $l['port'])",
    "$link->query($sql)->fetch_all()",
)
PDO = (
    'new PDO("mysql:host=$l[host];port=$l[port];dbname=$l[database]", $l["user"], $l["password"])',
    "$link->query($sql)->fetchAll(PDO::FETCH_NUM)",
)
BARE = {
    "pymysql": ("pymysql", "-c", BARE_PYTHON),
    "mysqlclient": ("mysqlclient", "-c", BARE_PYTHON),
    "php-mysqli": ("php", "-r", BARE_PHP % MYSQLI),
    "php-pdo": ("php", "-r", BARE_PHP % PDO),
}


def write_dump(path: Path, rows: int) -> None:
    rng = random.Random(1)
    with path.open("w") as dump:
        dump.write("-- MariaDB dump\nCREATE TABLE t (id INT PRIMARY KEY, k INT, c VARCHAR(120), KEY (k));\n")
        for first in range(1, rows + 1, 5000):
            ids = range(first, min(first + 5000, rows + 1))
            lines = (f"({n},{rng.randrange(rows)},'{rng.randbytes(50).hex()}')" for n in ids)
            dump.write("INSERT INTO t VALUES\n" + ",\n".join(lines) + ";\n")
        dump.write("-- Dump completed\n")


def compare_with_reference(name: str, unit: str, target: str, pair_count: int, *sides: Callable[[], float]) -> None:
    pairs = [[side() for side in sides] for _ in range(pair_count)]
    measured, bare = map(statistics.median, zip(*pairs, strict=True))
    ratio = statistics.median(first / second for first, second in pairs)
    print(f"{name:32} labkit {measured:10,.2f}  bare {bare:10,.2f} {unit:10} ratio {ratio:.2f} (target {target})")


class WorkloadBenchmark:
    def __init__(self, server: Server, tools: Mapping[str, str], directory: Path) -> None:
        self.server, self.tools, self.directory = server, tools, directory
        self.layout = split_cpus(sorted(os.sched_getaffinity(0)), shared=False)
        self.login = server.read_client_options()

    def measure_rate(self, generator: LoadGenerator, seconds: float) -> float:
        processes.set_cpu_affinity(generator.pid, self.layout["client"])
        result = generator.run_slice(seconds)
        return result.events / result.seconds

    def compare_driver(self, job: CellJob, statement: str) -> None:
        tool, *arguments = BARE[job["client"]]
        login = {name: self.login[name] for name in ("host", "user", "password")}
        reference_job = {
            "login": {**login, "port": self.server.port, "database": job["database"]},
            "library": "pymysql" if tool == "pymysql" else "MySQLdb",
            "sql": job["private"]["sql"],
        }
        command = [self.tools[tool], *arguments]
        with (
            LoadGenerator(self.server, job, self.tools) as generator,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bare,
        ):
            generator.wait_until_connected()
            processes.set_cpu_affinity(bare.pid, self.layout["client"])
            count = max(1, round(self.measure_rate(generator, 0.05) * 0.05))
            print(json.dumps(reference_job), file=bare.stdin, flush=True)

            def measure_reference_rate() -> float:
                assert bare.stdout
                print(count, file=bare.stdin, flush=True)
                return count / float(bare.stdout.readline())

            name = f"{job['client']}, {statement}"
            compare_with_reference(
                name,
                "queries/s",
                "0.95 or more",
                21,
                lambda: self.measure_rate(generator, 0.05),
                measure_reference_rate,
            )

    def compare_queries(self, job: CellJob) -> None:
        (self.directory / "bare.lua").write_text(LUA)
        (self.directory / "login").write_text(f"mysql-password={self.login['password']}\n")
        command = [
            *("taskset", "-c", ",".join(map(str, self.layout["client"])), self.tools["sysbench"], "./bare.lua"),
            *("--config-file=login", "--db-driver=mysql", f"--mysql-db={job['database']}", "--time=0", "--events=5000"),
            *(f"--mysql-{key}={self.login[key]}" for key in ("host", "port", "user")),
        ]

        def measure_reference_rate() -> float:
            output = subprocess.check_output([*command, "run"], cwd=self.directory, text=True)
            return float(re.findall(r"queries: +\d+ +\(([\d.]+)", output)[0])

        with LoadGenerator(self.server, job, self.tools) as generator:
            generator.wait_until_connected()
            compare_with_reference(
                "sql",
                "queries/s",
                "0.90 or more",
                15,
                lambda: self.measure_rate(generator, 0.2),
                measure_reference_rate,
            )

    def compare_dump_load(self, job: CellJob, size: str) -> None:
        """Time the load of a dump by labkit and by the client. Neither writes the binary log."""
        path = self.directory / "data.sql"
        write_dump(path, DUMP_ROWS[size])
        client = [str(self.server.client_program), f"--defaults-file={self.server.admin_file}"]

        def load_with_labkit() -> None:
            spec = DataSpec(program=job["program"], database="lab_timed", data=job["data"])
            load_datasets(self.server, [spec], self.tools)

        def load_with_client() -> None:
            with self.server.admin() as admin, path.open() as dump:
                admin.run("CREATE DATABASE lab_timed")
                subprocess.run([*client, "--init-command=SET sql_log_bin = 0", "lab_timed"], stdin=dump, check=True)

        def time_load(load: Callable[[], None]) -> float:
            with self.server.admin() as admin:
                admin.run("DROP DATABASE IF EXISTS lab_timed")
                admin.run("DROP VIEW IF EXISTS lab.lab_timed")
            start_time = time.perf_counter()
            load()
            return time.perf_counter() - start_time

        name = f"dump of {path.stat().st_size / 1e6:.0f} MB"
        compare_with_reference(
            name, "s", "1.20 or less", 3, lambda: time_load(load_with_labkit), lambda: time_load(load_with_client)
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_dump(directory / "data.sql", ROW_COUNT)
        (directory / "queries.sql").write_text(QUERIES)
        with open_lab(MATRIX.format(directory=directory)) as lab:
            benchmark = WorkloadBenchmark(
                Server.load_from_directory(lab.directory / "instance1"), lab.setup_messages[-1]["programs"], directory
            )
            processes.set_cpu_affinity(InstanceService(benchmark.server).require_pid(), benchmark.layout["server"])
            *drivers, sql_cell = lab.plan.cells
            for cell in drivers:
                benchmark.compare_driver(lab.plan.jobs[cell.id], cell.params["statement"])
            benchmark.compare_queries(lab.plan.jobs[sql_cell.id])
            for size in DUMP_ROWS:
                benchmark.compare_dump_load(lab.plan.jobs[sql_cell.id], size)


if __name__ == "__main__":
    main()
