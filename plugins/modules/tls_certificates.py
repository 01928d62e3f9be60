#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: tls_certificates
short_description: Provide a server's TLS certificates
description:
  - Issues or renews the certificates, installs those that the user provides, or keeps those that a managed server
    already has.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  settings:
    description:
      - The role's variables without their prefix, as C(__tls_request) in its C(vars/main.yml) has them.
      - If they have a C(ca_dir), the module's action plugin updates that directory and signs the host's certificate.
    type: dict
    required: true
  replication_names:
    description: The names and addresses under which replicas connect to the server.
    type: list
    elements: str
    default: []
  signed_certificate:
    description: The certificate that answers the RV(signing_request) of an earlier call. The action plugin sets it.
    type: str
  secrets:
    description: The secret values in O(settings), to keep out of the output. The action plugin sets it.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Provide a server's TLS certificates
  labkit.lab.tls_certificates:
    server: "{{ labkit_server }}"
    settings: "{{ __tls_request }}"
"""

RETURN = r"""
options:
  description: The server options that name the files. It is empty if the server's own configuration names them.
  returned: success
  type: dict
signing_request:
  description: The C(csr) and C(names) of a certificate that the CA in C(tls_ca_dir) must issue, or null.
  returned: success
  type: dict
"""

from ansible_collections.labkit.lab.plugins.module_utils.controls.tls.certificate_files import CertificateFiles
from ansible_collections.labkit.lab.plugins.module_utils.module import (
    SECRETS_OPTION_SPEC,
    SERVER_OPTION_SPEC,
    Arguments,
    Result,
    run_module,
)
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {
    "server": SERVER_OPTION_SPEC,
    "settings": {"type": "dict", "required": True},
    "replication_names": {"type": "list", "elements": "str", "default": []},
    "signed_certificate": {"type": "str"},
    "secrets": SECRETS_OPTION_SPEC,
}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    files = CertificateFiles(Server.from_fact(arguments["server"]), arguments["settings"], check_mode)
    options = files.provide(arguments["replication_names"], arguments["signed_certificate"])
    return {
        "changed": bool(files.changes),
        "diff": {"prepared": "".join(f"{change}\n" for change in files.changes)},
        "options": options,
        "signing_request": files.signing_request,
    }


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
