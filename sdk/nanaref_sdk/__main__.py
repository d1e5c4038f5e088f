"""`python -m nanaref_sdk FILE` serves the bot in FILE. This is how the referee starts one.

With `--listen HOST:PORT`, its author starts it, and names it to a command as grpc://HOST:PORT.
"""

import faulthandler
import os
import re
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

# Imported before the bot's folder is on the path, where its files could shadow these modules.
from nanaref_sdk.serving.loading import ORIGINAL_VARIABLE, bot_class_in, format_failure
from nanaref_sdk.serving.script import run_entry
from nanaref_sdk.serving.server import serve
from nanaref_sdk.serving.variants import VARIANT_VARIABLE, BadVariant, Variant, split_variant

_POLL_SECONDS = 0.05
_MAX_PORT = 65535


def main() -> None:
    _enable_stack_dumps()
    if len(sys.argv) == 2 and not sys.argv[1].startswith("-"):
        path, address = Path(sys.argv[1]), ""
    else:
        path, address = _prepare_to_listen()
    del sys.argv[1:]
    original = os.environ.get(ORIGINAL_VARIABLE)
    try:
        loaded = run_entry(path, Path(original) if original else None)
        bot_class = bot_class_in(loaded, Variant.parse(os.environ.get(VARIANT_VARIABLE, "")))
    except Exception as error:
        sys.exit(format_failure(error))
    serve(bot_class, loaded.remarks, address)


def _prepare_to_listen() -> tuple[Path, str]:
    """Read the author's arguments, and give the bot the folder and variant that a referee would."""
    import argparse  # the referee's bots do not wait for it

    parser = argparse.ArgumentParser("python -m nanaref_sdk", description="Serve a Python bot.")
    parser.add_argument("file", help="such as bot.py, or bot.py:depth=3")
    parser.add_argument("--listen", metavar="HOST:PORT", required=True, help="e.g. localhost:50051")
    arguments = parser.parse_args()
    address = arguments.listen.removeprefix("grpc://")
    found = re.fullmatch(r"[^/]+:(\d+)", address, re.ASCII)
    if not found or int(found[1]) > _MAX_PORT:
        parser.error(f"--listen needs a host and a port, such as localhost:50051, not {address}")
    try:
        path, variant = split_variant(arguments.file)
    except BadVariant as error:
        parser.error(f"there is no file {arguments.file}. {error}")
    path = (path / "bot.py" if path.is_dir() else path).absolute()
    if not path.is_file():
        parser.error(f"there is no file {path}")
    os.environ[VARIANT_VARIABLE] = str(variant)
    os.chdir(path.parent)
    # In a decision, a KeyboardInterrupt would only forfeit that match.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return path, address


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
