"""Writes a group of the plan as an Ansible inventory, and the run's settings as extra variables."""

import gzip
import shutil
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible_collections.labkit.lab.plugins.module_utils.lab import network_link
from labkit.analysis.configurations import list_reported_variables
from labkit.executor.inventory import build_local_connection_variables, write_untemplated_yaml
from labkit.matrix.controls import get_known_controls
from labkit.matrix.servers import NO_SERVER
from labkit.paths import get_cache_directory
from labkit.planning.host_configurations import get_host_configuration
from labkit.planning.plan import InstanceGroup, Plan, compute_storage_key
from labkit.results.model import Variant
from labkit.workloads.archive import write_archive
from labkit.workloads.sql.target.dump_files import ZSTANDARD, get_compression_module, open_dump

HOSTS_LIMIT = "machines,labkit_aliases"  # the user's inventory may have instances of its own
_LINK_ADDRESSES = {
    "instance_address": network_link.SERVER_ADDRESS,
    "instance_client_address": network_link.CLIENT_ADDRESS,
}


def assign_instance_names(group: InstanceGroup) -> dict[str, Variant]:
    """Return the variants of `group` by instance name. The names are generated, as they become paths and patterns."""
    prefix = f"group{group.number}" if group.number else ""
    return {f"{prefix}instance{number}": variant for number, variant in enumerate(group.variants, 1)}


def write_inventory(
    path: Path, plan: Plan, group: InstanceGroup, machines: Sequence[str] = (), excluded_variants: Container[str] = ()
) -> None:
    """Write the inventory of `group` to `path`, with an instance for each variant not in `excluded_variants`.

    With `machines`, the file supplements the user's inventory, and the playbook adds a host alias for each instance.
    Without them the lab is on localhost. The workload programs' archive is written beside `path`.
    """
    server = group.server
    archive_path = path.with_name("programs.zip")
    write_archive(archive_path, plan.jobs.values())
    # A null level means the host's original level.
    host_levels = {f"{name}_level": None for name in plan.host_controls} | _build_role_variables(
        get_host_configuration(group.variants[0])
    )
    files = sorted({file for workload in plan.matrix.workloads for file in workload.files})
    machine_variables = {
        **host_levels,
        "load_tools_wanted": sorted({tool for workload in plan.matrix.workloads for tool in workload.tools}),
        "load_tools_programs": str(archive_path),
        "load_tools_files": list(map(str, files)),
        "load_tools_substitutes": _transcode_zstandard(files, path.parent) if machines else {},
    }
    common_variables = {
        **host_levels,
        **(_LINK_ADDRESSES if plan.matrix.link else {}),
    }
    instances = {
        name: common_variables | _build_instance_variables(plan, group, variant)
        for name, variant in assign_instance_names(group).items()
        if server != NO_SERVER and variant.name not in excluded_variants
    }
    # With no server, the controls are proven on the machine itself.
    serverless = dict.fromkeys(machines or ["localhost"]) if server == NO_SERVER else {}
    groups = {"instances": {"hosts": {}}, "labkit_serverless": {"hosts": serverless}}
    if machines:
        # These are host variables, to take precedence over the user's group variables.
        machine_hosts = {name: {**machine_variables, "labkit_instances": instances} for name in machines}
        write_untemplated_yaml(path, {"machines": {"hosts": machine_hosts}, **groups})
    else:
        local_variables = build_local_connection_variables(use_mitogen=plan.has_link)
        hosts = {"machines": {"hosts": {"localhost": machine_variables}}, "instances": {"hosts": instances}}
        write_untemplated_yaml(path, {**groups, **hosts, "all": {"vars": local_variables}})


def write_run_variables(
    path: Path,
    plan: Plan,
    lab: Path,
    socket_path: Path,
    *,
    is_local: bool = True,
    extra_variables: Mapping[str, Any] | None = None,
) -> None:
    """Write the variables of `plan` for the lab directory `lab`, and any `extra_variables`, to `path`.

    `run_playbook` passes the file with --extra-vars, so that it takes precedence over playbooks/group_vars.
    """
    variables = {
        **({"labkit_cache_dir": str(get_cache_directory()), "labkit_lab_dir": str(lab)} if is_local else {}),
        "labkit_is_local_run": is_local,
        "labkit_lab_name": lab.name,
        "labkit_callback_socket": str(socket_path),
        "labkit_controls": [
            {"name": name, "role": control.role}
            for name, control in get_known_controls().items()
            if name in plan.host_controls or (plan.matrix.needs_server and not control.host_wide)
        ],
        "labkit_host_wide": ",".join(plan.host_controls),
        "labkit_datasets": plan.datasets,
        "labkit_reported_variables": list_reported_variables(plan.variants),
        "labkit_link_rate": plan.matrix.link if plan.has_link else None,
        "labkit_cells": [job for job in plan.sent_jobs.values() if job["needs_server"]],
        **(extra_variables or {}),
    }
    write_untemplated_yaml(path, variables)


def _transcode_zstandard(files: Sequence[Path], directory: Path) -> dict[str, str]:
    """Return a gzip copy in `directory` for each of `files` that a host's Python may be too old to decompress."""
    copies = {}
    for index, file in enumerate(files):
        if get_compression_module(file) == ZSTANDARD:
            copy = directory / f"file{index}.gz"
            if not copy.exists():
                with open_dump(file) as source, gzip.open(copy, "wb", compresslevel=1) as target:
                    shutil.copyfileobj(source, target)
            copies[str(file)] = str(copy)
    return copies


def _build_instance_variables(plan: Plan, group: InstanceGroup, variant: Variant) -> dict[str, Any]:
    server = next(server for _, server in plan.matrix.locate_servers() if server.name == group.get_server_name(variant))
    return {
        "server_flavour": server.flavour,
        "server_version": server.version,
        "server_basedir": str(server.basedir) if server.basedir else None,
        **_build_role_variables(variant.controls),
        # As loose options: another series or flavour may lack some, and a report names those.
        "instance_base_settings": {f"loose_{name}": variant.settings[name] for name in variant.file_options},
        "instance_settings": variant.explicit_settings,
        "instance_seed": compute_storage_key(variant, server.name),  # one lab may hold several servers
    }


def _build_role_variables(choices: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return `choices`, which are options by control, as the role variables CONTROL_OPTION."""
    variables = {f"{name}_{key}": value for name, choice in choices.items() for key, value in choice.items()}
    list_controls = (get_known_controls()[name] for name in choices if get_known_controls()[name].is_list)
    return variables | {
        f"{control.name}_level": control.split_level(choices[control.name]["level"]) for control in list_controls
    }
