"""The `nanaref` program. It imports little before it is ready for Ctrl-C."""

import _thread
import io
import os
import signal
import sys
import time

_INTERRUPTED = 130
_SECONDS_TO_LEAVE_A_CALLBACK = 0.01


def main() -> None:
    interruptions = []

    def interrupt(number: int, frame: object) -> None:
        interruptions.append(number)
        raise KeyboardInterrupt

    def after_lost_exception(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:  # it landed in a callback, as imports have many
            _thread.start_new_thread(_interrupt_again, ())
        else:
            sys.__unraisablehook__(lost)

    try:
        for request_to_stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(request_to_stop, interrupt)
        sys.unraisablehook = after_lost_exception
        _fill_closed_streams()
        _write_the_same_bytes_everywhere()
        from nanaref.cli import run

        run()
    except BaseException:
        if interruptions:  # a compiled module that was being imported raises something else
            sys.exit(_INTERRUPTED)
        raise


def _interrupt_again() -> None:
    time.sleep(_SECONDS_TO_LEAVE_A_CALLBACK)
    _thread.interrupt_main()


def _write_the_same_bytes_everywhere() -> None:
    """Give a file or a pipe UTF-8 and plain line ends. A code page would lose letters of names."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")


def _fill_closed_streams() -> None:
    """Put a stand-in for each closed standard stream, or the next file to be opened becomes one.

    Printing results still fails.
    """
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "r" if name == "stdin" else "w", encoding="utf-8"))


if __name__ == "__main__":
    main()
