"""The client of labkit's callback server, for the actions `send_message` and `run_benchmark`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Client
from typing import Any


@contextmanager
def connect_callback_socket(socket_path: str, machine: str) -> Iterator[Callable[[Mapping[str, object]], Any]]:
    """Connect to `socket_path`. Yield a function that sends a message on behalf of `machine` and returns the reply."""
    with Client(str(socket_path), "AF_UNIX") as connection:

        def send_message(message: Mapping[str, object]) -> Any:
            connection.send_bytes(json.dumps({**message, "machine": machine}).encode())
            return json.loads(connection.recv_bytes())

        yield send_message
