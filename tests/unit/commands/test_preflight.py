import random

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.database.accounts import Account
from ansible_collections.labkit.lab.plugins.module_utils.preflight.clients import find_account
from ansible_collections.labkit.lab.plugins.module_utils.preflight.report import build_breakage
from labkit.errors import BadInputError
from labkit.preflight import PreflightResult, parse_request


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tls"], "expected CONTROL=LEVEL"),
        (["tls=requird"], "required"),
        (["selinux=enforcing"], "selinux"),
        (["tls=required", "tls_level=mutual"], "given twice"),
        (["tls_version=TLSv1.3"], "add tls=LEVEL"),
        (["auth=totp"], "add auth_users="),
        (["tls=required", "--duration", "soon"], "is not a duration"),
        (["tls=required", "-psecret"], "give -p alone"),
    ],
)
def test_preflight_exits_2_on_invalid_arguments_before_connecting(labkit, arguments, message):
    result = labkit("preflight", "--socket", "absent.sock", *arguments)
    assert result.returncode == 2 and message in result.stderr and "secret" not in result.stderr


def test_parse_request_returns_levels_or_raises_bad_input_for_any_arguments():
    rng = random.Random(16)
    names, values = (
        ["tls", " auth", "audit_level", "auth_users", "tls_version", "é", ""],
        ["off", "totp", "TLSv1.3", ",", "="],
    )
    valid_count = 0
    for _ in range(500):
        arguments = [
            rng.choice(names) + rng.choice(("=", " = ", "")) + rng.choice(values) for _ in range(rng.choice((1, 1, 2)))
        ]
        try:
            request = parse_request(arguments)
        except BadInputError:
            continue
        valid_count += 1
        assert all(settings["level"] for settings in request.values())
    assert valid_count


def test_text_shows_no_control_character_of_an_account_name():
    record = {"breakages": [build_breakage("tls", "a\x1b[2J\nb@%", "connects in plaintext")], "notes": []}
    text = PreflightResult({"db1": record}, {}, ()).render_text()
    assert "\x1b" not in text and text.count("\n") == 2


def test_exit_status_is_2_if_a_host_was_not_checked():
    assert PreflightResult({"db1": {"breakages": [], "notes": []}}, {"db2": "unreachable"}, ()).exit_status == 2


@pytest.mark.parametrize(
    ("host", "is_socket", "expected"),
    [
        ("192.0.2.7", False, "app@192.0.2.7"),
        ("192.0.2.8", False, "app@192.0.2.%"),
        ("198.51.100.1", False, "app@198.51.100.0/255.255.255.0"),
        ("203.0.113.1", False, "app@%"),
        ("localhost", True, "@localhost"),
        ("localhost", False, "app@127.0.0.1"),
    ],
)
def test_find_account_prefers_the_most_specific_host(host, is_socket, expected):
    names = [("app", pattern) for pattern in ("%", "192.0.2.%", "192.0.2.7", "198.51.100.0/255.255.255.0", "127.0.0.1")]
    accounts = [Account(*name, (), False, False, False) for name in [*names, ("", "localhost")]]
    assert str(find_account(accounts, host, is_socket=is_socket)) == expected
