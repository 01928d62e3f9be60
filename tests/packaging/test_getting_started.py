"""docs/getting-started.md, typed into one shell by an ordinary user with a fresh clone and an empty cache.

Its last step needs a real server: tests/hosts/check_getting_started.py runs that.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from tests.support import QUICK
from tests.support.checkout import copy_checkout
from tests.support.manual import read_code_blocks

NOBODY = 65534
# The guide's only command that is meant to exit with 1, for its findings.
AUDIT_COMMAND = "labkit audit"


@pytest.fixture(scope="module")
def home():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        copy_checkout(Path(name, "labkit"))
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", name], check=True)
        yield Path(name)
        processes.stop_processes(processes.list_owned_pids(Path(name)))


def run_shell(home, script):
    inherited = {key: value for key, value in os.environ.items() if re.search("(?i)cert|proxy|labkit_ports", key)}
    process = subprocess.run(
        ["bash", "-exc", script],
        cwd=home / "labkit",
        env={**inherited, "HOME": home, "PATH": os.defpath, "PYTHON": Path(sys.executable).resolve()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        **({"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}),
    )
    assert process.returncode == 0, process.stdout[-5000:] + process.stderr[-5000:]
    assert list((home / ".cache/labkit/labs").glob("[!.]*")) == []
    return process.stdout


def build_guide_script():
    """Return the guide's commands in order. The one change is a time limit in its matrix, whose default is 5 min."""
    *blocks, (_, playbook) = read_code_blocks("getting-started.md")
    assert "labkit.lab.tls" in playbook
    parts = {
        "sh": lambda text: text.replace(" && ", "\n"),  # bash -e ignores a failure on the left of &&
        "yaml": lambda text: f"labkit matrix init\ncat >matrix.yml <<'END'\n{text}time_limit: 1s\nEND\n",
    }
    script = "".join(parts[language](text) for language, text in blocks)
    return re.sub(rf"^{AUDIT_COMMAND} .*", r"\g<0> && exit 9 || test $? = 1", script, flags=re.MULTILINE)


def test_the_commands_of_the_guide_work_in_order(home):
    output = run_shell(home, build_guide_script())
    assert "can run a matrix." in output
    assert "Memory:" in output
    for server in ("mariadb", "mysql:8.4"):
        for threads in ("1 thread", "8 threads"):
            rows = "".join(
                rf"\n +{re.escape(name)} +pass +[\d,.]+ tx/s.*" for name in ("baseline", "locked-down", "(twin)")
            )
            assert re.search(rf"{server} \(.*\): oltp_read_write, {threads}{rows}", output), output
    assert output.count("--defaults-file=") == 2 * 4  # a client and an administrator for each instance
    assert "tls.weak-ciphers" in output
    assert list(home.glob("labkit/labkit-runs/*/report.html"))


def test_make_run_measures_the_matrix_in_the_checkout(home):
    matrix = "variants: {baseline: {}, both: {tls: required, encryption: full}}\n" + QUICK
    output = run_shell(home, f"cat >small.yml <<'END'\n{matrix}END\nmake run ARGS=small.yml")
    assert len(re.findall(r"pass +[\d,.]+ tx/s", output)) == 3
