import stat

from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening import file_permissions


def test_fix_permissions_keeps_a_socket_in_the_datadir_reachable_and_follows_no_link(tmp_path):
    datadir, outside = tmp_path / "data", tmp_path / "outside"
    for directory in (datadir, datadir / "shop", outside):
        directory.mkdir()
        directory.chmod(0o755)
    (datadir / "link").symlink_to(outside)
    uid = datadir.stat().st_uid
    for violation in file_permissions.find_datadir_violations(datadir, datadir / "mysql.sock", uid):
        violation.fix_permissions(uid)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (datadir, datadir / "shop", outside)] == [0o751, 0o750, 0o755]
    assert file_permissions.find_datadir_violations(datadir, datadir / "mysql.sock", uid) == []
    assert file_permissions.find_datadir_violations(datadir, datadir / "mysql.sock", uid + 1)[0].unexpected_uid == uid
