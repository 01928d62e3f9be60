"""What a matrix does with a PAM login that is unavailable, or that no workload measures."""

import os

MATRIX = """
variants:
  baseline: {}
  pam: {auth: pam}
  oath: {auth: {level: totp, module: oath}}
  audited: {audit: connections}
workloads: {name: connect}
settings: {innodb_log_file_size: 16M}
time_limit: 1s
"""


def test_what_cannot_run_here_is_skipped_with_the_reason(labkit, tmp_path):
    unshare = tmp_path / "bin/unshare"
    unshare.parent.mkdir()
    unshare.write_text("#!/bin/sh\necho 'unshare failed: Operation not permitted' >&2\nexit 1\n")
    unshare.chmod(0o755)
    run = labkit.run_matrix(MATRIX, PATH=f"{unshare.parent}{os.pathsep}{os.environ['PATH']}")
    reasons = {skip["variant"]: skip["reason"] for skip in run.report["skipped"]}
    assert reasons.keys() == {"pam", "oath"}
    assert "need a private user namespace" in reasons["pam"]
    assert "pam_oath takes each code once" in reasons["oath"]
    assert run.status == 0
    assert "audited" in run.get_measured_variants()
