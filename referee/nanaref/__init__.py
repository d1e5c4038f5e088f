"""The referee: runs tournaments of Nana Toridori bots. Bots import `nanaref_sdk` instead."""

__version__ = "0.1.0"
