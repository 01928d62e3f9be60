from ansible_collections.labkit.lab.plugins.module_utils.prerequisites import PrerequisiteResult
from labkit.doctor import MachineDiagnosis, format_diagnosis


def build_diagnosis(*missing):
    findings = [
        PrerequisiteResult(name, "missing", "", f"get {name}")
        if name in missing
        else PrerequisiteResult(name, "ready", "")
        for name in ("cache", "pymysql", "sysbench", "mariadb", "mysql", "php")
    ]
    return MachineDiagnosis("db", findings)


def test_format_diagnosis_lists_fixes_and_accepts_a_machine_with_one_flavour():
    output = format_diagnosis(build_diagnosis("mysql", "php"))
    assert output.endswith("For mysql: get mysql\nFor php: get php\ndb can run a matrix.")


def test_can_run_is_false_without_any_flavour_or_without_sysbench():
    assert not build_diagnosis("mysql", "mariadb").can_run
    assert not build_diagnosis("sysbench").can_run
