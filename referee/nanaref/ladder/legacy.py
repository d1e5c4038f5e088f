"""Reading what a ladder of release 0.2 stored."""

from datetime import datetime
from zoneinfo import ZoneInfo

from nanaref.ladder.links import Links
from nanaref.settings.declarations import Settings


def with_stored_closing_time(settings: Settings, links: Links) -> Settings:
    """Release 0.2 kept the closing time with the links, and not in the settings."""
    closes = links.read().closes
    if closes and not settings.closes:
        return settings.changed(closes=_with_a_plain_zone(closes))
    return settings


def _with_a_plain_zone(closes: str) -> str:
    """Release 0.2 took zones such as EST, which are now refused. This is the same moment."""
    when, _, zone = closes.strip().rpartition(" ")
    if not (zone.isalpha() and zone.isupper()):
        return closes.strip()
    return datetime.fromisoformat(when.strip()).replace(tzinfo=ZoneInfo(zone)).isoformat()
