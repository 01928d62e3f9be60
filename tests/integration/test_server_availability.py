"""`labkit matrix plan` asks apt and conda-forge whether a server that is not cached can be had."""

import pytest

from tests.support.cli import Labkit


@pytest.mark.parametrize(("server", "message"), [("mariadb:10.5.1", "offers mariadb"), ("mysql:8.2.7", "conda-forge")])
def test_a_version_that_is_unavailable_is_refused(tmp_path, server, message):
    labkit = Labkit(tmp_path, shares_software=False)
    labkit.write_matrix(f"servers: ['{server}']\nvariants: {{baseline: {{}}}}")
    process = labkit("matrix", "plan")
    assert (process.returncode, message in process.stderr) == (2, True), process.stderr
