"""Polling for conditions that offer no notification."""

from __future__ import annotations

import time
from typing import Callable


def wait_until(condition: Callable[[], object], timeout: float, interval: float) -> bool:
    """Call `condition` every `interval` seconds until it is true. Return False if `timeout` seconds pass first.

    An exception from `condition` propagates, which ends the wait early.
    """
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(interval)
    return True
