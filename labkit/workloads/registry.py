"""Discovers the workloads: the subpackages of `labkit.workloads`, and those in the directories of LABKIT_WORKLOADS."""

import importlib
import importlib.util
import os
import re
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType

from labkit import workloads
from labkit.errors import BadInputError
from labkit.workloads.base import Workload

_BUILT_IN_DIRECTORY = Path(__file__).parent
_PROGRAM_FILE = "target/main.py"


@cache
def find_workload_packages() -> dict[str, Path]:
    """Return the directory of each workload package by its name, the built-in ones first."""
    packages = {path.parent.name: path.parent for path in sorted(_BUILT_IN_DIRECTORY.glob("*/__init__.py"))}
    reserved_names = {path.stem for path in _BUILT_IN_DIRECTORY.iterdir()}
    for directory in dict.fromkeys(filter(None, os.environ.get("LABKIT_WORKLOADS", "").split(os.pathsep))):
        found = sorted(path.parent for path in Path(directory).expanduser().absolute().glob("*/__init__.py"))
        if not found:
            raise BadInputError(f"LABKIT_WORKLOADS names {directory}, but there is no {directory}/NAME/__init__.py")
        for package in found:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", package.name):
                raise BadInputError(f"{package}: a workload's directory name must be lower-case letters, digits and _")
            if package.name in {*reserved_names, *packages}:
                raise BadInputError(f"{package}: the name {package.name} is already in use", remedy="rename it")
            if not (package / _PROGRAM_FILE).is_file():
                raise BadInputError(f"{package} has no {_PROGRAM_FILE}, which generates the load")
            packages[package.name] = package
    return packages


def list_outside_packages() -> list[Path]:
    """Return the directories of the workload packages that LABKIT_WORKLOADS provides."""
    return [package for package in find_workload_packages().values() if package.parent != _BUILT_IN_DIRECTORY]


@cache
def get_known_workloads() -> dict[str, type[Workload]]:
    """Return the model class for each workload name that a matrix may use."""
    known: dict[str, type[Workload]] = {}
    for name, package in find_workload_packages().items():
        module_name = f"{workloads.__name__}.{name}"
        is_outside = package in list_outside_packages()
        module = _import_outside_package(module_name, package) if is_outside else importlib.import_module(module_name)
        model = getattr(module, "WORKLOAD", None)
        if not (isinstance(model, type) and issubclass(model, Workload) and model.__module__.split(".")[2] == name):
            raise BadInputError(f"{package}/__init__.py must set WORKLOAD to a subclass of Workload that it defines")
        if not isinstance(names := getattr(model, "names", None), tuple) or not names:
            raise BadInputError(f'{package}/__init__.py: {model.__name__}.names must be a tuple, such as ("{name}",)')
        if duplicates := known.keys() & names:
            raise BadInputError(f"{package}: there is already a workload called {min(duplicates)}")
        known |= dict.fromkeys(names, model)
    return known


def _import_outside_package(module_name: str, package: Path) -> ModuleType:
    """Import the directory `package` as `module_name`. Raise BadInputError with the file and line of any error."""
    spec = importlib.util.spec_from_file_location(module_name, package / "__init__.py")
    assert spec and spec.loader
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        for source in package.glob("target/**/*.py"):  # they would otherwise fail only after the lab is set up
            compile(source.read_bytes(), source, "exec")
        spec.loader.exec_module(module)
    except SyntaxError as error:
        raise BadInputError(f"{error.filename or package}:{error.lineno}: {error.msg}") from None
    except Exception as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(str(package))]
        location = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else package
        raise BadInputError(f"{location}: {type(error).__name__}: {error}") from None
    return module


def list_program_files(package: Path) -> list[Path]:
    """Return the files of the workload `package` that are sent to a target."""
    return sorted(path for path in package.glob("target/**/*") if path.is_file() and "__pycache__" not in path.parts)
