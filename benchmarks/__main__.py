"""Runs the named benchmarks, or all that need no argument, one after another."""

import pkgutil
import subprocess
import sys

import benchmarks

_NOT_RUN = ("__main__", "lab", "ansible_roles")

names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name not in _NOT_RUN]
for name in sys.argv[1:] or names:
    print(f"== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
