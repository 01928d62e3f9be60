"""The errors that are shown to the user as a message, with no traceback."""

from __future__ import annotations


class LabkitError(Exception):
    """The base of labkit's errors. `fact` states what was found, with its values, and `remedy` what the user can do.

    >>> print(LabkitError("port 3306 is in use", remedy="stop its server"))
    port 3306 is in use. HINT: stop its server
    """

    exit_status = 1

    def __init__(self, fact: str, *, remedy: str = "") -> None:
        super().__init__(f"{fact.removesuffix('.')}. HINT: {remedy}" if remedy else fact)
        self.fact = fact
        self.remedy = remedy


class TargetError(LabkitError):
    """An operation on a target host failed. A module reports the message as its `msg`."""


class UnsupportedHostError(TargetError):
    """The host cannot run a control's level. A matrix run matches the message's prefix, and skips the variant."""

    def __init__(self, reason: str, *, remedy: str = "") -> None:
        super().__init__(f"cannot run here: {reason}", remedy=remedy)
