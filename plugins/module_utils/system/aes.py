"""AES through the host's libcrypto. The `openssl` command takes the key as an argument, which other users can read."""

from __future__ import annotations

import ctypes
import ctypes.util
from functools import lru_cache

from ..errors import TargetError

_BLOCK_BYTES = 16


def apply_aes(mode: str, key: bytes, data: bytes, *, iv: bytes | None = None, encrypt: bool = False) -> bytes:
    """Return `data`, which is whole blocks, decrypted or encrypted in `mode`: ecb, cbc or ctr.

    >>> apply_aes("ecb", bytes(range(16)), bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")).hex()
    '00112233445566778899aabbccddeeff'
    """
    library = _load_library()
    context = ctypes.c_void_p(library.EVP_CIPHER_CTX_new())
    try:
        cipher = ctypes.c_void_p(library.EVP_get_cipherbyname(f"aes-{8 * len(key)}-{mode}".encode()))
        output, length = ctypes.create_string_buffer(len(data) + _BLOCK_BYTES), ctypes.c_int()
        has_succeeded = (
            cipher.value
            and library.EVP_CipherInit_ex(context, cipher, None, key, iv, int(encrypt))
            and library.EVP_CIPHER_CTX_set_padding(context, 0)
            and library.EVP_CipherUpdate(context, output, ctypes.byref(length), data, len(data))
        )
        if not has_succeeded:
            raise TargetError(f"OpenSSL cannot apply AES-{8 * len(key)} in the mode {mode}")
        return output.raw[: length.value]
    finally:
        library.EVP_CIPHER_CTX_free(context)


@lru_cache(maxsize=1)
def _load_library() -> ctypes.CDLL:
    name = ctypes.util.find_library("crypto")
    if name is None:
        raise TargetError("checking a key against the data needs OpenSSL's library libcrypto", remedy="install openssl")
    library = ctypes.CDLL(name)
    library.EVP_CIPHER_CTX_new.restype = library.EVP_get_cipherbyname.restype = ctypes.c_void_p
    return library
