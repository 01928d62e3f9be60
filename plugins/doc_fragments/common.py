"""Documentation that several of the collection's plugins share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode, and report what it would change without changing the target.
  diff_mode:
    description: Returns the details of its changes in diff mode.
"""

    INTERNAL = r"""
options: {}
notes:
  - B(Internal.) Only labkit's own roles and playbooks call this plugin. Its options and results may change in any
    release.
"""

    SERVER = r"""
options:
  server:
    description: The fact C(labkit_server), which describes the server to act on.
    type: dict
    required: true
"""

    LOGIN = r"""
options:
  socket:
    description: The server's Unix socket. By default, the address comes from the option files or the environment.
    type: str
  user:
    description: The user to log in as. By default, the one in the option files, or else the system user.
    type: str
  defaults_file:
    description: The only option file to read. By default, the system's option files and C(~/.my.cnf) are read.
    type: path
"""

    PROOF = r"""
options:
  server:
    description: The fact C(labkit_server), which describes the server to probe.
    type: dict
    required: true
  level:
    description: The level of the control that the server is expected to be at.
    type: str
    required: true
"""
