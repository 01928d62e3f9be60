"""Finds the controls' roles, in the collection and in the directories that LABKIT_CONTROLS lists."""

from __future__ import annotations

import os
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError

MANIFEST_FILE = "control.yml"


def find_control_roles(collection_directory: Path) -> dict[Path, str]:
    """Return the name to pass to include_role for each control's directory, in the order of application.

    The built-in controls are those under `collection_directory`.
    """
    manifests = collection_directory.glob(f"roles/*/{MANIFEST_FILE}")
    roles = {path.parent: f"labkit.lab.{path.parent.name}" for path in manifests}
    for directory in dict.fromkeys(filter(None, os.environ.get("LABKIT_CONTROLS", "").split(os.pathsep))):
        role_directories = [path.parent for path in Path(directory).expanduser().absolute().glob(f"*/{MANIFEST_FILE}")]
        if not role_directories:
            raise TargetError(f"LABKIT_CONTROLS names {directory}, but there is no {directory}/NAME/{MANIFEST_FILE}")
        for role_directory in role_directories:
            if role_directory.name in (other.name for other in roles):
                raise TargetError(f"{role_directory}: there is already a control called {role_directory.name}")
            # In a collection's playbook, Ansible treats a path without a dot as one of the collection's roles,
            # and then does not load the role's own modules.
            roles[role_directory] = f"{role_directory}/./meta/.."
    return dict(sorted(roles.items(), key=lambda item: item[0].name))
