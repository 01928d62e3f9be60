"""Disposable systemd hosts, reached over SSH as a sudo user. `python -m tests.hosts --help` shows the usage."""
