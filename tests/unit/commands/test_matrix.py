"""`labkit matrix init`, `plan`, and the validation that `run` does before it starts."""

import re
from pathlib import Path

import pytest

from labkit.matrix.loader import BUILT_IN_MATRIX_PATH

TWO_VARIANTS = "variants: {a: , b: {tls: required}}\n"


@pytest.mark.parametrize(
    ("line", "expected_cause"),
    [
        ("precison: 1%", "precision"),
        ("settings: {innodb_buffer_pool_size: 900T}", "memory"),
        ("workloads: {name: oltp_insert, tables: 1000, rows: 2000000000}", "disk"),
    ],
)
def test_run_rejects_an_invalid_matrix_before_creating_anything(labkit, line, expected_cause):
    labkit.write_matrix(TWO_VARIANTS + line)
    result = labkit("matrix", "run", "--out", "out")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(rf"labkit: matrix\.yml:2:\d+: .*{expected_cause}.*\n", result.stderr)
    assert not (labkit.directory / "out").exists()
    assert not labkit.list_orphans()


@pytest.mark.parametrize("arguments", [["absent.yml"], ["--precision", "1"], ["--time-limit", "soon"]])
def test_plan_names_an_invalid_argument_in_its_error(labkit, arguments):
    result = labkit("matrix", "plan", *arguments)
    assert result.returncode == 2
    assert result.stderr.startswith(f"labkit: {arguments[0]}: ")


def test_init_writes_the_built_in_matrix_unless_the_file_exists(labkit):
    built_in_plan = labkit("matrix", "plan")
    assert labkit("matrix", "init").returncode == 0
    matrix_file = labkit.directory / "matrix.yml"
    assert matrix_file.read_text() == BUILT_IN_MATRIX_PATH.read_text()
    assert "# " in matrix_file.read_text()
    assert labkit("matrix", "plan").stdout.split("Time:")[0] == built_in_plan.stdout.split("Time:")[0] != ""
    matrix_file.write_text("mine")
    assert labkit("matrix", "init").returncode == 2
    assert matrix_file.read_text() == "mine"


def test_plan_prints_variants_skips_and_resource_estimates(labkit):
    toy = labkit.directory / "controls/toy"
    (toy / "meta").mkdir(parents=True)
    (toy / "control.yml").write_text("{summary: a toy, unsupported: {mysql: it has no such plugin}}")
    spec = "argument_specs: {configure: {options: {toy_level: {choices: ['off', 'on']}}}}"
    (toy / "meta/argument_specs.yml").write_text(spec)
    matrix = Path("mes essais é.yml")
    (labkit.directory / matrix).write_text(
        "servers: [mariadb, mysql:8.4]\nworkloads: {name: oltp_insert, threads: [1, 8]}\n"
        "variants: {a: , b: {toy: on, budget: 5%}, c: {settings: {report_password: hunter2}}}"
    )
    result = labkit("matrix", "plan", matrix, "--time-limit", "2 min", LABKIT_CONTROLS=str(toy.parent))
    assert result.returncode == 0, result.stderr
    for expected in (
        r"mariadb +b +toy: on, budget 5%",
        r"mysql:8.4 +\(twin\)",
        r"Skipped: mysql:8.4, b: it has no such plugin",
        r"oltp_insert, 8 threads",
        r"Time: .* after 2 min\n.*\nMemory: .*GiB.*\nDisk: .*GiB",
    ):
        assert re.search(expected, result.stdout), result.stdout
    assert "hunter2" not in result.stdout
    assert not labkit.list_orphans()


def test_plan_warns_when_no_workload_measures_a_variant(labkit):
    labkit.write_matrix("variants: {baseline: , two-factor: {auth: totp}}")
    assert "No workload in this matrix measures the cost of two-factor; add connect." in labkit("matrix", "plan").stdout
    labkit.write_matrix("servers: mysql\nvariants: {baseline: , two-factor: {auth: totp}}")
    assert "a run would measure nothing" in labkit("matrix", "plan").stdout


@pytest.mark.parametrize("existing_file", ["run.json", "thesis.txt"])
def test_run_rejects_an_output_directory_that_is_not_empty(labkit, existing_file):
    (labkit.directory / "out").mkdir()
    (labkit.directory / "out" / existing_file).write_text("mine")
    assert labkit("matrix", "run", "--out", "out").returncode == 2
    assert [path.read_text() for path in (labkit.directory / "out").iterdir()] == ["mine"]


def test_plan_rejects_conflicting_control_options(labkit):
    labkit.write_matrix("variants: {baseline: , oath: {auth: {level: totp, module: oath, prompts: code_only}}}")
    result = labkit("matrix", "plan")
    assert result.returncode == 2
    assert "pam_oath cannot limit the guesses" in result.stderr
