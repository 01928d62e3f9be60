"""Loads the user's dumps, and runs the user's queries through sysbench."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.database.schemas import list_user_schemas
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import quote_identifier
from ansible_collections.labkit.lab.plugins.module_utils.system.files import write_atomic
from labkit.workloads.sql.target.loading import load_files
from labkit.workloads.sysbench.target import launcher
from labkit.workloads.target.jobs import GeneratorContext, ProgramContext, extract_program_file, get_user_file_path

_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def load_data(context: ProgramContext) -> None:
    server = Server.from_fact(context["server"])
    paths = [get_user_file_path(context, path) for path in context["data"]["load"]]
    last_database = load_files(server, paths, context["database"], context["data"].get("create"))
    with server.admin() as admin:
        # Stored in the datadir, so that copies of it have the value too. As a view, it is not a table to prove.
        admin.run(f"CREATE VIEW lab.{context['database']} AS SELECT %s AS last_database", last_database)


def prepare_server(context: GeneratorContext) -> str:
    """Grant the lab's account access to the user's databases, and return the one that the queries start in."""
    user = context["login"]["user"]
    with Server.from_fact(context["server"]).admin() as admin:
        database = context["private"]["database"] or admin.fetch_value(
            f"SELECT last_database FROM lab.{context['database']}"
        )
        # `load_data` cannot do this: an instance that copies a loaded datadir recreates its account.
        for (host,) in admin.run("SELECT Host FROM mysql.user WHERE User = %s", user):
            for name in list_user_schemas(admin):
                pattern = quote_identifier(name.replace("\\", "\\\\"))
                admin.run(f"GRANT ALL ON {pattern}.* TO {quote_identifier(user)}@{quote_identifier(host)}")
    return str(database)


def run_workload(context: GeneratorContext) -> None:
    _exec_script(context, "queries.lua")


def check_queries(context: GeneratorContext) -> None:
    """Run each event once. check.lua writes the result: a list of [index, error number, message] for each failure."""
    _exec_script({**context, "threads": 1}, "check.lua")


def _exec_script(context: GeneratorContext, script: str) -> None:
    database = context.get("prepare_server_result") or prepare_server(context)
    plan = {**context["private"], "use": f"USE {quote_identifier(database)}"}
    # A large plan is slow to format, so an instance's generators share the file.
    shared_path = Path.cwd().parent / f"plan-{hashlib.sha256(_encode_json(plan).encode()).hexdigest()}.lua"
    if not shared_path.exists():
        write_atomic(shared_path, f"return {_format_lua_value(plan)}")
    Path("plan.lua").symlink_to(shared_path)
    for name in ("client.lua", "values.lua", "queries.lua", "check.lua"):
        extract_program_file("sql", name)
    launcher.exec_run(context, f"./{script}", {})


def _format_lua_value(value: object) -> str:
    if isinstance(value, dict):
        fields = (f"[{_format_lua_value(key)}]={_format_lua_value(item)}" for key, item in value.items())
        table = "{" + ",".join(fields) + "}"
        return f"(function() return {table} end)()" if "steps" in value else table  # LuaJIT limits a function's tables
    if isinstance(value, list) and dict in map(type, value):
        return "{" + ",".join(map(_format_lua_value, value)) + "}"
    # JSON spells a scalar as Lua does, except for null and for a control character.
    text = _encode_json(value)
    if "\\u" in text:
        text = re.sub(r"\\(?:u00(..)|.)", lambda escape: f"\\x{escape[1]}" if escape[1] else escape[0], text)
    return "{" + text[1:-1] + "}" if isinstance(value, list) else "nil" if value is None else text
