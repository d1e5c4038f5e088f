"""Reading what a ladder of release 0.2 stored."""

from datetime import datetime
from zoneinfo import ZoneInfo

from nanaref.ladder.links import Links
from nanaref.settings.declarations import Settings


def with_stored_closing_time(settings: Settings, links: Links) -> Settings:
    """Release 0.2 kept the closing time with the links, and not in the settings."""
    closes = links.read().closes
    if closes and not settings.closes:
        return settings.changed(closes=_with_utc_offset(closes))
    return settings


def _with_utc_offset(closes: str) -> str:
    """Convert a zone such as EST to a UTC offset. Release 0.2 took such zones; we refuse them."""
    when, _, zone = closes.strip().rpartition(" ")
    if not (zone.isalpha() and zone.isupper()):
        return closes.strip()
    return datetime.fromisoformat(when.strip()).replace(tzinfo=ZoneInfo(zone)).isoformat()
