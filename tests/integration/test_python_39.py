"""Target code under RHEL 9's versions of Python and PyMySQL."""

import json

import ansible

from labkit.workloads.archive import write_archive
from tests.support import ROOT
from tests.support.workload_files import write_workload_files

MATRIX = """
variants:
  baseline: {}
  locked: {tls: mutual, encryption: full, auth: totp, audit: queries, hardening: on}
workloads:
  - {name: oltp_read_write, tables: 1, rows: 1000, threads: 1}
  - {name: connect}
  - {name: statements, driver: pymysql, statement: insert}
  - {name: sql, load: mariadb-dump.sql.gz, queries: queries.sql, threads: 1}
  - {name: lua, script: my.lua, options: {rows: 7}, threads: 1}
settings: {innodb_log_file_size: 16M}
time_limit: 1s
"""
IMPORT_SCRIPT = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def test_every_control_and_workload_is_proven_and_measured(labkit, python_39):
    write_workload_files(labkit.directory)
    host = {"ansible_connection": "local", "ansible_python_interpreter": str(python_39)}
    (labkit.directory / "hosts.json").write_text(json.dumps({"all": {"hosts": {"db1": host}}}))
    outcome = labkit.run_matrix(MATRIX, "-i", "hosts.json")
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert outcome.report["versions"]["pymysql"].startswith("PyMySQL 0.10.")
    assert " on Python 3.9." in outcome.report["versions"]["pymysql"]
    assert {proof["status"] for proof in outcome.report["proofs"]} == {"pass"}
    workloads = {result["workload"] for result in outcome.report["twin"]["results"]}
    assert workloads == {"oltp_read_write", "connect", "statements", "sql", "lua"}
    assert outcome.get_measured_variants() == {"locked"}


def list_module_names(pattern, prefix=""):
    names = [prefix + ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in ROOT.glob(pattern)]
    assert names
    return names


def test_all_target_code_can_be_imported(labkit, python_39):
    """This reaches what the matrix does not run: syscalls, and the code for real servers and kernels."""
    # Ansible sends its own module_utils with each module. The controller's copy stands for them here.
    (labkit.directory / "ansible").symlink_to(ansible.__path__[0])
    write_archive(labkit.directory / "programs.zip")
    names_by_search_path = {
        ROOT: list_module_names("plugins/module*/**/[!_]*.py", "ansible_collections.labkit.lab."),
        "programs.zip": list_module_names("labkit/workloads/*/target/[!_]*.py"),
    }
    for search_path, names in names_by_search_path.items():
        process = labkit.run_command(python_39, "-B", "-c", IMPORT_SCRIPT, *names, PYTHONPATH=str(search_path))
        assert process.returncode == 0, process.stderr
