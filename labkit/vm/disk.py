"""Converts a tar of a root file system to a bootable disk image, under fakeroot, with no mount or loop device."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

SIZE_BYTES = 64 << 30  # the virtual size; the image is sparse
_SECTOR_BYTES = 512
_PARTITION_OFFSET_BYTES = 1 << 20  # GRUB's core image is stored before the only partition


def build_disk_image(scratch_directory: Path, output_path: Path) -> None:
    """Write a qcow2 image to `output_path` from the tar archive on standard input."""
    root, raw_path = scratch_directory / "root", scratch_directory / "raw"
    root.mkdir()
    subprocess.run(["tar", "--extract", "--numeric-owner", "--exclude=./dev/*", "--directory", root], check=True)
    labels = json.loads((root / "labels.json").read_bytes())
    (root / "labels.json").unlink()
    # With an empty machine-id, an interrupted first boot would lose its journal and its identity.
    (root / "etc/machine-id").write_text(os.urandom(16).hex() + "\n")
    _apply_selinux_labels(root, "/", labels, labels["/"])
    with raw_path.open("wb") as disk:
        disk.truncate(SIZE_BYTES)
    extended_options = f"offset={_PARTITION_OFFSET_BYTES},nodiscard,lazy_itable_init=1,lazy_journal_init=1"
    mke2fs_options = ["-t", "ext4", "-b", "4096", "-I", "256", "-i", "65536", "-J", "size=64", "-E", extended_options]
    subprocess.run(
        ["mke2fs", "-q", *mke2fs_options, "-d", root, raw_path, f"{(SIZE_BYTES - _PARTITION_OFFSET_BYTES) >> 10}k"],
        check=True,
    )
    grub = root / "boot/grub/i386-pc"
    with raw_path.open("r+b") as disk:
        disk.write(_build_boot_sector((grub / "boot.img").read_bytes()) + (grub / "core.img").read_bytes())
    subprocess.run(["qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw_path, output_path], check=True)


def _apply_selinux_labels(path: Path, guest_path: str, labels: dict[str, str], parent_label: str) -> None:
    """Label `path` and its descendants from `labels`, which is keyed by `guest_path`, or else with `parent_label`.

    fakeroot stores each label for mke2fs, so this machine's own policy need not define it.
    """
    label = labels.get(guest_path, parent_label)
    os.setxattr(path, "security.selinux", label.encode() + b"\0", follow_symlinks=False)
    if path.is_dir() and not path.is_symlink():
        for child in path.iterdir():
            _apply_selinux_labels(child, f"{guest_path.rstrip('/')}/{child.name}", labels, label)


def _build_boot_sector(boot_code: bytes) -> bytes:
    """Return a master boot record with `boot_code` and one bootable Linux partition."""
    beyond_chs, bootable, linux = b"\xfe\xff\xff", 0x80, 0x83
    extent = (_PARTITION_OFFSET_BYTES // _SECTOR_BYTES, (SIZE_BYTES - _PARTITION_OFFSET_BYTES) // _SECTOR_BYTES)
    partition = struct.pack("<B3sB3sII", bootable, beyond_chs, linux, beyond_chs, *extent)
    return boot_code[:440] + b"labk\0\0" + partition.ljust(64, b"\0") + b"\x55\xaa"


if __name__ == "__main__":
    build_disk_image(Path(sys.argv[1]), Path(sys.argv[2]))
