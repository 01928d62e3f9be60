"""Host-wide controls in a matrix and its plan, tested with two external controls."""

import json

import jsonschema
import pytest
import yaml

from tests.support.outside_controls import HOST_CONTROLS, MODES_MATRIX


def run_plan_command(labkit, matrix, *arguments):
    labkit.write_matrix(matrix)
    return labkit("matrix", "plan", *arguments, **HOST_CONTROLS)


def test_local_plan_skips_host_wide_variants(labkit):
    result = run_plan_command(labkit, "variants: {baseline: {}, tls: {tls: required}, strict: {mode: strict}}")
    assert (
        "strict: mode would change the whole host, and labkit never changes the machine that it runs" in result.stdout
    )
    assert "tls: required" in result.stdout
    assert "Reboots" not in result.stdout


def test_list_level_is_normalized_in_variant_names(labkit):
    result = run_plan_command(labkit, "axes: {stack: [NONE, Small, [rival, small]]}")
    assert [line.split(": ")[1] for line in result.stdout.splitlines() if line.startswith("Skipped")] == [
        "mariadb, baseline",
        "mariadb, stack=small",
        "mariadb, stack=small+rival",
    ]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ("variants: {a: {mode: strict, stack: [small]}}", ":1:16: variants.a.mode: strict needs mode in the stack"),
        ("variants: {a: {stack: [rival, mode]}}", "mode and rival do not stack"),
        ("axes: {mode: [lax, strict], stack: [mode, none]}", "axes give mode=strict,stack=none, but strict needs"),
        ("axes: {stack: [[small, mode], [mode, small]]}", "listed twice"),
        ("variants: {a: {stack: [none, small]}}", '"none" cannot be listed with other levels'),
        ("variants: {a: {stack: 'small, mode'}}", "Several values go in brackets"),
        (MODES_MATRIX + "laps: 3", "give an even number"),
    ],
)
def test_plan_rejects_invalid_host_wide_input(labkit, matrix, message):
    result = run_plan_command(labkit, matrix)
    assert result.returncode == 2
    assert message in result.stderr


def test_json_schema_accepts_lists_only_for_list_levels(labkit):
    schema = jsonschema.Draft7Validator(json.loads(labkit("schema", **HOST_CONTROLS).stdout))
    for valid_level in ("none", "[]", "small", "[small, Mode]", "{level: [small]}"):
        assert schema.is_valid(yaml.safe_load(f"variants: {{a: {{stack: {valid_level}}}}}")), valid_level
    assert schema.is_valid(yaml.safe_load("axes: {stack: [none, [small, mode]], mode: [lax, strict]}"))
    assert not schema.is_valid(yaml.safe_load("variants: {a: {stack: [smal]}}"))
    assert not schema.is_valid(yaml.safe_load("variants: {a: {mode: [lax]}}"))
