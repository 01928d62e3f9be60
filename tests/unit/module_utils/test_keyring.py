import pytest

from ansible_collections.labkit.lab.plugins.module_utils import keyring
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError


def test_append_missing_keys_preserves_existing_content():
    edited = f"# kept by hand\r\n1;{'AB' * 32}"
    rotated = keyring.append_missing_keys(edited, 2)
    assert rotated.startswith(edited + "\n2;")
    assert (
        keyring.compute_fingerprints("mariadb", rotated)["1"]
        == keyring.compute_fingerprints("mariadb", f"1;{'ab' * 32}\n")["1"]
    )
    assert keyring.append_missing_keys(rotated, 1) == rotated
    with pytest.raises(TargetError, match="no key that can be read"):
        keyring.append_missing_keys("Salted__ an encrypted key file", 1)
