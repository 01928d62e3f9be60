"""The examples in docstrings."""

import doctest
import importlib

import pytest

from tests.support import ROOT

PACKAGE_PREFIXES = {"labkit": "", "plugins": "ansible_collections.labkit.lab."}
MODULES = sorted(
    prefix + ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for directory, prefix in PACKAGE_PREFIXES.items()
    for path in (ROOT / directory).rglob("*.py")
    if b">>> " in path.read_bytes()
)


@pytest.mark.parametrize("module_name", MODULES)
def test_docstring_examples_give_the_output_that_they_show(module_name):
    results = doctest.testmod(importlib.import_module(module_name))
    assert results.failed == 0 < results.attempted
