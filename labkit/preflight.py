"""The controller's side of `labkit preflight`: its arguments, its servers and its output."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.controls.preflight_checks import (
    CHECKED_CONTROLS,
    PreflightRecord,
    run_preflight,
)
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.preflight.report import format_breakages
from labkit.errors import BadInputError
from labkit.formatting import sanitize_text
from labkit.matrix.controls import get_known_controls
from labkit.server_access import query_inventories
from labkit.validation import FieldError, parse_choice

type Request = dict[str, dict[str, Any]]  # the level and the options of each control

# The role variables that change what a level would break.
_OPTION_NAMES = ("tls_version", "tls_cipher", "auth_users", "hardening_keep_accounts", "hardening_test_database")


def parse_request(arguments: Sequence[str]) -> Request:
    """Parse `arguments`, each of which is CONTROL=LEVEL or VARIABLE=VALUE.

    >>> parse_request(["auth=totp", "auth_users=ann, bob"])
    {'auth': {'level': 'totp', 'users': [{'name': 'ann'}, {'name': 'bob'}]}}
    """
    request: Request = {}
    for argument in arguments:
        raw_name, equals, value = (part.strip() for part in argument.partition("="))
        try:
            if not equals:
                raise FieldError("expected CONTROL=LEVEL, such as tls=required")
            name = parse_choice("name", raw_name.removesuffix("_level"), (*CHECKED_CONTROLS, *_OPTION_NAMES))
            control, _, key = name.partition("_")
            if (key or "level") in request.setdefault(control, {}):
                raise FieldError(f"{name} is given twice")
            request[control][key or "level"] = _parse_value(name, value)
        except FieldError as error:
            raise BadInputError(f"{argument}: {error}") from None
    for control, settings in request.items():
        if "level" not in settings:
            raise BadInputError(f"{control} has options but no level", remedy=f"add {control}=LEVEL")
        if control == "auth" and settings["level"] != "password" and not settings.get("users"):
            raise BadInputError("auth changes only the accounts of the listed users", remedy="add auth_users=NAME,...")
    return request


def _parse_value(name: str, text: str) -> Any:
    controls, items = get_known_controls(), text.replace(",", " ").split()
    match name:
        case "tls_version":
            return parse_choice("version", text, controls["tls"].options["version"]["choices"])
        case "tls_cipher":
            return text
        case "auth_users":
            return [{"name": item} for item in items]
        case "hardening_keep_accounts":
            return items
        case "hardening_test_database":
            return parse_choice("value", text, ("drop_if_empty", "drop", "keep"))
    return parse_choice("level", text, controls[name].levels)


@dataclass(frozen=True)
class PreflightResult:
    records: Mapping[str, PreflightRecord]  # by server
    errors: Mapping[str, str]  # of the servers that could not be checked
    allowed_subjects: Collection[str]

    @property
    def exit_status(self) -> int:
        """2 if a server could not be checked, 1 if anything that is not allowed would break, and otherwise 0."""
        subjects = {breakage["subject"] for record in self.records.values() for breakage in record["breakages"]}
        return 2 if self.errors else int(not subjects <= set(self.allowed_subjects))

    def render_text(self) -> str:
        lines = [f"{name}: could not be checked: {error}" for name, error in sorted(self.errors.items())]
        for name, record in sorted(self.records.items()):
            allowed = [item for item in record["breakages"] if item["subject"] in self.allowed_subjects]
            blocking = format_breakages(item for item in record["breakages"] if item not in allowed)
            lines.append(f"{name}: {'the change would break:' if blocking else 'nothing that was seen would break'}")
            lines += [f"  {line}" for line in blocking]
            lines += [f"  Allowed to break: {line}" for line in format_breakages(allowed)]
            lines += [f"  Note: {note}" for note in record["notes"]]
        return "".join(f"{sanitize_text(line.replace(chr(10), ' '))}\n" for line in lines)

    def render_json(self) -> str:
        servers = [
            {
                "server": name,
                "breakages": [
                    {key: item[key] for key in ("control", "subject", "reason", "evidence", "hosts")}
                    | {"allowed": item["subject"] in self.allowed_subjects}
                    for item in record["breakages"]
                ],
                "notes": record["notes"],
            }
            for name, record in sorted(self.records.items())
        ]
        return json.dumps({"servers": servers, "errors": self.errors}, indent=2) + "\n"


def check_over_connection(login: ClientLogin, request: Request, duration_seconds: float) -> dict[str, PreflightRecord]:
    """Run the preflight on the server of `login`. Return its record, keyed by its address."""
    try:
        return {str(login): run_preflight(login.connect, request, duration_seconds)}
    except TargetError as error:
        raise BadInputError(f"{login} could not be checked: {error}") from None


def check_inventories(
    inventories: Sequence[Path], options: Mapping[str, str | None], request: Request, duration_seconds: float
) -> tuple[dict[str, PreflightRecord], dict[str, str]]:
    """Run the preflight on the hosts of `inventories` that `options` select. Return the records and the errors."""
    variables = {**options, "request": request, "duration": duration_seconds}
    return query_inventories(
        "internal_rollout_preflight.yml", inventories, "labkit_preflight", variables, PreflightRecord
    )
