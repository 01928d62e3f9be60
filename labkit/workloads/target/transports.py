"""TLS arguments for PyMySQL. They are in a separate module, so that other programs start without importing `ssl`."""

from __future__ import annotations

import ssl
from typing import Any


def build_tls_arguments(login: dict[str, str], *, with_certificate: bool = True) -> dict[str, Any]:
    """Return the TLS arguments of `pymysql.connect` for `login`, with a client certificate if `with_certificate`.

    By default PyMySQL would negotiate TLS, and build an SSL context for each connection.
    """
    if "ssl-ca" not in login:
        # Deferred, because mysqlclient's Python may lack PyMySQL.
        from ansible_collections.labkit.lab.plugins.module_utils.sql import PLAINTEXT_ARGUMENTS

        return PLAINTEXT_ARGUMENTS
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # a user's certificate names their own server, not the lab's address
    context.load_verify_locations(login["ssl-ca"])
    if with_certificate:
        context.load_cert_chain(login["ssl-cert"], login["ssl-key"])
    return {"ssl": context}
