"""The failures that a user is told about, with no traceback."""

import contextlib
import errno
import functools
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Error(Exception):
    """A run or a check failed. The text says what happened, where, and what to do."""

    exit_code = 1


class BadInput(Error):
    """The command cannot work with what it was given."""

    exit_code = 2


class NeedsConsent(BadInput):
    """Other people's code would run with no sandbox, and nobody has agreed to that."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a measurement. `so_far` is its result until then, if it has one."""

    so_far: Any = None


class ConnectionLost(Error):
    """A bot at an address can no longer be reached. `so_far` is as in `Interrupted`."""

    so_far: Any = None


@contextlib.contextmanager
def keeping_result(so_far: Callable[[], object]) -> Iterator[None]:
    """Attach the result so far to whichever of those two stops a measurement."""
    try:
        yield
    except (KeyboardInterrupt, ConnectionLost) as cause:
        stop = cause if isinstance(cause, ConnectionLost) else Interrupted()
        stop.so_far = so_far()
        raise stop from None


def refuse_blank(what: str, given: object) -> None:
    """Refuse blank text. A blank path means this folder, and a blank seed gives guessable deals."""
    if isinstance(given, str) and not given.strip():
        raise BadInput(f"{what} is empty. Is a variable unset? Give a value, or leave it out.")


def refuse_unknown_keywords(given: Iterable[str], known: Collection[str]) -> None:
    for keyword in given:
        if keyword not in known:
            raise BadInput(f"There is no option {keyword} here. There are: {', '.join(known)}.")


@contextlib.contextmanager
def os_errors_explained() -> Iterator[None]:
    """Turn a failure of the file system into an `Error`."""
    try:
        yield
    except BrokenPipeError:
        raise  # a reader such as `head` has closed the pipe
    except OSError as error:
        message = str(error.strerror or error)
        if error.filename:
            message = f"{error.filename}: {message}"
        if error.errno in _DISK_FULL_ERRNOS:
            advice = "The disk is full. Stored matches are safe: free some space and run it again."
            raise Error(f"{message}. {advice}") from None
        if error.errno == errno.EBADF:
            raise Error(f"{message}. Is standard output closed? Send it to {os.devnull}.") from None
        error_class = BadInput if error.filename else Error
        raise error_class(f"{message}. Check the path and its permissions.") from None


def api_function(function: Callable[P, T]) -> Callable[P, T]:
    """Make an API function fail as its command does, with an `Error`.

    That covers OS errors and unknown keywords. A function with `**flags` passes them to
    `Settings.read`, which refuses the unknown ones itself.
    """
    parameters = inspect.signature(function).parameters
    has_flags = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        if not has_flags:
            refuse_unknown_keywords(keywords, parameters)
        with os_errors_explained():
            return function(*arguments, **keywords)

    return checked
