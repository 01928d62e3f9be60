"""However a run ends, its finished blocks are kept and its lab is removed."""

import json
import os
import signal
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from ansible_collections.labkit.lab.plugins.module_utils.system import processes
from tests.support.waiting import wait_until

# The precision is out of reach, so it runs until it is stopped. A block lasts 6.5 times as long as its restarts,
# which a small redo log and buffer pool keep short.
ENDLESS = """
variants: {baseline: {}, other: {}}
settings: {innodb_log_file_size: 4M, innodb_buffer_pool_size: 8M}
workloads: {name: oltp_point_select, tables: 1, rows: 1000, threads: 1}
precision: 0.001%
time_limit: 10m
"""
# Fills the run's file system once it holds two blocks, and copies the run out of the mount namespace.
FILL_DISK_SCRIPT = """
mount -t tmpfs -o size=1m none small || exit 9
labkit matrix run --out small/run & run=$!
while kill -0 $run && [ "$(grep -so '"kind":"block"' small/run/records.jsonl | wc -l)" -lt 2 ]; do sleep 0.2; done
cat /dev/zero >small/filler 2>/dev/null
wait $run; status=$?
cp -r small/run . && exit $status
"""
FILL_CACHE_SCRIPT = """
mount -t tmpfs -o size=1600m none cache/labkit/labs || exit 9
labkit matrix run --out run & run=$!
while kill -0 $run && ! grep -qs '"kind":"provisioned"' run/records.jsonl; do sleep 0.2; done
cat /dev/zero >cache/labkit/labs/filler 2>/dev/null
wait $run
"""


def read_blocks(run):
    records = run / "records.jsonl"
    return records.read_text().count('"kind":"block"') if records.exists() else 0


def start_endless_run(labkit, blocks, matrix=ENDLESS):
    labkit.write_matrix(matrix)
    process = labkit.start("matrix", "run", "--out", "run")
    wait_until(lambda: read_blocks(labkit.directory / "run") >= blocks or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    return process


def read_report(labkit, run="run"):
    return json.loads(labkit("report", run, "--format", "json").stdout)


def test_a_killed_run_is_taken_down_reported_and_resumed(labkit):
    process = start_endless_run(labkit, 2)
    assert "still writing" in labkit("matrix", "run", "--out", "run", "--resume").stderr
    process.kill()
    process.communicate()
    wait_until(lambda: not labkit.list_orphans(), 120)
    with (labkit.directory / "run/records.jsonl").open("a") as records:
        records.write('{"kind":"block","cut sho')
    kept = read_blocks(labkit.directory / "run") - 1
    assert read_report(labkit)["results"][0]["blocks"] == kept
    assert "did not finish" in labkit("report", "run").stdout

    labkit.write_matrix(ENDLESS.replace("rows: 1000", "rows: 1001"))
    refused = labkit("matrix", "run", "--out", "run", "--resume")
    assert (refused.returncode, "matrix has changed" in refused.stderr) == (2, True)

    labkit.write_matrix("# a new comment\n" + ENDLESS)
    resumed = labkit("matrix", "run", "--out", "run", "--resume", "--precision", "90%", "--time-limit", "20m")
    assert resumed.returncode == 0, resumed.stdout + resumed.stderr
    report = read_report(labkit)
    assert report["finished"]
    assert report["results"][0]["blocks"] == read_blocks(labkit.directory / "run") >= max(4, kept)
    repeated = labkit("matrix", "run", "--out", "run", "--resume")
    assert (repeated.returncode, "setting up" in repeated.stderr) == (0, False)


def test_a_crashed_server_a_second_run_and_ctrl_c(labkit):
    process = start_endless_run(labkit, 2, ENDLESS.replace("other: {}", "other: {}, third: {}"))
    (lab,) = labkit.labs.glob("run-*")
    assert "still active" in labkit("clean").stdout

    def is_crash_recorded():
        for pid in processes.list_owned_pids(lab / "instance4"):
            processes.stop_processes([pid])
        return '"kind":"failure"' in (labkit.directory / "run/records.jsonl").read_text()

    wait_until(is_crash_recorded)
    second = labkit.start("matrix", "run", "--out", "second")
    assert "disturb each other" in second.stderr.readline()
    blocks = read_blocks(labkit.directory / "run")
    wait_until(lambda: read_blocks(labkit.directory / "run") > blocks + 1)
    ports = [json.loads(path.read_text())["port"] for path in labkit.labs.glob("*/*/instance.json")]
    assert len(set(ports)) == len(ports)
    for each in (second, process):
        each.send_signal(signal.SIGINT)
        stdout, stderr = each.communicate()
        assert (each.returncode, "Traceback" in stderr) == (130, False)
    assert labkit.list_orphans() == []
    report = read_report(labkit)
    blocks = {result["variant"]: result["blocks"] for result in report["results"]}
    assert blocks["other"] > blocks["third"] >= 2
    assert [failure["variant"] for failure in report["failures"]] == ["third"]
    assert "Another labkit run" in stdout


def test_clean_removes_what_a_power_cut_leaves_and_nothing_else(labkit):
    process = start_endless_run(labkit, 1)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    (watchdog,) = (
        int(pid) for pid in children if "labkit.orchestration.watchdog" in processes.get_command_line(int(pid))
    )
    os.kill(watchdog, signal.SIGKILL)
    process.kill()
    process.communicate()
    assert labkit.list_orphans()
    foreign = labkit.labs / "run-of-mine"
    foreign.mkdir()
    directory.create_lab(labkit.labs / "lab")
    assert labkit("clean").returncode == 0
    assert sorted(labkit.list_orphans()) == [labkit.labs / "lab", foreign]
    labkit("clean", "--all")
    assert labkit.list_orphans() == [foreign]


def test_a_full_disk_keeps_the_finished_blocks(labkit):
    labkit.write_matrix(ENDLESS)
    (labkit.directory / "small").mkdir()
    completed = labkit.run_command(
        "unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c", FILL_DISK_SCRIPT
    )
    assert (completed.returncode, "No space left" in completed.stderr, "Traceback" in completed.stderr) == (
        1,
        True,
        False,
    ), completed.stderr
    assert read_report(labkit)["results"]
    assert labkit.list_orphans() == []


def test_a_full_cache_disk_stops_the_run(labkit):
    labkit.write_matrix(ENDLESS.replace("oltp_point_select", "oltp_write_only"))
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    completed = labkit.run_command(*unshare, "sh", "-c", FILL_CACHE_SCRIPT)
    assert (completed.returncode, f"No space left on device: '{labkit.labs}'" in completed.stderr) == (1, True), (
        completed.stderr
    )
    assert processes.list_owned_pids(labkit.labs) == []
