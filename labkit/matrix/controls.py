"""Discovers the controls: every role that has a `control.yml`. Levels and options come from its argument spec."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.plugin_utils.control_roles import MANIFEST_FILE, find_control_roles
from labkit.errors import BadInputError
from labkit.paths import COLLECTION_DIRECTORY

_ARGUMENT_SPECS_FILE = "meta/argument_specs.yml"
EMPTY_LIST_LEVEL = "none"  # the level of a list-valued control whose list is empty
# Variant keys and variable prefixes.
_RESERVED_NAMES = ("settings", "settings_file", "budget", "labkit", "instance", "server")


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class OptionConflict(_StrictModel):
    """Option values of one control that cannot be combined."""

    options: dict[str, Any]
    reason: str


class Incompatibility(_StrictModel):
    """Levels of host-wide controls that no host can have together."""

    has: dict[str, list[str]] = Field(min_length=1)
    lacks: dict[str, list[str]] = {}
    reason: str

    def is_violated_by(self, levels_by_control: Mapping[str, list[str]]) -> bool:
        """Return whether a variant's `levels_by_control` include all of `has` and none of `lacks`.

        A control in `lacks` that the variant does not name keeps the host's own level, so it is no violation.
        """
        has_all = all(set(levels) <= set(levels_by_control.get(name, ())) for name, levels in self.has.items())
        return has_all and all(
            name in levels_by_control and set(levels).isdisjoint(levels_by_control[name])
            for name, levels in self.lacks.items()
        )


class HostWideSpec(_StrictModel):
    """The `host_wide` section of a `control.yml`, which marks a control that changes the whole host."""

    same_boot: list[str] = []  # levels between which a host switches without a reboot
    relabel: list[str] = []  # a boot with one of these levels, after a boot with none, relabels the file systems
    refuses: list[Incompatibility] = []


class Control(_StrictModel):
    """A control, as declared by its role's argument spec and `control.yml`."""

    name: str
    role: str
    levels: tuple[str, ...] = Field(min_length=2)
    is_list: bool = False  # whether its level is a subset of `levels`
    options: dict[str, dict[str, Any]]
    # The fields below come from control.yml.
    summary: str
    required_together: list[list[str]] = []  # groups of option names
    changes_storage: bool = False  # if true, instances at different levels cannot share a loaded datadir
    unsupported: dict[str, str] = {}  # the reason, by server flavour
    priced_by: list[str] | None = None  # the only workloads whose performance it affects; None for all
    conflicts: list[OptionConflict] = []
    server_options: list[str] = []  # shell patterns of the options that are not taken from a `settings_file`
    host_wide: HostWideSpec | None = None

    @property
    def default_level(self) -> str | None:
        """The level in a variant that does not name the control. None if host-wide: the host is then left unchanged."""
        return None if self.host_wide else self.levels[0]

    def join_level(self, items: Iterable[str]) -> str:
        """Return the list-valued level `items` as one string for plans and reports, in the order of `levels`."""
        return "+".join(sorted(items, key=self.levels.index)) or EMPTY_LIST_LEVEL

    def split_level(self, level: str) -> list[str]:
        """Return the items of `level`, reversing `join_level`. A level that is not a list has one item."""
        return [item for item in level.split("+") if item != EMPTY_LIST_LEVEL] if self.is_list else [level]


@cache
def get_known_controls() -> dict[str, Control]:
    """Return the built-in controls and those in LABKIT_CONTROLS by name, in the order in which they are applied."""
    try:
        roles = find_control_roles(COLLECTION_DIRECTORY)
    except TargetError as error:
        raise BadInputError(str(error)) from None
    return {directory.name: _read_control(directory, role) for directory, role in roles.items()}


def _read_control(directory: Path, role: str) -> Control:
    """Return the control declared by the role in `directory`. Raise BadInputError for an invalid declaration."""
    name, prefix = directory.name, f"{directory.name}_"
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _RESERVED_NAMES:
        reserved = ", ".join(_RESERVED_NAMES)
        raise BadInputError(
            f"{directory}: a control's name must be lower-case letters, digits and _, and none of: {reserved}"
        )
    specs_path, manifest_path = directory / _ARGUMENT_SPECS_FILE, directory / MANIFEST_FILE
    try:
        spec = _read_yaml_mapping(specs_path)["argument_specs"]["configure"]
        options = {key.removeprefix(prefix): option for key, option in spec["options"].items()}
        level = options.pop("level")
        levels = level["choices"]
    except KeyError, TypeError, AttributeError:
        raise BadInputError(
            f"{specs_path}: argument_specs.configure.options.{prefix}level.choices must list the levels"
        ) from None
    if any(isinstance(level, bool) for level in levels):
        raise BadInputError(f'{specs_path}: quote the levels "off" and "on", which YAML reads as booleans')
    spec_fields = {"name": name, "role": role, "levels": levels, "is_list": level.get("type") == "list"}
    try:
        control = Control.model_validate({**_read_yaml_mapping(manifest_path), **spec_fields, "options": options})
    except ValidationError as error:
        first_error = error.errors()[0]
        path = specs_path if first_error["loc"][0] in (*spec_fields, "options") else manifest_path
        raise BadInputError(f"{path}: {'.'.join(map(str, first_error['loc']))}: {first_error['msg']}") from None
    if control.is_list and not control.host_wide:
        raise BadInputError(f"{specs_path}: only a host-wide control's level can be a list")
    if control.host_wide and (
        unknown_levels := {*control.host_wide.same_boot, *control.host_wide.relabel} - set(levels)
    ):
        raise BadInputError(f"{manifest_path}: host_wide: {min(unknown_levels)} is not one of the levels")
    return control


def _read_yaml_mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise BadInputError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise BadInputError(f"{path}: keys and values are expected here")
    return content
