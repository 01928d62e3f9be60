"""The controller's errors. The command line prints the message, and exits with `exit_status`."""

from ansible_collections.labkit.lab.plugins.module_utils.errors import LabkitError

__all__ = ["BadInputError", "LabkitError"]


class BadInputError(LabkitError):
    """The input was rejected before anything was changed."""

    exit_status = 2
