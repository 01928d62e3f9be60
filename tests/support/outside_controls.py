"""Controls from outside the collection, and matrices that use them."""

import shutil

from tests.support import DATA, ROOT

HOST_CONTROLS = {"LABKIT_CONTROLS": str(DATA / "host-controls")}
MODES_MATRIX = "variants: {absent: {mode: absent}, lax: {mode: lax}, strict: {mode: strict}}\n"
CONNECTION_LIMIT_MATRIX = """
variants:
  baseline: {}
  limited: {connection_limit: {level: on, most: 7}}
  overridden: {connection_limit: on, settings: {max_user_connections: 0}}
workloads: {name: connect}
settings: {innodb_log_file_size: 16M}
time_limit: 1s
"""


def copy_example_controls(directory):
    return shutil.copytree(ROOT / "examples/controls", directory / "my controls")
