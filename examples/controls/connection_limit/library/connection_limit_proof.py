"""Prove the limit by opening one session too many."""

from contextlib import ExitStack

from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, run_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import SqlError

TOO_MANY_USER_CONNECTIONS = 1203


def probe(proof: Proof, server: Server, arguments: Arguments) -> None:
    limited, opened = arguments["level"] == "on", 0
    with ExitStack() as sessions:
        try:
            while opened <= arguments["most"]:
                sessions.enter_context(server.client())
                opened += 1
        except SqlError as error:
            if error.code != TOO_MANY_USER_CONNECTIONS or not opened:
                raise
    was_refused = opened <= arguments["most"]
    proof.expect(
        was_refused == limited, f"session {opened + was_refused} was {'refused' if was_refused else 'accepted'}"
    )
    if limited:
        proof.tell_reader("The limit on sessions does not bind administrators.")


if __name__ == "__main__":
    run_proof("connection_limit", {"most": {"type": "int", "required": True}}, probe)
