"""`python -m nanaref_sdk FILE` serves the bot in FILE. This is how the referee starts one."""

import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

# Imported before the bot's folder is on the path, where its files could shadow these modules.
from nanaref_sdk.serving.loading import bot_class_in, format_failure
from nanaref_sdk.serving.script import run_entry
from nanaref_sdk.serving.server import serve
from nanaref_sdk.serving.variants import VARIANT_VARIABLE, Variant

_POLL_SECONDS = 0.05


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m nanaref_sdk FILE")
    _enable_stack_dumps()
    path = Path(sys.argv.pop())
    variant = Variant.parse(os.environ.get(VARIANT_VARIABLE, ""))
    try:
        loaded = run_entry(path)
        bot_class = bot_class_in(loaded, variant)
    except Exception as error:
        sys.exit(format_failure(error))
    serve(bot_class, loaded.remarks)


def _enable_stack_dumps() -> None:
    """Print the stack after a crash, and when the referee asks for it after a time-out."""
    without_c_stack = {"c_stack": False} if sys.version_info >= (3, 14) else {}
    faulthandler.enable(all_threads=False, **without_c_stack)
    if file := os.environ.get("NANAREF_STACK_FILE"):  # on Windows, which has no SIGUSR1
        threading.Thread(
            target=_print_stack_when_file_appears, args=[Path(file)], daemon=True
        ).start()
    elif hasattr(faulthandler, "register"):
        faulthandler.register(signal.SIGUSR1, all_threads=False)
        # The bot's forked children get the signal too, and would mix their stacks into this one.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGUSR1, signal.SIG_IGN))


def _print_stack_when_file_appears(file: Path) -> None:
    while not file.exists():
        time.sleep(_POLL_SECONDS)
    innermost = sys._current_frames()[threading.main_thread().ident or 0]
    lines = [  # as faulthandler writes them
        f'  File "{frame.f_code.co_filename}", line {line} in {frame.f_code.co_name}\n'
        for frame, line in traceback.walk_stack(innermost)
    ]
    stack = "Stack (most recent call first):\n" + "".join(lines)
    os.write(2, stack.encode(errors="backslashreplace"))


if __name__ == "__main__":
    main()
