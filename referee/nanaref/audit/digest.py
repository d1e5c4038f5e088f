"""The old home of `overall_digest`."""

from nanaref.results.digest import overall_digest

__all__ = ["overall_digest"]
