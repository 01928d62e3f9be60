import pytest

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.lab import directory


@pytest.mark.parametrize("action", [directory.create_lab, directory.remove_lab])
def test_create_lab_and_remove_lab_reject_a_directory_without_the_marker_file(tmp_path, action):
    (tmp_path / "data").write_text("user data")
    with pytest.raises(TargetError):
        action(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_find_free_port_stays_in_the_range_and_skips_the_ports_of_a_sibling_lab(tmp_path, monkeypatch):
    monkeypatch.setenv("LABKIT_PORTS", "19000-19001")

    def assign_port(port):
        (tmp_path / f"sibling/{port}").mkdir(parents=True)
        (tmp_path / f"sibling/{port}/instance.json").write_text(f'{{"port": {port}}}')

    assign_port(19000)
    assert {directory.find_free_port(tmp_path / "lab") for _ in range(20)} == {19001}
    assign_port(19001)
    with pytest.raises(TargetError, match="no free port from 19000 to 19001"):
        directory.find_free_port(tmp_path / "lab")


@pytest.mark.parametrize("raw_value", ["20000", "80-90", "30000-20000", "20000-70000", "a-b"])
def test_get_port_range_rejects_an_invalid_range(monkeypatch, raw_value):
    monkeypatch.setenv("LABKIT_PORTS", raw_value)
    with pytest.raises(TargetError, match=f"LABKIT_PORTS must be FIRST-LAST.*got '{raw_value}'"):
        directory.get_port_range()
