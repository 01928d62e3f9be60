"""The matrix key `servers`."""

import re
from typing import Any

from pydantic import field_validator

from ansible_collections.labkit.lab.plugins.module_utils.database.flavours.registry import FLAVOURS
from labkit.validation import ConfigModel, ExistingPath, FieldError, build_unknown_choice_error

EXAMPLE_SERVERS = ("mariadb", "mariadb:10.11", "mariadb:11.8", "mysql", "mysql:8.0", "mysql:8.4", "mysql:9")


class ServerChoice(ConfigModel):
    """A server to test. `name` is a flavour with an optional version, and `basedir` an existing installation."""

    name: str
    basedir: ExistingPath | None = None

    @classmethod
    def expand_short_form(cls, raw_value: Any) -> Any:
        if (
            isinstance(raw_value, dict)
            and len(raw_value) == 1
            and (flavour := next(iter(raw_value))).lower() in FLAVOURS
        ):
            # YAML reads "mysql: 8.4" as a mapping.
            return {"name": ":".join(filter(None, (flavour, str(raw_value[flavour] or ""))))}
        return {"name": raw_value} if isinstance(raw_value, str) else raw_value

    @field_validator("name")
    @classmethod
    def _validate_name(cls, name: str) -> str:
        flavour, version = split_server_name(name)
        if flavour not in FLAVOURS:
            raise build_unknown_choice_error("server", name, EXAMPLE_SERVERS)
        series = ".".join(version.split(".")[:2])
        if version and not (
            re.fullmatch(FLAVOURS[flavour].series_pattern, series) and re.fullmatch(r"\d+(\.\d+){0,2}", version)
        ):
            error = build_unknown_choice_error("server", name, EXAMPLE_SERVERS)
            raise FieldError(f"{error}, or another release from MariaDB 10.5 or MySQL 8.0")
        return name

    @property
    def flavour(self) -> str:
        return split_server_name(self.name)[0]

    @property
    def version(self) -> str:
        return split_server_name(self.name)[1]


def split_server_name(name: str) -> tuple[str, str]:
    """Return the flavour and the version in `name`.

    >>> split_server_name("MySQL 8.4"), split_server_name("mariadb")
    (('mysql', '8.4'), ('mariadb', ''))
    """
    flavour, version = re.findall(r"([a-z]*)[\s:-]*(.*)", name.strip().lower(), re.DOTALL)[0]
    return flavour, version


NO_SERVER = ServerChoice.model_construct(name="linux")  # replaces `servers` when no workload needs a server
