"""Checking a password against a stored hash, without logging in."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import pbkdf2_hmac, sha1, sha256

from .ed25519 import derive_public_key

NATIVE_PLUGIN = "mysql_native_password"
OLD_PLUGIN = "mysql_old_password"
CACHING_SHA2_PLUGIN = "caching_sha2_password"
SALTED_PLUGINS = (CACHING_SHA2_PLUGIN, "sha256_password", "parsec")
# Any other plugin delegates authentication, and stores no hash.
PASSWORD_PLUGINS = (NATIVE_PLUGIN, OLD_PLUGIN, "ed25519", *SALTED_PLUGINS)
_ALPHABET = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


@dataclass(frozen=True)
class AuthMethod:
    """One way to authenticate as an account: a plugin and its authentication string, usually a password hash."""

    plugin: str
    auth_string: bytes = field(repr=False)

    @cached_property
    def accepts_empty_password(self) -> bool:
        """Whether the empty password authenticates. ed25519 and parsec store a key even for the empty password."""
        if self.plugin in ("ed25519", "parsec") and is_hash_of(self, b""):
            return True
        return self.plugin in PASSWORD_PLUGINS and not self.auth_string


def compute_unsalted_hash(plugin: str, password: bytes) -> bytes:
    """Return what `plugin`, which is ed25519 or NATIVE_PLUGIN, stores for `password`."""
    if plugin == NATIVE_PLUGIN:
        return b"*" + sha1(sha1(password).digest()).hexdigest().upper().encode()
    return _encode_base64(derive_public_key(password))


def is_hash_of(method: AuthMethod, password: bytes) -> bool:
    """Return whether `method` stores the hash of `password`. A pre-4.1 hash never matches."""
    plugin, stored = method.plugin, method.auth_string
    if plugin == CACHING_SHA2_PLUGIN and stored.startswith(b"$A$"):
        # $A$, thousands of rounds in three hexadecimal digits, $, 20 bytes of salt, and the digest.
        return stored[27:] == compute_sha256_crypt(password, stored[7:27], 1000 * int(stored[3:6], 16))
    if plugin == "sha256_password" and stored.startswith(b"$5$"):
        return stored[24:] == compute_sha256_crypt(password, stored[3:23], 5000)
    if plugin == "parsec" and stored.count(b":") == 2:
        # P, a digit that doubles 1,024 rounds that many times, the salt, and the public key.
        parameters, salt, public_key = stored.split(b":")
        seed = pbkdf2_hmac("sha512", password, base64.b64decode(salt + b"=="), 1024 << int(parameters[1:], 36), 32)
        return public_key == _encode_base64(derive_public_key(seed))
    return plugin in (NATIVE_PLUGIN, "ed25519") and stored == compute_unsalted_hash(plugin, password)


def _encode_base64(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def compute_sha256_crypt(password: bytes, salt: bytes, rounds: int) -> bytes:
    """Return the encoded SHA-crypt digest of `password` with `salt` after `rounds` rounds.

    The system's crypt(3) cannot be used: it truncates a salt to 16 bytes, and MySQL's has 20.
    """
    length = len(password)
    alternate_digest = sha256(password + salt + password).digest()
    length_bit_sequence = b"".join(
        alternate_digest if length >> bit & 1 else password for bit in range(length.bit_length())
    )
    digest = sha256(password + salt + _repeat_to_length(alternate_digest, length) + length_bit_sequence).digest()
    password_sequence = _repeat_to_length(sha256(password * length).digest(), length)
    salt_sequence = _repeat_to_length(sha256(salt * (16 + digest[0])).digest(), len(salt))
    round_inputs = [
        (salt_sequence if round_index % 3 else b"") + (password_sequence if round_index % 7 else b"")
        for round_index in range(21)
    ]
    for round_index in range(rounds):
        round_input = round_inputs[round_index % 21]
        digest = sha256(
            password_sequence + round_input + digest if round_index & 1 else digest + round_input + password_sequence
        ).digest()
    groups = [bytes(digest[(21 * group + 10 * byte_index) % 30] for byte_index in range(3)) for group in range(10)]
    numbers = [int.from_bytes(group, "big") for group in (*groups, bytes([digest[31], digest[30]]))]
    return bytes(_ALPHABET[number >> shift & 63] for number in numbers for shift in (0, 6, 12, 18))[:43]


def _repeat_to_length(block: bytes, length: int) -> bytes:
    return (block * (length // len(block) + 1))[:length]
