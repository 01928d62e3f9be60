"""scripts/run-jobs decides whether CI passes."""

import os
import subprocess
import time

from tests.support import ROOT


def run_jobs(commands, **variables):
    return subprocess.run(
        [ROOT / "scripts/run-jobs", "1"],
        input=commands,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_failed_job_fails_the_run_and_later_jobs_still_start(tmp_path):
    process = run_jobs(f"false\ntouch {tmp_path}/ran\n", LABKIT_LATEST_JOB_START=str(int(time.time()) + 3600))
    assert process.returncode and "FAILED" in process.stdout
    assert (tmp_path / "ran").exists()


def test_a_job_after_the_cut_off_is_named_and_not_run(tmp_path):
    process = run_jobs(f"touch {tmp_path}/ran\n", LABKIT_LATEST_JOB_START="1")
    assert (process.returncode, process.stdout) == (0, f"NOT RUN, for lack of time: touch {tmp_path}/ran\n")
    assert not (tmp_path / "ran").exists()


def test_the_failure_log_has_the_output_of_failed_jobs_only(tmp_path):
    failure_log = tmp_path / "failures"
    run_jobs("echo passing\nsh -c 'echo cause; false'\n", LABKIT_FAILURE_LOG=str(failure_log))
    assert failure_log.read_text() == "cause\nFAILED: sh -c echo cause; false\n"
