"""Installs pip into an environment of ansible-test, which would otherwise download a script for that."""

import subprocess
import sys

requirements = [argument for argument in sys.argv[1:] if not argument.startswith("-")]
# ansible-test clears the variables that name a CA bundle.
options = ["--quiet", "--tls-ca-store=system", f"--python={sys.executable}"]
subprocess.run(["uv", "pip", "install", *options, *requirements], check=True)
