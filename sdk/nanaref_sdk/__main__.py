"""`python -m nanaref_sdk FILE` serves the bot in FILE. This is how the referee starts one."""

import faulthandler
import os
import signal
import sys
from pathlib import Path

# Imported before the bot's folder is on the path, where its files could shadow these modules.
from nanaref_sdk.serving.loading import bot_class_in, format_failure
from nanaref_sdk.serving.script import run_script
from nanaref_sdk.serving.server import serve
from nanaref_sdk.serving.variants import VARIANT_VARIABLE, Variant


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m nanaref_sdk FILE")
    # A bot that crashes, or that the referee signals after a time-out, logs where it was.
    without_c_stack = {"c_stack": False} if sys.version_info >= (3, 14) else {}
    faulthandler.enable(all_threads=False, **without_c_stack)
    faulthandler.register(signal.SIGUSR1, all_threads=False)
    path = Path(sys.argv.pop())
    variant = Variant.parse(os.environ.get(VARIANT_VARIABLE, ""))
    try:
        bot_class = bot_class_in(*run_script(path), variant)
    except Exception as error:
        sys.exit(format_failure(error))
    serve(bot_class)


if __name__ == "__main__":
    main()
