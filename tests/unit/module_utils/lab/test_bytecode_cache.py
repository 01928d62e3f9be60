"""The cache of bytecode for modules in zip files, as a user's `usercustomize`."""

import shutil
import subprocess
import sys
import zipfile

from ansible_collections.labkit.lab.plugins.module_utils.lab import bytecode_cache


def test_cache_is_reused_for_the_same_source_and_bypassed_if_the_source_changes_or_the_entry_is_truncated(tmp_path):
    shutil.copy(bytecode_cache.__file__, tmp_path / "usercustomize.py")
    cache = tmp_path / "usercustomize.cache"
    cache.mkdir()

    def import_value(value):
        with zipfile.ZipFile(tmp_path / "payload.zip", "w") as archive:
            archive.writestr("payload.py", f"VALUE = {value!r}")
        script = "import sys, usercustomize; sys.path.insert(0, 'payload.zip'); import payload; print(payload.VALUE)"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip()

    assert import_value("source") == "source"
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"source", b"cached"))
    assert (import_value("source"), import_value("edited")) == ("cached", "edited")
    entry.write_bytes(entry.read_bytes()[:20])
    assert import_value("source") == "source"
