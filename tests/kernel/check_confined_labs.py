"""Labs under AppArmor and then SELinux. The tests run in order on one host, which is restored at the end."""

import json

import pytest

from tests.kernel.plays import (
    MITOGEN_ENVIRONMENT,
    build_import_play,
    build_include_task,
    build_tasks_play,
    count_boots,
    run_plays,
)

HOME = "/var/lib/labkit/labs/lab/only"
HOST_PLAY = build_tasks_play(build_include_task("lsm", "host"), build_include_task("selinux", "host"))
DEFAULT_STACK = ["yama", "apparmor", "tomoyo", "landlock", "bpf", "ipe"]  # Debian's default, so no reboot is needed
SELINUX_STACK = ["yama", "selinux"]
MATRIX = """
variants:
  baseline: {lsm: [yama, selinux], selinux: enforcing}
  locked-down:
    {lsm: [yama, selinux], selinux: enforcing, tls: mutual, encryption: full, audit: queries, auth: totp, hardening: on}
workloads: {name: oltp_read_write, tables: 1, rows: 1000, threads: 1}
time_limit: 1s
"""


def read_host_state(guest):
    files = "/sys/kernel/security/lsm /etc/selinux/config /proc/sys/kernel/printk_ratelimit"
    return guest.run_shell(f"cat {files} /etc/default/grub.d/* 2>&1 || true; grep -c lsm= /boot/grub/grub.cfg || true")


def build_proof_tasks(role, name):
    """Return tasks that run the proof of `role` on the instance, and save it as `name` for `read_proof`."""
    copy_arguments = {"content": f"{{{{ {role}_proof | to_json }}}}", "dest": f"/tmp/{name}.json", "mode": "0644"}
    return [build_include_task(role, "prove"), {"copy": copy_arguments}]


def read_proof(guest, name):
    return json.loads(guest.run_shell(f"cat /tmp/{name}.json"))


def build_unconfine_tasks():
    """Return tasks that restart the server outside its domain or profile."""
    return [{"file": {"path": f"{HOME}/confined-by", "state": "absent"}}, build_include_task("instance", "start")]


@pytest.fixture(scope="module")
def original_state(bare_guest):
    bare_guest.run_shell("mkdir -m 777 /srv/open; echo open > /srv/open/file; chmod 644 /srv/open/file")
    return read_host_state(bare_guest)


def test_lsm_proof_reports_apparmor_as_confining_and_other_modules_as_loaded(bare_guest, original_state):
    proof_play = build_tasks_play(
        *build_proof_tasks("lsm", "confined"),
        *build_unconfine_tasks(),
        *build_proof_tasks("lsm", "unconfined"),
        hosts="instances",
    )
    instances = {"only": {"auth_level": "totp"}}
    run_plays(
        bare_guest,
        HOST_PLAY,
        build_import_play("lab.yml"),
        proof_play,
        build_import_play("down.yml"),
        lsm_level=DEFAULT_STACK,
        labkit_instances=instances,
    )

    confined, unconfined = read_proof(bare_guest, "confined"), read_proof(bare_guest, "unconfined")
    assert (confined["level"], confined["status"]) == ("+".join(DEFAULT_STACK), "pass")
    assert confined["details"]["confines"] == {module: module == "apparmor" for module in DEFAULT_STACK}
    assert confined["details"]["denials"] == []
    assert unconfined["status"] == "fail" and "apparmor is only loaded" in unconfined["evidence"]


@pytest.fixture(scope="module")
def read_selinux_proof(bare_guest, original_state):
    """Prove one instance in both modes, after a denial, in the wrong mode and unconfined. Return a reader by name."""
    boot_count = count_boots(bare_guest)
    read_command = f"mariadb --defaults-file={HOME}/admin.cnf -e \"SELECT LOAD_FILE('/srv/open/file')\""

    def build_set_level_task(level):
        return {"set_fact": {"selinux_level": level}}

    steps = [
        *build_proof_tasks("selinux", "permissive"),
        build_set_level_task("enforcing"),
        *build_proof_tasks("selinux", "wrong-mode"),
        build_include_task("selinux", "host"),
        {"command": read_command},
        *build_proof_tasks("selinux", "enforcing"),
        *build_proof_tasks("lsm", "stack"),
        *build_unconfine_tasks(),
        *build_proof_tasks("selinux", "unconfined"),
    ]
    run_plays(
        bare_guest,
        build_tasks_play(build_set_level_task("permissive"), *HOST_PLAY["tasks"]),
        build_import_play("internal_prepare_hosts.yml"),
        build_import_play("internal_provision_lab.yml"),
        build_tasks_play(*steps, hosts="instances"),
        build_import_play("down.yml"),
        lsm_level=SELINUX_STACK,
        labkit_instances={"only": {"selinux_level": "permissive"}},
    )
    assert count_boots(bare_guest) == boot_count + 1
    return lambda name: read_proof(bare_guest, name)


def test_selinux_proof_sees_probe_file_denied_only_when_enforcing(read_selinux_proof):
    permissive, enforcing = read_selinux_proof("permissive"), read_selinux_proof("enforcing")
    assert (permissive["status"], enforcing["status"]) == ("pass", "pass")
    assert "the server read a file" in permissive["evidence"]
    assert "the server was refused a file" in enforcing["evidence"]


def test_selinux_proof_fails_on_wrong_mode_or_unconfined_server(read_selinux_proof):
    assert read_selinux_proof("wrong-mode")["status"] == "fail"
    unconfined = read_selinux_proof("unconfined")
    assert unconfined["status"] == "fail"
    assert "not in mysqld_t" in unconfined["evidence"] and "the server read a file" in unconfined["evidence"]


def test_selinux_proof_reports_denial_since_previous_proof(read_selinux_proof):
    assert read_selinux_proof("permissive")["details"]["denials"] == []
    assert "SELinux refused the server: mysqld_t" in read_selinux_proof("enforcing")["details"]["notes"][0]


def test_lsm_proof_passes_with_selinux_stack(read_selinux_proof):
    stack = read_selinux_proof("stack")
    assert (stack["status"], stack["details"]["confines"]) == ("pass", {"selinux": True, "yama": False})


def test_matrix_run_measures_every_control_when_enforcing_and_restores_host(labkit, bare_guest, original_state):
    outcome = labkit.run_matrix(MATRIX, "-i", bare_guest.inventory, **MITOGEN_ENVIRONMENT)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert outcome.get_measured_variants() == {"locked-down"}
    assert {entry["status"] for entry in outcome.report["proofs"]} == {"pass"}
    assert "no other denials" in outcome.get_proof("locked-down", "selinux", "after")["evidence"]
    assert read_host_state(bare_guest) == original_state
    assert bare_guest.run_shell("ls /var/lib | grep labkit") == "labkit"


def test_matrix_run_skips_variant_when_kernel_lacks_its_module(labkit, bare_guest):
    boot_count = count_boots(bare_guest)
    matrix = "variants: {smack: {lsm: [smack]}, both: {lsm: [yama, smack]}}\nworkloads: {name: syscalls}"
    skipped = labkit.run_matrix(matrix, "-i", bare_guest.inventory, **MITOGEN_ENVIRONMENT).report["skipped"]
    assert "built without smack" in {entry["variant"]: entry["reason"] for entry in skipped}["smack"]
    assert count_boots(bare_guest) == boot_count
