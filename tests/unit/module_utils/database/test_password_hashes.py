from ansible_collections.labkit.lab.plugins.module_utils.database.password_hashes import compute_sha256_crypt


def test_compute_sha256_crypt_matches_openssl_passwd():
    assert compute_sha256_crypt(b"Hello world!", b"saltstring", 5000) == b"5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5"
