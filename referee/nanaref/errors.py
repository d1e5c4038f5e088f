"""The failures that a user is told about, with no traceback."""

import contextlib
import errno
import functools
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Error(Exception):
    """A run or a check failed. The text says what happened, where, and what to do."""

    exit_code = 1


class BadInput(Error):
    """The command cannot work with what it was given."""

    exit_code = 2


class NeedsConsent(BadInput):
    """Other people's code would run with no sandbox, and nobody has agreed to that."""


def refuse_blank(what: str, given: object) -> None:
    """Refuse empty text. As a path it would mean this folder, and as a seed guessable deals."""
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
        raise  # a reader such as `head` has had enough
    except OSError as error:
        said = str(error.strerror or error)
        if error.filename:
            said = f"{error.filename}: {said}"
        if error.errno in _DISK_IS_FULL:
            advice = "The disk is full. Stored matches are safe: free some space and run it again."
            raise Error(f"{said}. {advice}") from None
        if error.errno == errno.EBADF:
            raise Error(f"{said}. Is standard output closed? Send it to {os.devnull}.") from None
        kind = BadInput if error.filename else Error
        raise kind(f"{said}. Check the path and its permissions.") from None


def api_function(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function fail as its command does: with an `Error`, for a wrong keyword too.

    One that has `**flags` hands those to `Settings.read`, which refuses the wrong ones.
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
