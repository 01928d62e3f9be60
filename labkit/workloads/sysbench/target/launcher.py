"""Replaces the current process with sysbench 1.0 or 1.1, running a script through slices.lua."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.secret_options import is_secret
from ansible_collections.labkit.lab.plugins.module_utils.system.processes import run_command
from labkit.workloads.target.jobs import GeneratorContext, ProgramContext, extract_program_file, prime_password_cache

# sysbench 1.0 has no options for these, and reads them from its working directory.
_TLS_FILES = {"ssl-ca": "cacert.pem", "ssl-cert": "client-cert.pem", "ssl-key": "client-key.pem"}


def exec_prepare(context: ProgramContext, script: str, options: Mapping[str, object]) -> None:
    """Replace this process with `sysbench prepare`, which loads the data of `script`."""
    _exec_sysbench(context, script, "prepare", {"rand_seed": 1, "rand_type": "uniform", **options})


def exec_run(context: GeneratorContext, script: str, options: Mapping[str, object]) -> None:
    """Replace this process with `sysbench run`, which runs the events of `script` one slice at a time."""
    prime_password_cache(context)
    run_options = {"threads": context["threads"], "time": 0, "rand_seed": context["seed"]}
    compression = {"mysql_compression": "on"} if context["compress"] else {}
    _exec_sysbench(context, script, "run", {"rand_type": "uniform", **options, **run_options, **compression})


def _exec_sysbench(context: ProgramContext, script: str, command: str, options: Mapping[str, object]) -> None:
    """Execute sysbench's `command`. `script` is the path of a .lua file, or the name of a bundled script."""
    os.environ["LABKIT_SCRIPT"] = script
    options = {**_prepare_connection_options(context), **_export_secrets(options)}
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    os.execv(
        context["tools"]["sysbench"], ["sysbench", extract_program_file("sysbench", "slices.lua"), *arguments, command]
    )


def _export_secrets(options: Mapping[str, object]) -> dict[str, object]:
    """Pass secret `options` to slices.lua in the environment, which other users cannot read. Return the others."""
    secrets = {name: str(value) for name, value in options.items() if is_secret(name, value)}
    os.environ["LABKIT_SECRET_OPTIONS"] = " ".join(secrets)
    os.environ.update({f"LABKIT_OPTION_{name}": value for name, value in secrets.items()})
    return {name: value for name, value in options.items() if name not in secrets}


def _prepare_connection_options(context: ProgramContext) -> dict[str, object]:
    """Return sysbench's connection options, after creating the files that they name in the working directory."""
    login = context["login"]
    Path("login.cnf").write_text(f"mysql-password={login['password']}\n")
    options = {
        "config_file": "login.cnf",
        "db_driver": "mysql",
        "mysql_user": login["user"],
        "mysql_db": context["database"],
    }
    if "socket" in login:
        # Use a relative link, because sysbench splits this option at commas.
        Path("server.sock").symlink_to(login["socket"])
        return {**options, "mysql_socket": "server.sock"}
    return {**options, "mysql_host": login["host"], "mysql_port": login["port"], **_prepare_tls_options(context)}


def _prepare_tls_options(context: ProgramContext) -> dict[str, str]:
    """Return sysbench's TLS options, if the login uses TLS, after linking its files into the working directory."""
    if "ssl-ca" not in context["login"]:
        return {}
    for option, name in _TLS_FILES.items():
        Path(name).symlink_to(context["login"][option])
    # The type of --mysql-ssl depends on the client library as well as the version, so read it from --help.
    usage = run_command([context["tools"]["sysbench"], "--help"])
    files = {f"mysql-{option}": name for option, name in _TLS_FILES.items() if f"--mysql-{option}=" in usage}
    return {"mysql_ssl": "REQUIRED" if "--mysql-ssl=STRING" in usage else "on", **files}
