"""The cleanup watchdog: waits until its standard input closes, then tears down the workspace in its argument."""

import sys
from pathlib import Path

from labkit.orchestration.cleanup import tear_down_workspace

if __name__ == "__main__":
    sys.stdin.read()
    sys.exit(tear_down_workspace(Path(sys.argv[1])))
