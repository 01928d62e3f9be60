"""The desired state, boot arguments and denial parsing. tests/kernel covers them on real kernels."""

from pathlib import Path

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.controls.kernel.desired_state import (
    KernelConfig,
    compute_desired_state,
)
from ansible_collections.labkit.lab.plugins.module_utils.controls.kernel.transition import require_separate_kernel
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lsm.denials import parse_denials
from ansible_collections.labkit.lab.plugins.module_utils.lsm.state import LsmState


def build_kernel_config(order, *options):
    common = ("SECURITY_SELINUX", "SECURITY_YAMA", "SECURITY_LOCKDOWN_LSM", "INTEGRITY", "BPF_LSM")
    return KernelConfig(
        "6.1", f'CONFIG_LSM="{order}"\n' + "".join(f"CONFIG_{name}=y\n" for name in (*common, *options))
    )


def build_state(stack, mode="disabled"):
    return LsmState(frozenset(stack.split()), mode)


DEBIAN = build_kernel_config(
    "lockdown,yama,integrity,apparmor,selinux,smack,tomoyo,bpf", "SECURITY_APPARMOR", "SECURITY_TOMOYO"
)
RHEL = build_kernel_config("lockdown,yama,integrity,selinux,bpf", "SECURITY_SELINUX_BOOTPARAM")
DEFAULT_STATE = build_state("yama apparmor tomoyo bpf")
ENFORCING_STATE = build_state("yama selinux tomoyo bpf", "enforcing")


@pytest.mark.parametrize(
    ("initial_state", "selinux", "lsm", "expected_state"),
    [
        (DEFAULT_STATE, None, None, DEFAULT_STATE),
        (DEFAULT_STATE, "enforcing", None, ENFORCING_STATE),
        (DEFAULT_STATE, "disabled", None, DEFAULT_STATE),
        (ENFORCING_STATE, "disabled", None, DEFAULT_STATE),
        (ENFORCING_STATE, None, ["selinux"], build_state("selinux", "enforcing")),
        (DEFAULT_STATE, None, ["selinux"], build_state("selinux", "permissive")),
        (ENFORCING_STATE, None, [], build_state("")),
    ],
)
def test_compute_desired_state_changes_only_the_requested_levels_for_a_managed_server(
    initial_state, selinux, lsm, expected_state
):
    assert (
        compute_desired_state(initial_state, selinux, lsm, DEBIAN, "permissive", for_comparison=False) == expected_state
    )


def test_compute_desired_state_for_comparison_varies_only_selinux():
    disabled, enforcing = (
        compute_desired_state(DEFAULT_STATE, mode, None, DEBIAN, "", for_comparison=True)
        for mode in ("disabled", "enforcing")
    )
    assert disabled.stack ^ enforcing.stack == {"selinux"}


@pytest.mark.parametrize("configured", ["", "disabled"])
def test_compute_desired_state_returns_no_policy_when_selinux_is_not_configured(configured):
    assert (
        compute_desired_state(DEFAULT_STATE, None, ["selinux"], DEBIAN, configured, for_comparison=True).mode
        == "no policy"
    )


@pytest.mark.parametrize(
    ("selinux", "lsm", "reason"),
    [
        (None, ["smack"], "built without smack"),
        (None, ["selinux", "apparmor"], "only one of apparmor and selinux"),
        ("enforcing", ["yama"], "lsm lacks selinux"),
        ("disabled", ["selinux"], "lsm has selinux"),
    ],
)
def test_compute_desired_state_raises_with_the_reason_when_levels_are_impossible(selinux, lsm, reason):
    with pytest.raises(TargetError, match=f"cannot run here: .*{reason}"):
        compute_desired_state(DEFAULT_STATE, selinux, lsm, DEBIAN, "permissive", for_comparison=True)


@pytest.mark.parametrize(
    ("kernel", "stack", "arguments"),
    [
        (DEBIAN, "yama apparmor tomoyo bpf", ""),
        (DEBIAN, "bpf selinux yama", "lsm=lockdown,yama,integrity,selinux,bpf"),
        (DEBIAN, "", "lsm=lockdown,integrity"),
        (RHEL, "yama selinux bpf", ""),
        (RHEL, "yama bpf", "selinux=0"),
        (RHEL, "yama", "lsm=lockdown,yama,integrity selinux=0"),
    ],
)
def test_get_boot_arguments_returns_the_fewest_arguments_for_a_stack(kernel, stack, arguments):
    assert kernel.get_boot_arguments(frozenset(stack.split())) == arguments.split()


def test_require_separate_kernel_raises_when_the_boot_id_is_the_controllers():
    with pytest.raises(TargetError, match="cannot run here: Ansible runs on this same kernel"):
        require_separate_kernel(Path("/proc/sys/kernel/random/boot_id").read_text().strip())


def test_parse_denials_returns_only_selinux_and_apparmor_denials():
    lines = [
        'avc:  denied  { read open } for  pid=71 comm="one_connection" path="/srv/x" dev="vda1" ino=9 '
        "scontext=system_u:system_r:mysqld_t:s0 tcontext=system_u:object_r:var_t:s0 tclass=file permissive=1",
        'apparmor="DENIED" operation="open" class="file" profile="labkit-lab" name="/srv/x" pid=72 denied_mask="r"',
        'apparmor="STATUS" operation="profile_load" profile="unconfined" name="labkit-lab" pid=73',
        "avc:  granted  { setenforce } for  pid=74",
    ]
    assert [(denial.pid, denial.text) for denial in parse_denials(lines)] == [
        (71, "mysqld_t: read open on file /srv/x (var_t)"),
        (72, "labkit-lab: open r on /srv/x"),
    ]
