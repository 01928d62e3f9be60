import re
import subprocess
from pathlib import Path

from tests.support import DATA


def test_help_imports_no_slow_dependency(labkit):
    import_log = labkit.run_command("labkit", "--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "click" in import_log
    assert not re.findall(
        r"\| +(numpy|scipy|pydantic|ansible|ansible_runner|jinja2|yaml|rich)$", import_log, re.MULTILINE
    )


def test_report_exits_1_without_traceback_when_stdout_is_full():
    run_directory = DATA / "stored/79e8b17/finished-run/run"
    with Path("/dev/full").open("w") as full_device:
        result = subprocess.run(
            ["labkit", "report", run_directory], stdout=full_device, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (result.returncode, result.stderr) == (1, "labkit: [Errno 28] No space left on device\n")


def test_doctor_exits_2_when_the_open_file_limit_is_too_low(tmp_path):
    result = subprocess.run(["sh", "-c", "ulimit -n 40; labkit doctor"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "ulimit -n" in result.stderr) == (2, True)
