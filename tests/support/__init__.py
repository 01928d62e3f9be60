"""Paths and inputs that every tier shares."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data"
# The smallest matrix settings that still give an interval: three blocks of a few slices.
QUICK = "workloads: {name: oltp_read_write, tables: 1, rows: 1000, threads: 1}\ntime_limit: 1s\n"


def list_stored_fixtures(name):
    """Return the directory `name` of each release in tests/data/stored that has one."""
    directories = sorted(DATA.glob(f"stored/*/{name}"))
    assert directories, f"no release in tests/data/stored has {name}"
    return directories


def format_fixture_id(directory):
    return f"{directory.parent.name}-{directory.name}"
