"""The `__main__` of a process that a bot starts with multiprocessing's spawn or forkserver."""

import os
from pathlib import Path

if __name__ == "__mp_main__":
    from nanaref_sdk.script import SCRIPT_VARIABLE, run_script

    __getattr__ = run_script(Path(os.environ[SCRIPT_VARIABLE]))[0].__getattribute__
