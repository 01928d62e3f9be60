import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from labkit.errors import LabkitError


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Print an error of the input or the machine without a traceback, and exit with its status."""
    try:
        yield
    except (LabkitError, OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, LabkitError) else 1)
