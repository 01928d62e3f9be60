"""Disposable QEMU guests, for `--vm` and for the tests that need a kernel of their own. docs/vm.md describes them."""
