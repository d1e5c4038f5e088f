"""The `__main__` of a process that a bot starts with multiprocessing's spawn or forkserver."""

import os
from pathlib import Path

if __name__ == "__mp_main__":
    from nanaref_sdk.serving.loading import bot_class_in
    from nanaref_sdk.serving.script import SCRIPT_VARIABLE, run_script
    from nanaref_sdk.serving.variants import VARIANT_VARIABLE, Variant

    _module, _code = run_script(Path(os.environ[SCRIPT_VARIABLE]))
    if _variant := os.environ.get(VARIANT_VARIABLE):
        bot_class_in(_module, _code, Variant.parse(_variant))
    __getattr__ = _module.__getattribute__
