from collections.abc import Callable

from ansible_collections.labkit.lab.plugins.module_utils.system import polling


def wait_until(condition: Callable[[], object], timeout: float = 1200) -> None:
    assert polling.wait_until(condition, timeout, interval=0.1), f"the condition was still false after {timeout} s"
