"""The `__main__` of a process that a bot starts with multiprocessing's spawn or forkserver."""

import os
from pathlib import Path

if __name__ == "__mp_main__":
    from nanaref_sdk.serving.loading import bot_class_in
    from nanaref_sdk.serving.script import SCRIPT_VARIABLE, run_entry
    from nanaref_sdk.serving.variants import VARIANT_VARIABLE, Variant

    _loaded = run_entry(Path(os.environ[SCRIPT_VARIABLE]), main_name="__child__")
    if _variant := os.environ.get(VARIANT_VARIABLE):
        bot_class_in(_loaded, Variant.parse(_variant))
    __getattr__ = _loaded.module.__getattribute__
