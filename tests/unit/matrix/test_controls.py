"""Controls from a directory that LABKIT_CONTROLS names."""

import os

import pytest

from tests.support.outside_controls import CONNECTION_LIMIT_MATRIX, copy_example_controls


@pytest.fixture
def controls_directory(tmp_path):
    return copy_example_controls(tmp_path)


def run_plan_command(labkit, *directories):
    labkit.write_matrix(CONNECTION_LIMIT_MATRIX)
    return labkit("matrix", "plan", LABKIT_CONTROLS=os.pathsep.join(map(str, directories)))


def test_external_control_is_unknown_unless_its_directory_is_listed(labkit, controls_directory):
    assert run_plan_command(labkit, controls_directory).returncode == 0
    assert 'unknown key "connection_limit"' in run_plan_command(labkit).stderr


@pytest.mark.parametrize(
    ("file_name", "old_text", "new_text", "message"),
    [
        ("control.yml", "summary", "sumary", "control.yml: summary: Field required"),
        ("control.yml", "a limit", "[a limit", "control.yml: while parsing"),
        ("meta/argument_specs.yml", '"off", "on"', "off, on", 'quote the levels "off" and "on"'),
        ("meta/argument_specs.yml", "configure", "main", "connection_limit_level.choices must list the levels"),
    ],
)
def test_plan_reports_file_and_cause_of_invalid_control_declaration(
    labkit, controls_directory, file_name, old_text, new_text, message
):
    path = controls_directory / "connection_limit" / file_name
    path.write_text(path.read_text().replace(old_text, new_text))
    result = run_plan_command(labkit, controls_directory)
    assert result.returncode == 2
    assert message in result.stderr


def test_plan_rejects_wrong_controls_directory_and_duplicate_name(labkit, controls_directory):
    assert "but there is no" in run_plan_command(labkit, controls_directory / "connection_limit").stderr
    (controls_directory / "connection_limit").rename(controls_directory / "tls")
    assert "there is already a control called tls" in run_plan_command(labkit, controls_directory).stderr
