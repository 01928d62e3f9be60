"""Making one directory a copy of another, with as few writes as possible."""

from __future__ import annotations

import os
import random
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

_CHUNK_BYTES = 1 << 18
_MAX_COPY_BYTES = 1 << 26
_LARGE_FILE_BYTES = 1 << 16


def sync_directory(source: Path, target: Path, link_directory: Path | None = None) -> None:
    """Make `target` a copy of `source`. A file with another size or mtime is rewritten where its contents differ.

    A file that `link_directory` has with the same size and mtime becomes a hard link to that one. `target` must then
    be new, and neither directory may be written to afterwards.
    """
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    pending = {entry.name: entry for entry in os.scandir(source)}
    for target_entry in list(os.scandir(target)):
        source_entry = pending.get(target_entry.name)
        if target_entry.is_dir(follow_symlinks=False):
            if source_entry is None:
                shutil.rmtree(target_entry.path)
        elif source_entry is None or target_entry.is_symlink():
            Path(target_entry.path).unlink()
        elif _is_unmodified(source_entry, target_entry):
            del pending[target_entry.name]
    linkable = _list_entries(link_directory) if link_directory else {}
    for name, source_entry in pending.items():
        if source_entry.is_dir():
            sync_directory(source / name, target / name, link_directory and link_directory / name)
        elif name in linkable and _is_unmodified(source_entry, linkable[name]):
            os.link(linkable[name], target / name)
        else:
            _sync_file(source / name, target / name)


def shuffle_files(pairs: Sequence[tuple[Path, Path]], rng: random.Random) -> None:
    """Permute the files with the same relative path among the targets of `pairs`, each of which is (source, target).

    No target then keeps a faster location on the disk. Only large files that were modified are moved. The caller must
    next call `sync_directory` for each pair.
    """
    paths_by_name: dict[Path, list[Path]] = defaultdict(list)
    for source, target in pairs:
        for path in _find_modified_large_files(source, target):
            paths_by_name[path.relative_to(target)].append(path)
    for paths in paths_by_name.values():
        temporary_paths = [path.rename(path.with_name(f"{path.name}.shuffled")) for path in paths]
        for temporary_path, path in zip(rng.sample(temporary_paths, len(temporary_paths)), paths):
            temporary_path.rename(path)


def _list_entries(directory: Path) -> dict[str, os.DirEntry[str]]:
    """Return the entries of `directory` by name, or none if it does not exist."""
    return {entry.name: entry for entry in os.scandir(directory)} if directory.exists() else {}


def _find_modified_large_files(source: Path, target: Path) -> Iterator[Path]:
    target_entries = _list_entries(target)
    for source_entry in sorted(os.scandir(source), key=lambda entry: entry.name):
        target_entry = target_entries.get(source_entry.name)
        if target_entry is None or target_entry.is_symlink():
            continue
        if source_entry.is_dir():
            yield from _find_modified_large_files(Path(source_entry), Path(target_entry))
        elif source_entry.stat().st_size > _LARGE_FILE_BYTES and not _is_unmodified(source_entry, target_entry):
            yield Path(target_entry)


def _is_unmodified(source: os.DirEntry[str], target: os.DirEntry[str]) -> bool:
    # MariaDB memory-maps its redo log on some file systems, and a write through a mapping may not update the mtime.
    if target.name.startswith("ib_logfile"):
        return False
    source_stat, target_stat = source.stat(), target.stat()
    return (source_stat.st_size, source_stat.st_mtime_ns) == (target_stat.st_size, target_stat.st_mtime_ns)


def _sync_file(source: Path, target: Path) -> None:
    """Make `target` a copy of `source` in place, skipping the chunks that are equal already."""
    size = source.stat().st_size
    target.touch(0o600)
    with source.open("rb", buffering=0) as source_file, target.open("r+b", buffering=0) as target_file:
        if target.stat().st_size > size:
            target_file.truncate(size)
        source_chunk, target_chunk = bytearray(_CHUNK_BYTES), bytearray(_CHUNK_BYTES)
        offset, copy_bytes = 0, _CHUNK_BYTES
        while length := os.preadv(source_file.fileno(), [source_chunk], offset):
            if (
                length == _CHUNK_BYTES == os.preadv(target_file.fileno(), [target_chunk], offset)
                and target_chunk == source_chunk
            ):
                offset, copy_bytes = offset + length, _CHUNK_BYTES
            else:
                # Each mismatch doubles the range copied unread, so a file that differs throughout costs one copy.
                target_file.seek(offset)
                offset += os.sendfile(target_file.fileno(), source_file.fileno(), offset, copy_bytes)
                copy_bytes = min(2 * copy_bytes, _MAX_COPY_BYTES)
        if size > _LARGE_FILE_BYTES:
            os.fsync(target_file.fileno())  # or the kernel would write it back during a measured slice
    shutil.copystat(source, target)
