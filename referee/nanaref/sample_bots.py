"""The samples as modules, such as `nanaref.sample_bots.counter`, wherever they are installed."""

from nanaref_sdk.serving.loading import samples_folder

__path__ = [str(samples_folder())]
