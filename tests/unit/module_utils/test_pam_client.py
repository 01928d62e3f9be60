import base64

import pytest

from ansible_collections.labkit.lab.plugins.module_utils.pam_client import compute_totp


@pytest.mark.parametrize(("unix_time", "code"), [(59, "287082"), (1111111109, "081804"), (20000000000, "353130")])
def test_compute_totp_matches_rfc_6238_vectors(unix_time, code):
    assert compute_totp(base64.b32encode(b"12345678901234567890").decode(), unix_time) == code
