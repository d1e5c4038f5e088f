"""All that differs between operating systems. `base.py` is the interface, with a file for each."""

import sys

from nanaref.runner.process.system.base import System

system: System
if sys.platform == "linux":
    from nanaref.runner.process.system.linux import Linux

    system = Linux()
elif sys.platform == "win32":
    from nanaref.runner.process.system.windows import Windows

    system = Windows()
elif sys.platform == "darwin":
    from nanaref.runner.process.system.macos import MacOS

    system = MacOS()
else:
    from nanaref.runner.process.system.posix import Posix

    system = Posix()
