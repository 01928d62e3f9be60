"""Servers started with no playbook and no control, to stand for ones that labkit did not build."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from ansible_collections.labkit.lab.plugins.module_utils.lab import datadir, instance
from ansible_collections.labkit.lab.plugins.module_utils.lab import directory as labs
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.option_files import render_option_file
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.software import server_builds
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session
from labkit.paths import COLLECTION_DIRECTORY, get_cache_directory
from tests.support.waiting import wait_until

FLAVOURS = ("mariadb", "mysql")


def read_role_variables(role: str) -> Any:
    files = (COLLECTION_DIRECTORY / f"roles/{role}/vars").rglob("*.yml")
    return {name: value for path in files for name, value in yaml.safe_load(path.read_bytes()).items()}


def obtain_build(flavour: str, version: str = "") -> server_builds.ServerBuild:
    source = read_role_variables("server")["__server_sources"][flavour]
    return server_builds.obtain_server_build(flavour, version, None, source, SoftwareCache(get_cache_directory()))


@contextmanager
def run_plain_server(
    directory: Path, flavour: str, prepare: Callable[[Server], object] = lambda _: None
) -> Iterator[Server]:
    """Yield a running server of `flavour`, such as "mysql:8.0". `prepare` is called before its first start."""
    build = obtain_build(*flavour.split(":"))
    settings = {"skip_name_resolve": True, "log_bin": "binlog", "server_id": 1, "performance_schema": True}
    settings |= {"mysqlx": False} if build.flavour == "mysql" else {}
    lab = directory / "lab"
    labs.create_lab(lab)
    try:
        software = {name: str(value) for name, value in asdict(build).items()}
        server, _ = instance.set_up_instance(lab / "db", software, settings, {}, "127.0.0.1", "127.0.0.1")
        prepare(server)
        datadir.create_datadir(server, [], {}, None)
        InstanceService(server).start()
        yield server
    finally:
        labs.remove_lab(lab)


def write_options(server: Server, options: Mapping[str, object], name: str = "60-test.cnf") -> None:
    (server.option_dir / name).write_text(render_option_file(options))


def restart_server(server: Server) -> None:
    InstanceService(server).stop()
    InstanceService(server).start()


def run_sql(server: Server, *statements: str) -> list[Any]:
    """Run `statements` as the administrator, and return the rows of the last."""
    with server.admin() as admin:
        return [admin.run(statement) for statement in statements][-1]


def open_test_database(server: Server) -> None:
    """Create the database `test` and open it to every account, as the flavour's installer does."""
    if server.flavour == "mariadb":
        run_sql(server, "CREATE DATABASE test", "GRANT ALL ON test.* TO PUBLIC", r"GRANT ALL ON `test\_%`.* TO PUBLIC")
    else:
        rows = r"('%', 'test', '', 'Y'), ('%', 'test\\_%', '', 'Y')"
        insert = f"INSERT INTO mysql.db (Host, Db, User, Select_priv) VALUES {rows}"
        run_sql(server, "CREATE DATABASE test", insert, "FLUSH PRIVILEGES")


def count_other_sessions_queries(admin: Session) -> int:
    """Return the server's count of other sessions' queries. It counts a disconnection too, possibly with a delay."""
    wait_until(lambda: admin.get_status("Threads_connected")["Threads_connected"] == "1", timeout=60)
    ((_, own_count),) = admin.run("SHOW SESSION STATUS LIKE 'Questions'")
    return int(admin.get_status("Questions")["Questions"]) - int(own_count)
