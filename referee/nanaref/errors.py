"""The failures that a user is told about, with no traceback."""

import contextlib
import errno
from collections.abc import Iterator


class Error(Exception):
    """A run or a check failed. The text says what happened, where, and what to do."""

    exit_code = 1


class BadInput(Error):
    """The command cannot work with what it was given."""

    exit_code = 2


def refuse_blank(what: str, given: object) -> None:
    """An empty path would mean the current folder, and an empty seed guessable deals."""
    if isinstance(given, str) and not given.strip():
        raise BadInput(f"{what} is empty. Is a variable unset? Give a value, or leave it out.")


@contextlib.contextmanager
def os_errors_explained() -> Iterator[None]:
    """Turn a failure of the file system into an `Error`. It also works as a decorator."""
    try:
        yield
    except BrokenPipeError:
        raise  # a reader such as `head` has had enough
    except OSError as error:
        said = f"{error.filename}: " * bool(error.filename) + str(error.strerror or error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            advice = "The disk is full. Stored matches are safe: free some space and run it again."
            raise Error(f"{said}. {advice}") from None
        if error.errno == errno.EBADF:
            raise Error(f"{said}. Is standard output closed? Send it to /dev/null.") from None
        kind = BadInput if error.filename else Error
        raise kind(f"{said}. Check the path and its permissions.") from None
