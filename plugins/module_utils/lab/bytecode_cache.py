"""Caches the bytecode of modules that Python imports from zip files, for the account that owns a remote host's labs.

Ansible sends each task as a zip of sources, which Python compiles every time: that is a quarter of a short task's time.
`install_for_user` copies this file to the account's site directory as `usercustomize`, which Python imports first.
"""

from __future__ import annotations

import importlib.util
import marshal
import os
import pwd
import site
import sys
import zipimport
from contextlib import suppress
from typing import Any

_MODULE_NAME = "usercustomize"


def install_for_user(user: str) -> None:
    """Make every later Python process of `user` use the cache. Do nothing unless this one is that user's."""
    from pathlib import Path  # deferred, like the next, since every process of the user imports this module

    from ..system.files import write_atomic

    path, account = Path(site.getusersitepackages(), f"{_MODULE_NAME}.py"), pwd.getpwuid(os.geteuid())
    if account.pw_name == user and path.is_relative_to(account.pw_dir):
        path.with_suffix(".cache").mkdir(mode=0o700, parents=True, exist_ok=True)
        loader: Any = sys.modules[__name__].__loader__
        write_atomic(path, loader.get_source(__name__))


def enable_cache(directory: str) -> None:
    """Make zipimport keep each module's bytecode in `directory`, under the hash of its source."""
    compile_source: Any = getattr(zipimport, "_compile_source", None)

    def compile_with_cache(pathname: str, source: bytes, *arguments: Any) -> Any:
        # The hash is keyed with the bytecode's version. The name keeps equal sources apart in tracebacks.
        path = f"{directory}/{pathname.rpartition('/')[2]}.{importlib.util.source_hash(source).hex()}"
        with suppress(OSError, EOFError, ValueError), open(path, "rb") as file:  # noqa: PTH123
            return marshal.loads(file.read())
        code = compile_source(pathname, source, *arguments)
        with suppress(OSError):
            with open(f"{path}.{os.getpid()}", "wb") as temporary_file:  # noqa: PTH123
                marshal.dump(code, temporary_file)
            os.replace(temporary_file.name, path)  # noqa: PTH105
        return code

    if compile_source is not None:  # it is private, so a later Python may lack it
        vars(zipimport)["_compile_source"] = compile_with_cache


if __name__ == _MODULE_NAME:
    enable_cache(f"{__file__.removesuffix('.py')}.cache")
