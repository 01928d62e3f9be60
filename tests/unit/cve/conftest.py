import itertools
import json

import pytest
from click.testing import CliRunner

from labkit.commands import main


@pytest.fixture(autouse=True)
def db(tmp_path, monkeypatch):
    """The default store, kept away from the user's own."""
    path = tmp_path / "a store?#%" / "cve.sqlite"
    monkeypatch.setenv("LABKIT_CVE_DB", str(path))
    return path


@pytest.fixture
def cve():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["cve", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def load(cve, tmp_path):
    names = itertools.count()

    def run(*contents, status=0):
        paths = [tmp_path / f"file-{next(names)}" for _ in contents]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return cve("import", *paths, status=status)

    return run


@pytest.fixture
def search(cve):
    """The results by the CVE's number, in their order."""

    def run(what):
        results = json.loads(cve("search", what, "--format", "json").stdout)
        return {int(result["id"].rpartition("-")[2]): result for result in results}

    return run
