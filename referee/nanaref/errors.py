"""The failures that a user is told about, with no traceback."""


class Error(Exception):
    """A run or a check failed. The text says what happened, where, and what to do."""

    exit_code = 1


class BadInput(Error):
    """The command cannot work with what it was given."""

    exit_code = 2
