"""The record of how a host was before a rollout. It exists from the preflight until the commit or the rollback."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from ..database.grant_rows import GrantRows, read_grant_rows, restore_grant_rows
from ..database.replication import Channel, ChannelTls
from ..managed.runtime_state import RuntimeState
from ..server import Server
from ..sql import Session
from ..system.files import read_text_or_empty, write_atomic
from .controls import CONTROL_TYPES, get_requests_path


class SavedFile(TypedDict):
    text: str
    mode: int
    owner: str


class SavedChannel(TypedDict):
    tls: ChannelTls
    threads: list[str]


class JournalData(TypedDict):
    is_started: bool  # the running server may have been changed
    files: dict[str, SavedFile]  # by path
    users: dict[str, GrantRows]
    channels: dict[str, SavedChannel]
    runtime_state: RuntimeState | None
    was_running: bool  # at the latest preflight


class Journal:
    """The journal of `server`. One that an interrupted play left is continued, so a rollback undoes that play too."""

    def __init__(self, server: Server) -> None:
        self._server, self._path = server, server.home / "rollout.json"
        text = read_text_or_empty(self._path)
        self.exists = bool(text)
        self.data: JournalData = (
            json.loads(text)
            if text
            else JournalData(
                is_started=False, files=self._read_files(), users={}, channels={}, runtime_state=None, was_running=False
            )
        )

    def save(self) -> None:
        write_atomic(self._path, json.dumps(self.data), fsync=self.data["is_started"])
        self.exists = True

    def start(self) -> None:
        self.data["is_started"] = True
        self.save()

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)
        self.exists = False

    def list_changed_files(self) -> list[Path]:
        saved, current = self.data["files"], self._read_files()
        return [Path(path) for path in sorted({*saved, *current}) if saved.get(path) != current.get(path)]

    def restore_files(self, *, includes_staged: bool) -> None:
        """Return the files to their saved state: the staged options too, if `includes_staged` is set."""
        for path in self.list_changed_files():
            if includes_staged or path.parent not in (self._server.option_dir, self._server.manifest_dir):
                if saved := self.data["files"].get(str(path)):
                    write_atomic(path, saved["text"], saved["mode"], saved["owner"], fsync=True)
                else:
                    path.unlink()

    def save_users(self, admin: Session, users: Iterable[str]) -> None:
        for user in set(users) - self.data["users"].keys():
            self.data["users"][user] = read_grant_rows(admin, self._server.traits, user)
        self.save()

    def forget_users(self, users: Iterable[str]) -> None:
        """Keep a rollback from restoring the accounts of `users`."""
        for user in users:
            self.data["users"].pop(user, None)
        self.save()

    def restore_users(self, admin: Session) -> None:
        if self.data["users"]:
            restore_grant_rows(admin, self._server.traits, self.data["users"])

    def save_channel(self, name: str, tls: ChannelTls, threads: list[str]) -> None:
        """Record the state of the channel `name`. Once the rollout has started, an earlier record is kept."""
        if name not in self.data["channels"] or not self.data["is_started"]:
            self.data["channels"][name] = SavedChannel(tls=tls, threads=threads)

    def list_expected_threads(self, channel: Channel) -> list[str]:
        """Return the started threads of `channel`, and those that an interrupted rollout stopped or caused to fail."""
        saved = self.data["channels"].get(channel.name)
        stopped = [
            thread
            for thread in (saved["threads"] if saved else ())
            if self.data["is_started"] or thread in channel.failed_threads
        ]
        return sorted({*channel.started_threads, *stopped})

    def _read_files(self) -> dict[str, SavedFile]:
        server = self._server
        paths = [
            *server.option_dir.glob("*.cnf"),
            *server.manifest_dir.glob("[!.]*"),
            get_requests_path(server),
            *(path for control in CONTROL_TYPES.values() for path in control.list_files(server)),
        ]
        return {
            str(path): SavedFile(text=read_text_or_empty(path), mode=path.stat().st_mode & 0o777, owner=path.owner())
            for path in paths
            if path.is_file()
        }
