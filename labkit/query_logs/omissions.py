"""Why a statement of a log is not in the queries file."""

from enum import Enum


class Omission(Enum):
    """Each value is the label in the summary."""

    SETTING = "session settings, which the file applies once to each connection"
    DDL = "DDL"
    ADMINISTRATION = "administration, or on the server's own schemas"
    FILE_ACCESS = "reading or writing files"
    LOCK = "explicit locks, which events in random order would never release"
    WRITE = "writes, since --read-only is given"
    UNRECOGNISED = "not recognised as SQL"
    FAILED_IN_LOG = "failed on the server that logged them"
    FAILS_ON_DATA = "fail on the loaded data, or are in a transaction that does"
    CUT_OFF = "cut off, or in a transaction that is"
    EMPTY_TRANSACTION = "in a transaction with nothing else to run"
    TOO_LARGE = "too large, or in a transaction that is"
    CHANGES_DATABASE = "in a transaction that changes its database"
    RARE = "rare, and represented by a sample of other rare ones"
    RARE_SESSION = "with rare session settings"
