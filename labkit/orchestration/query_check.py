"""A lab with the user's data, in which `labkit workload import` reads the schema and runs each event once."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from pydantic import ValidationError

from ansible_collections.labkit.lab.plugins.module_utils.load.generator import WorkloadProcess, prepare_server
from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import CellJob
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from labkit.errors import BadInputError, LabkitError
from labkit.executor import playbook
from labkit.executor.callback_server import CallbackServer
from labkit.executor.workspace import get_lab_directory
from labkit.matrix.loader import format_validation_error
from labkit.matrix.schema import Matrix
from labkit.matrix.settings import BUFFER_POOL_OPTION
from labkit.orchestration.cleanup import open_workspace
from labkit.orchestration.inventory import assign_instance_names, write_inventory, write_run_variables
from labkit.planning.plan import build_plan
from labkit.query_logs.log_import import LogImport
from labkit.query_logs.queries_file import QueriesFile
from labkit.query_logs.schemas import read_schemas
from labkit.results.model import TWIN
from labkit.validation import FieldError
from labkit.workloads.sql.queries import parse_queries

# They replace the sizes of a production server's option file, which this machine may not have room for.
_SMALL_SIZES = {
    BUFFER_POOL_OPTION: "256M",
    "loose_innodb_log_file_size": "96M",
    "loose_innodb_redo_log_capacity": "96M",
}


@dataclass(frozen=True)
class CheckOptions:
    """The data to check the statements on, and the server that holds it. The fields have a matrix's meaning."""

    load: Sequence[Path]
    database: str | None
    server: str
    settings_file: Path | None


def render_checked_queries(log_import: LogImport, options: CheckOptions) -> QueriesFile:
    """Return the queries file of `log_import`, with the keys of the loaded data and no event that fails on it."""
    with _open_lab(options) as (server, job, tools):
        default_database = prepare_server(server, job)
        with server.admin() as admin:
            schemas = read_schemas(admin, default_database)
        file = log_import.render_queries(schemas)
        private = {**job["private"], **msgspec.to_builtins(parse_queries(file.text))}
        process = WorkloadProcess(server, "check_queries", {**job, "private": private, "tools": tools, "seed": 1})
        failures = process.wait_for_result("checking the statements failed")
    log_import.omit_failing_shapes({file.shapes[index]: f"error {number}: {text}" for index, number, text in failures})
    return log_import.render_queries() if failures else file


def build_check_matrix(options: CheckOptions) -> Matrix:
    """Return a matrix of one variant with the data of `options`. Raise BadInputError if they are invalid."""
    keys = {"servers": options.server, "settings_file": options.settings_file, "settings": _SMALL_SIZES}
    with tempfile.NamedTemporaryFile("w", delete_on_close=False) as queries:
        queries.write("DO 1")  # the real ones depend on the loaded data
        queries.close()
        workload = {"name": "sql", "load": list(options.load), "queries": queries.name, "database": options.database}
        try:
            return Matrix.model_validate({**keys, "variants": {"check": {}}, "workloads": workload})
        except ValidationError as error:
            raise BadInputError(format_validation_error(error.errors()[0])) from None


@contextmanager
def _open_lab(options: CheckOptions) -> Iterator[tuple[Server, CellJob, dict[str, str]]]:
    """Yield a running server with the data of `options`, the job of its workload, and the paths of the load tools."""
    playbook.require_open_file_limit()
    plan = build_plan(build_check_matrix(options), memory_bytes=0)
    try:
        plan.matrix.workloads[0].check_files()
    except FieldError as error:
        raise BadInputError(str(error)) from None
    with open_workspace() as workspace:
        lab = get_lab_directory(workspace)
        group, socket_path = plan.groups[0], workspace / playbook.CALLBACK_SOCKET
        write_inventory(workspace / playbook.INVENTORY_FILE, plan, group, excluded_variants=[TWIN])
        write_run_variables(
            workspace / playbook.VARIABLES_FILE, plan, lab, socket_path, extra_variables={"labkit_controls": []}
        )
        tools: dict[str, str] = {}
        with CallbackServer(socket_path, lambda message: tools.update(message["tools"])):
            if reason := playbook.run_playbook("internal_load_data.yml", workspace):
                raise LabkitError(f"the lab could not be set up: {reason}")
        instance = next(iter(assign_instance_names(group)))
        yield Server.load_from_directory(lab / instance), plan.jobs[plan.cells[0].id], tools
