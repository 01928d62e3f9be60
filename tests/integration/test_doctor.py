import json
import os
import sys

LOCAL = f"ansible_connection=local ansible_python_interpreter={sys.executable}"


def test_this_machine_with_an_empty_cache_which_stays_empty(labkit, tmp_path):
    process = labkit("doctor", "--format", "json", XDG_CACHE_HOME=str(tmp_path / "new"))
    (machine,) = json.loads(process.stdout)
    statuses = {finding["name"]: finding["status"] for finding in machine["findings"]}
    assert (process.returncode, machine["can_run"], machine["host"]["cpus"]) == (0, True, os.cpu_count())
    assert statuses["pymysql"] == statuses["cache"] == "ready"
    assert {"mariadb", "mysql", "sysbench", "php", "lmbench", "namespaces", "link"} < statuses.keys()
    assert not (tmp_path / "new").exists()


def test_a_cache_that_cannot_be_used(labkit, tmp_path):
    (tmp_path / "file").touch()
    process = labkit("doctor", XDG_CACHE_HOME=str(tmp_path / "file"))
    assert process.returncode == 1
    assert "For cache: export XDG_CACHE_HOME=" in process.stdout


def test_an_inventory_with_a_usable_machine_and_one_without_python(labkit):
    (labkit.directory / "my hosts.ini").write_text(
        f"[machines]\nsound {LOCAL}\nbroken ansible_connection=local ansible_python_interpreter=/no/python\n"
        f"[others]\nleft-alone {LOCAL}\n"
    )
    process = labkit("doctor", "-i", "my hosts.ini")
    assert process.returncode == 1, process.stderr
    assert "sound can run a matrix." in process.stdout
    assert "broken cannot run a matrix." in process.stdout
    assert "/no/python" in process.stdout
    assert "left-alone" not in process.stdout


def test_an_inventory_that_is_absent_or_names_nothing(labkit):
    (labkit.directory / "hosts.yml").write_text("all: [")
    for name in ("hosts.yml", "absent.yml"):
        process = labkit("doctor", "-i", name)
        assert (process.returncode, process.stdout) == (2, "")
        assert name in process.stderr


def test_an_inventory_that_can_be_read_only_in_part_is_not_used(labkit):
    (labkit.directory / "hosts.ini").write_text(f"[machines]\nsound {LOCAL}\n[machines:vars]\nno value here\n")
    for command in (["doctor"], ["matrix", "plan"], ["audit"]):
        process = labkit(*command, "-i", "hosts.ini")
        assert (process.returncode, process.stdout) == (2, "")
        assert "hosts.ini" in process.stderr
