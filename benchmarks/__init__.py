"""Benchmarks, each side by side with what it is compared with. Run them on a quiet machine."""
