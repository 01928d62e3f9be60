"""Tests that need a kernel of their own, in QEMU guests. `make test-kernel` runs them."""
