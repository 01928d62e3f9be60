"""The parts of `--vm` that need no QEMU. tests/kernel/check_vm.py boots real guests."""

import json
import shutil

import pytest

from labkit.vm import debian, qemu, scratch, ssh
from tests.support import QUICK


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--vm", "debian11"], "give debian12, debian13 or a qcow2"),
        (["--vm", ""], "give debian12, debian13 or a qcow2"),
        (["--vm", "matrix.yml"], "not a qcow2 image"),
        (["--vm", "debian13", "-i", "matrix.yml"], "give one of them"),
        (["--vm-network"], "need --vm"),
        (["--vm", "debian13", "--vm-memory", "lots"], "not a size"),
        (["--vm", "debian13", "--vm-memory", "4096"], "less than the 1G"),
        (["--vm", "debian13", "--vm-memory", "900T"], "is available"),
        (["--vm", "debian13", "--vm-cpus", "9999"], "has only"),
        (["--vm", "debian13", "--vm-memory", "1G", "large.yml"], "M}` would fit"),
    ],
)
def test_run_rejects_invalid_vm_options_before_building(labkit, arguments, expected_message):
    labkit.write_matrix(QUICK)
    (labkit.directory / "large.yml").write_text(
        f"{QUICK}axes: {{tls: [off, required]}}\nsettings: {{innodb_buffer_pool_size: 512M}}"
    )
    result = labkit("matrix", "run", *arguments)
    assert result.returncode == 2 and expected_message in result.stderr, result.stderr
    assert not (labkit.directory / "labkit-runs").exists() and not (labkit.labs.parent / "guests").exists()


def test_run_rejects_a_cache_directory_with_a_comma(labkit, tmp_path):
    result = labkit("matrix", "run", "--vm", "debian13", XDG_CACHE_HOME=str(tmp_path / "a,b"))
    assert result.returncode == 2 and "comma" in result.stderr


def test_plan_succeeds_and_run_prints_the_install_command_without_qemu(labkit, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/apt-get").symlink_to(shutil.which("true"))
    plan_result, run_result = (
        labkit("matrix", subcommand, "--vm", "debian12", "--vm-memory", "3G", PATH=str(tmp_path / "bin"))
        for subcommand in ("plan", "run")
    )
    assert plan_result.returncode == 0 and "debian12" in plan_result.stdout and "test of function" in plan_result.stdout
    assert (
        run_result.returncode == 2
        and "apt-get install --no-install-recommends qemu-system-x86 qemu-utils" in run_result.stderr
    )
    assert not (labkit.directory / "labkit-runs").exists()


def test_build_command_restricts_the_network_by_default_and_forwards_on_loopback():
    isolated, networked = (
        " ".join(
            qemu.build_command(
                qemu.GuestHardware(1, 1 << 30, emulated=True, has_network=has_network), uses_cloud_init=False
            )
        )
        for has_network in (False, True)
    )
    assert "restrict=on" in isolated and "restrict=off" in networked and "hostfwd=tcp:127.0.0.1:" in networked


def test_format_sources_list_uses_the_first_local_mirror():
    mirrors = [("", "http://mirror.example/debian/"), ("-updates", "http://u.example/"), ("", "http://second.example/")]
    assert debian.format_sources_list("trixie", "main", mirrors) == "deb http://mirror.example/debian/ trixie main\n"
    assert not debian.format_sources_list("trixie", "main", mirrors[1:2])


def test_generate_keys_seeds_cloud_init_with_the_key_in_known_hosts(tmp_path):
    if not shutil.which("ssh-keygen"):
        pytest.skip("no SSH client")
    ssh.generate_keys(tmp_path, uses_cloud_init=True)
    marker, _, text = (tmp_path / "seed/user-data").read_text().partition("\n")
    assert marker == "#cloud-config"
    assert json.loads(text)["ssh_keys"]["ed25519_public"] in (tmp_path / "known_hosts").read_text()
    assert (tmp_path / "login_key").read_text().splitlines()[3] not in text


def test_remove_stale_directories_keeps_live_and_unmarked_directories(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with scratch.open_scratch_directory() as live_directory:
        stale_directory, unmarked_directory = (
            live_directory.with_name("labkit-guest-stale"),
            live_directory.with_name("labkit-guest-unmarked"),
        )
        shutil.copytree(live_directory, stale_directory)
        unmarked_directory.mkdir()
        assert scratch.has_guest_ended(stale_directory / "inventory.ini") and not scratch.has_guest_ended(
            live_directory / "inventory.ini"
        )
        assert sorted(scratch.remove_stale_directories()) == [
            f"Left {live_directory}: its run is still active",
            f"Removed {stale_directory}",
        ]
    assert list(live_directory.parent.iterdir()) == [unmarked_directory]
    assert scratch.has_guest_ended(live_directory / "inventory.ini") and not scratch.has_guest_ended(
        tmp_path / "hosts.ini"
    )
