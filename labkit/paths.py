"""The paths of the Ansible collection and of labkit's cache."""

import os
from pathlib import Path

# The parent of ansible_collections/, in both a checkout and an installed wheel.
COLLECTIONS_ROOT = Path(__file__).parent.parent
COLLECTION_DIRECTORY = COLLECTIONS_ROOT / "ansible_collections/labkit/lab"


def get_cache_directory() -> Path:
    """Return labkit's cache directory as an absolute path.

    platformdirs is not used: it ignores a relative XDG_CACHE_HOME, and importing it slows every command's start-up.
    """
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "labkit"


def get_labs_directory() -> Path:
    """Return the directory that holds the local labs and each run's workspace."""
    return get_cache_directory() / "labs"
