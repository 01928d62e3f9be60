"""Selects Mitogen as Ansible's strategy."""

import importlib.metadata
import os
from pathlib import Path


def is_mitogen_enabled() -> bool:
    """Return whether Mitogen may be used: unless the user sets ANSIBLE_STRATEGY."""
    return "ANSIBLE_STRATEGY" not in os.environ


def build_mitogen_environment() -> dict[str, str]:
    """Return the environment variables that select Mitogen's strategy, or none if Mitogen is disabled."""
    if not is_mitogen_enabled():
        return {}
    package_directory = Path(str(importlib.metadata.distribution("mitogen").locate_file("ansible_mitogen")))
    return {
        "ANSIBLE_STRATEGY_PLUGINS": str(package_directory / "plugins/strategy"),
        "ANSIBLE_STRATEGY": "mitogen_linear",
    }
