"""Proves that a MySQL or MariaDB security control is on, and measures what it costs."""
