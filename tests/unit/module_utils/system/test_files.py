import pytest

from ansible_collections.labkit.lab.plugins.module_utils.system import files

CHUNK_BYTES = files.SEARCH_CHUNK_BYTES


@pytest.mark.parametrize("offset", [0, *range(CHUNK_BYTES - 8, CHUNK_BYTES + 8), 3 * CHUNK_BYTES - 2])
def test_find_bytes_returns_the_offset_of_a_match_that_spans_two_chunks(tmp_path, offset):
    (tmp_path / "file").write_bytes(b"m" * offset + b"marker" + b"\0" * 10)
    assert files.find_bytes(tmp_path / "file", b"marker") == offset
    assert files.find_bytes(tmp_path / "file", b"marked") is None
