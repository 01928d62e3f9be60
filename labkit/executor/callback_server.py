"""The Unix-socket server that the actions `labkit.lab.send_message` and `labkit.lab.run_benchmark` send messages to."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from types import TracebackType
from typing import Any, Self

CallbackMessage = dict[str, Any]  # a JSON object, which its handler converts to a declared type


class CallbackServer:
    """Listens at `socket_path`, and replies to each message with `handle_message(message)`, one at a time.

    If the handler raises an exception, the reply is None. The exception is kept in `error`, and raised again when the
    `with` block ends.
    """

    def __init__(
        self, socket_path: Path, handle_message: Callable[[CallbackMessage], Mapping[str, object] | None]
    ) -> None:
        self._listener = Listener(str(socket_path), "AF_UNIX", backlog=64)
        self._handle_message = handle_message
        self._lock = threading.Lock()
        self._is_closing = False
        self.error: Exception | None = None

    def __enter__(self) -> Self:
        self._accept_thread = threading.Thread(target=self._accept_connections, daemon=True)
        self._accept_thread.start()
        return self

    def __exit__(
        self, exception_type: type[BaseException] | None, _exception: object, _traceback: TracebackType | None
    ) -> None:
        self._is_closing = True
        Client(self._listener.address).close()  # unblocks accept()
        self._accept_thread.join()
        self._listener.close()
        with self._lock:
            if self.error and not exception_type:
                raise self.error

    def _accept_connections(self) -> None:
        while not self._is_closing:
            threading.Thread(target=self._serve_connection, args=[self._listener.accept()], daemon=True).start()

    def _serve_connection(self, connection: Connection[Any, Any]) -> None:
        with connection, suppress(EOFError, ConnectionError):
            while True:
                message = json.loads(connection.recv_bytes())
                with self._lock:
                    try:
                        reply = self._handle_message(message)
                    except Exception as error:
                        self.error, reply = error, None
                connection.send_bytes(json.dumps(reply).encode())
