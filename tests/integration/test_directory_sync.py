import os
import random
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.labkit.lab.plugins.module_utils.system.directory_sync import shuffle_files, sync_directory

MIB = 1 << 20
# Within one byte of the boundaries of the chunks in which files are compared and copied.
offsets = st.builds(lambda quarters, delta: max(0, quarters * MIB // 4 + delta), st.integers(0, 9), st.integers(-1, 1))


def write_backdated_file(path, contents):
    """Write `contents` to `path`, with a fixed mtime in the past."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    os.utime(path, (1, 1))


def get_bytes_written():
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])


def test_sync_directory_restores_changed_files_and_does_not_touch_the_others(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    (source / "db").mkdir(parents=True)
    for name in ("db/same", "db/changed", "removed"):
        (source / name).write_text("old")
        os.utime(source / name, (1, 1))
    sync_directory(source, target)
    original_ctime = (target / "db/same").stat().st_ctime_ns
    (target / "db/changed").write_text("new")
    (target / "removed").unlink()
    (target / "extra/deep").mkdir(parents=True)
    sync_directory(source, target)
    restored = {str(path.relative_to(target)): path.is_dir() or path.read_text() for path in target.rglob("*")}
    assert restored == {"db": True, "db/same": "old", "db/changed": "old", "removed": "old"}
    assert (target / "db/same").stat().st_ctime_ns == original_ctime


@settings(deadline=None)
@given(size=offsets, new_size=offsets, write_offsets=st.lists(offsets, max_size=4), is_zeroed=st.booleans())
def test_sync_directory_restores_the_contents_and_mode_after_any_modification(
    tmp_path_factory, size, new_size, write_offsets, is_zeroed
):
    source, target = (tmp_path_factory.getbasetemp() / name for name in ("source", "target"))
    contents = bytes(size) if is_zeroed else random.Random(size).randbytes(size)
    write_backdated_file(source / "file", contents)
    (source / "file").chmod(0o640)
    write_backdated_file(target / "file", contents)
    with (target / "file").open("r+b") as file:
        for offset in write_offsets:
            os.pwrite(file.fileno(), b"x", offset)
        file.truncate(new_size)
    os.utime(target / "file")
    sync_directory(source, target)
    assert (target / "file").read_bytes() == contents
    assert (target / "file").stat().st_mode & 0o777 == 0o640


def test_sync_directory_compares_a_redo_log_despite_an_equal_mtime_and_rewrites_only_near_the_change(tmp_path):
    contents = random.randbytes(8 * MIB)
    write_backdated_file(tmp_path / "source/ib_logfile0", contents)
    write_backdated_file(tmp_path / "target/ib_logfile0", contents[:MIB] + b"changed" + contents[MIB + 7 :])
    initial_bytes = get_bytes_written()
    sync_directory(tmp_path / "source", tmp_path / "target")
    assert get_bytes_written() - initial_bytes < MIB
    assert (tmp_path / "target/ib_logfile0").read_bytes() == contents


def test_shuffle_files_moves_only_modified_files_and_sync_directory_restores_their_contents(tmp_path):
    pairs = [(tmp_path / name / "snapshot", tmp_path / name / "data") for name in "abc"]
    for number, (source, target) in enumerate(pairs, 1):
        for name in ("db/written", "db/read"):
            write_backdated_file(source / name, bytes([number]) * number * MIB)
        sync_directory(source, target)
    rng, inodes_by_name = random.Random(1), {"db/written": set(), "db/read": set()}
    for _ in range(12):
        for _, target in pairs:
            (target / "db/written").touch()
        shuffle_files(pairs, rng)
        for source, target in pairs:
            sync_directory(source, target)
            assert {path.name: path.read_bytes() for path in (target / "db").iterdir()} == {
                path.name: path.read_bytes() for path in (source / "db").iterdir()
            }
        for name, inodes in inodes_by_name.items():
            inodes.add((pairs[0][1] / name).stat().st_ino)
    assert {name: len(inodes) for name, inodes in inodes_by_name.items()} == {"db/written": 3, "db/read": 1}


def test_sync_directory_links_only_the_files_that_the_link_directory_has_unmodified(tmp_path):
    seed, source, target = (tmp_path / name for name in ("seed", "source", "target"))
    (seed / "schema").mkdir(parents=True)
    for name in ("same", "modified"):
        (seed / "schema" / name).write_text("loaded")
    sync_directory(seed, source)
    (source / "schema/modified").write_text("activated")
    sync_directory(source, target, seed)
    assert (target / "schema/same").samefile(seed / "schema/same")
    assert [(root / "schema/modified").read_text() for root in (seed, target)] == ["loaded", "activated"]
