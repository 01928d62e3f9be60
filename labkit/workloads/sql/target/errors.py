"""The error type that the parsers of queries and of dumps share."""


class SqlInputError(ValueError):
    """An error at the 1-based `line` of a SQL file. The caller adds the file name."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
