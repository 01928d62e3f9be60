"""Checks a plan, before anything starts, for errors that would otherwise appear only after set-up."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.option_files import is_on, parse_option, resolve_flag_prefix
from ansible_collections.labkit.lab.plugins.module_utils.software import server_builds
from ansible_collections.labkit.lab.plugins.module_utils.software.platforms import is_version_match
from labkit.matrix.yaml_source import YamlDocument
from labkit.paths import COLLECTION_DIRECTORY, get_cache_directory
from labkit.planning.environment import TargetEnvironment
from labkit.planning.plan import Plan
from labkit.results.model import Variant
from labkit.validation import FieldError
lazy from ansible_collections.labkit.lab.plugins.plugin_utils.tls_files import convert_tls_files

_VAULT_HEADER = b"$ANSIBLE_VAULT"


def require_runnable(plan: Plan, document: YamlDocument, environment: TargetEnvironment) -> None:
    """Raise BadInputError, located in `document`, for the first part of `plan` that cannot run in `environment`."""
    for variant in plan.variants if plan.matrix.needs_server else ():
        if variant.get_level("tls") != "off":
            with _locate_errors(document, *(("variants", variant.name) if plan.matrix.variants else ("axes",)), "tls"):
                _require_performance_schema(variant)
                _require_tls_files(variant.controls["tls"])
                _require_cipher(variant.controls["tls"])
    server_names = {group.get_server_name(variant) for group in plan.groups for variant in group.variants}
    for key_path, server in plan.matrix.locate_servers():
        if plan.matrix.needs_server and server.name in server_names:
            with _locate_errors(document, *key_path):
                _require_server(server.flavour, server.version, server.basedir, environment)
    for index, workload in enumerate(plan.matrix.workloads):
        with _locate_errors(document, "workloads", index):
            workload.check_files()


@contextmanager
def _locate_errors(document: YamlDocument, *key_path: str | int) -> Iterator[None]:
    """Convert a validation or I/O error in the body into a BadInputError located at `key_path` in `document`."""
    try:
        yield
    except (FieldError, TargetError, OSError) as error:
        raise document.build_error(key_path, str(error)) from None


def _require_performance_schema(variant: Variant) -> None:
    flags = dict(resolve_flag_prefix(parse_option(name)[0], value) for name, value in variant.settings.items())
    if not is_on(flags.get("performance-schema")):
        raise FieldError(
            "the tls proof reads each session's cipher from performance_schema, which the settings turn off"
        )


def _require_tls_files(options: Mapping[str, Any]) -> None:
    """Raise an error if the user's CA, certificate and key in `options` are unusable. Vault files are not checked."""
    contents = [Path(options[name]).read_bytes() for name in ("ca_file", "cert_file", "key_file") if name in options]
    if contents and not any(content.startswith(_VAULT_HEADER) for content in contents):
        convert_tls_files(*contents)


def _require_cipher(options: Mapping[str, Any]) -> None:
    """Raise FieldError if the cipher in `options` is unknown, or does not suit its `version` or `key_type`."""
    cipher, version = options.get("cipher"), options.get("version", "any")
    if not cipher:
        return
    cipher_version = "TLSv1.3" if cipher.startswith("TLS_") else "TLSv1.2"
    if version not in ("any", cipher_version):
        raise FieldError(f"the cipher {cipher} belongs to {cipher_version}, and version is {version}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("ALL:@SECLEVEL=0")
    authentication_by_cipher = {cipher_info["name"]: cipher_info["auth"] for cipher_info in context.get_ciphers()}
    # Python lists neither of TLS 1.3's CCM suites.
    names = [
        name for name in cipher.split(":") if name in authentication_by_cipher or name.startswith("TLS_AES_128_CCM_")
    ]
    if not names:
        raise FieldError(f"OpenSSL has no cipher named {cipher}; `openssl ciphers` lists them")
    key_type = options.get("key_type", "RSA")
    usable_authentications = ("auth-any", f"auth-{key_type.lower()}")
    if "key_file" not in options and not any(
        authentication_by_cipher.get(name, "auth-any") in usable_authentications for name in names
    ):
        raise FieldError(f"the cipher {cipher} cannot be used with a key of the type {key_type}; set key_type")


def _require_server(flavour: str, version: str, basedir: Path | None, environment: TargetEnvironment) -> None:
    """Raise an error if `environment` cannot provide the server. An inventory's hosts are checked by the preflight."""
    if not environment.machines:
        sources = yaml.safe_load((COLLECTION_DIRECTORY / "roles/server/vars/main/sources.yml").read_bytes())[
            "__server_sources"
        ]
        server_builds.require_available_build(flavour, version, basedir, sources[flavour], get_cache_directory())
    elif environment.mariadb_series and not basedir:
        series = ".".join(version.split(".")[:2])
        if flavour != "mariadb" or not is_version_match(environment.mariadb_series, series):
            raise FieldError(f"the guest's image has mariadb {environment.mariadb_series}, and no other server")
