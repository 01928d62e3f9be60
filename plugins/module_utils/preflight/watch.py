"""Samples a server's clients for a duration, across lost connections."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Callable

from ..errors import TargetError
from ..sql import Session
from .observer import ClientObserver

SAMPLE_INTERVAL_SECONDS = 0.25
_HISTORY_INTERVAL_SECONDS = 5
_RECONNECT_INTERVAL_SECONDS = 2


@dataclass
class ClientWatch:
    """A watch of the server that `session` is connected to. `reconnect` opens another session if that one is lost."""

    session: Session
    reconnect: Callable[[], Session]
    observer: ClientObserver = field(default_factory=ClientObserver)
    watched_seconds: float = 0
    disconnected_seconds: float = 0

    def run(self, duration_seconds: float) -> None:
        """Sample for `duration_seconds`, and at least once. SIGINT ends the watch early, and keeps its samples."""
        start_time = history_time = time.monotonic()
        self.observer.start(self.session)
        self._sample(with_history=True)
        try:
            while (now := time.monotonic()) < start_time + duration_seconds:
                time.sleep(SAMPLE_INTERVAL_SECONDS)
                is_history_due = now - history_time >= _HISTORY_INTERVAL_SECONDS
                history_time = now if is_history_due else history_time
                try:
                    self._sample(with_history=is_history_due)
                except TargetError:
                    self._reconnect_until(start_time + duration_seconds)
        except KeyboardInterrupt:
            self.session = self.reconnect()  # a query may have been cut short
        self.watched_seconds = time.monotonic() - start_time
        if duration_seconds:
            self._sample(with_history=True)

    def list_notes(self) -> list[str]:
        """Describe what the watch could have missed."""
        notes = [f"Watched for {self.watched_seconds:,.0f} s. A client that connects less often may be missing."]
        if not (self.observer.has_userstat or self.observer.has_performance_schema):
            notes.append(f"Sessions were sampled every {SAMPLE_INTERVAL_SECONDS} s, so a shorter one may be missing.")
        if self.disconnected_seconds:
            notes.append(f"The server could not be reached for {self.disconnected_seconds:,.0f} s of the watch.")
        return notes

    def _sample(self, *, with_history: bool) -> None:
        self.observer.sample_sessions(self.session)
        if with_history:
            self.observer.sample_history(self.session)

    def _reconnect_until(self, deadline: float) -> None:
        """Replace `session`. After `deadline` a failure is raised, since the checks need a session."""
        start_time = time.monotonic()
        while True:
            time.sleep(_RECONNECT_INTERVAL_SECONDS)
            try:
                self.session = self.reconnect()
                self.observer.start(self.session)
                break
            except TargetError:
                if time.monotonic() > deadline:
                    raise
        self.disconnected_seconds += time.monotonic() - start_time
