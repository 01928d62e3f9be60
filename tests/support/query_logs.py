"""Query logs and dumps of a plain server. Typed, for the benchmarks."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from ansible_collections.labkit.lab.plugins.module_utils.software.tools import obtain_tool
from labkit.paths import get_cache_directory
from tests.support.plain_servers import read_role_variables, run_plain_server, run_sql


def obtain_sysbench() -> str:
    source = read_role_variables("load_tools")["__load_tools_sources"]["sysbench"]
    return obtain_tool("sysbench", source, SoftwareCache(get_cache_directory()))[0]


@contextmanager
def log_queries(server: Server, directory: Path) -> Iterator[None]:
    """Write every statement of new connections to general.log and slow.log in `directory`."""
    with server.admin() as admin:
        admin.run("SET SESSION sql_log_off = ON")
        admin.run("SET GLOBAL general_log_file = %s", str(directory / "general.log"))
        admin.run("SET GLOBAL slow_query_log_file = %s", str(directory / "slow.log"))
        admin.run("SET GLOBAL long_query_time = 0, GLOBAL general_log = ON, GLOBAL slow_query_log = ON")
        yield
        admin.run("SET GLOBAL long_query_time = 10, GLOBAL general_log = OFF, GLOBAL slow_query_log = OFF")


def write_dump(server: Server, database: str, path: Path) -> None:
    """Write the tables of `database` to `path`, with no CREATE DATABASE, as a dump of one database has them."""
    with server.admin() as admin, path.open("w") as file:
        for (table,) in admin.run(f"SHOW TABLES FROM {database}"):
            file.write(f"{admin.run(f'SHOW CREATE TABLE {database}.{table}')[0][1]};\n")
            rows = ",".join(map(repr, admin.run(f"SELECT * FROM {database}.{table}")))
            file.write(f"INSERT INTO {table} VALUES {rows};\n")


def run_logged_sysbench(server: Server, directory: Path, event_count: int, row_count: int = 10_000) -> None:
    """Log `event_count` events of oltp_read_write in the new database `shop`, and then write dump.sql."""
    run_sql(server, "CREATE DATABASE shop", "CREATE USER shop@localhost", "GRANT ALL ON shop.* TO shop@localhost")
    command = [
        *(obtain_sysbench(), "oltp_read_write", f"--mysql-socket={server.socket}", "--mysql-user=shop"),
        *("--mysql-db=shop", "--tables=2", f"--table-size={row_count}", "--rand-type=uniform"),
    ]
    subprocess.run([*command, "prepare"], check=True, capture_output=True)
    with log_queries(server, directory):
        options = ["--time=0", f"--events={event_count}", "--threads=2"]
        subprocess.run([*command, *options, "run"], check=True, capture_output=True)
    write_dump(server, "shop", directory / "dump.sql")


def record_sysbench_logs(directory: Path, server_name: str, event_count: int) -> None:
    with run_plain_server(directory, server_name) as server:
        run_logged_sysbench(server, directory, event_count)
