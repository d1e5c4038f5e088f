"""The `nanaref` program. It imports little before it is ready for Ctrl-C."""

import gc
import os
import signal
import sys

_INTERRUPTED = 130


def main() -> None:
    interruptions = []

    def interrupt(number: int, frame: object) -> None:
        interruptions.append(number)
        raise KeyboardInterrupt

    def after_lost_exception(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:  # it landed in a callback, as imports have many
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        else:
            sys.__unraisablehook__(lost)

    try:
        for request_to_stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(request_to_stop, interrupt)
        if "debug" not in sys.argv[1:2]:  # there the alarm belongs to the bot
            signal.signal(signal.SIGALRM, interrupt)
            sys.unraisablehook = after_lost_exception
        _fill_closed_streams()
        from nanaref.cli import run

        run()
    except BaseException:
        if interruptions:  # a compiled module that was being imported raises something else
            sys.exit(_INTERRUPTED)
        raise
    finally:
        gc.freeze()  # or Python walks every imported library, several times, as it exits


def _fill_closed_streams() -> None:
    """Otherwise the next file to be opened would become one. Printing results still fails."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))


if __name__ == "__main__":
    main()
