"""What a run does to a tournament: start or resume it, add matches, add bots or retire them.

`changes` is a pure function of the stored state and the run's settings and bots.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from nanaref.entries.roster import Roster
from nanaref.results.model import Entrant, Goal, Planned, Status
from nanaref.runner.interface import AddedBot
from nanaref.schedule.heats import MAX_HEAT_SIZE
from nanaref.settings.declarations import Settings
from nanaref.text import listing, matches
from nanaref.tournament.entrants import identical_groups, retirement_notes, updated_entrants

DEFAULT_MATCHES = 400


@dataclass(frozen=True)
class StoredState:
    """A tournament as a run finds it."""

    entrants: Sequence[Entrant] = ()
    goal: Goal = Goal()  # noqa: RUF009 (a Goal is immutable)
    played: Mapping[int, int] = field(default_factory=dict)
    """Each entrant's matches in the round-robin, by its id. Void ones do not count."""
    pending: Sequence[Planned] = ()
    further: int = 0
    """The matches that have been played for finals or grades."""


@dataclass(frozen=True)
class Note:
    """Show the user a message."""

    text: str


@dataclass(frozen=True)
class Save:
    """Store a new or changed entrant."""

    entrant: Entrant


@dataclass(frozen=True)
class Cancel:
    """Cancel planned matches."""

    match_ids: tuple[int, ...]


@dataclass(frozen=True)
class Plan:
    """Plan matches among the contenders until the goal is reached."""

    goal: Goal
    contenders: tuple[int, ...]
    """The ids of the entrants to seat."""
    is_incremental: bool = False
    """Whether to plan a little at a time, because a budget will end the run."""


Change: TypeAlias = Note | Save | Cancel | Plan


def changes(
    stored: StoredState,
    settings: Settings,
    added_bots: Sequence[AddedBot],
    roster: Roster | None = None,
    is_playing: bool = False,
) -> Iterator[Change]:
    """Yield the changes to apply, in order. The last is always a `Plan`.

    While it `is_playing`, only the matches of bots that have left are cancelled.
    """
    entrants = updated_entrants(stored.entrants, added_bots, roster, bool(settings.finals))
    unchanged = set(stored.entrants)
    yield from (Save(entrant) for entrant in entrants if entrant not in unchanged)
    yield from map(Note, retirement_notes(stored.entrants, entrants))
    for group in identical_groups(entrants):
        yield Note(f"Identical code: {listing([entrant.entry for entrant in group], len(group))}.")

    seatable = {e.id: e for e in entrants if not e.retired and e.status is not Status.DID_NOT_START}
    in_good_standing = tuple(id_ for id_, e in seatable.items() if e.status is Status.OK)
    contenders = in_good_standing if len(in_good_standing) >= settings.seats else tuple(seatable)

    playable = [planned for planned in stored.pending if seatable.keys() >= set(planned.lineup)]
    if unplayable := sorted({p.id for p in stored.pending} - {p.id for p in playable}):
        yield Cancel(tuple(unplayable))
    if unplayable and not is_playing:
        yield Note(
            f"Cancelled {matches(len(unplayable))} planned for bots that are no longer here."
        )
    yield from _resume_further_wave(
        stored, settings, [planned for planned in playable if planned.wave]
    )

    pending = [planned for planned in playable if not planned.wave]
    if pending and not is_playing:
        resuming = f"Resuming: {matches(sum(stored.played.values()) // settings.seats)} stored"
        if _must_replan(settings, stored.goal, _matches_each(stored, pending, contenders)):
            yield Cancel(tuple(planned.id for planned in pending))
            yield Note(f"{resuming}. The other {len(pending):,} are cancelled, to plan afresh.")
            pending = []
        else:
            yield Note(f"{resuming}, {len(pending):,} to go.")
    yield _plan(stored, settings, pending, contenders)


def _resume_further_wave(
    stored: StoredState, settings: Settings, wave: Sequence[Planned]
) -> Iterator[Change]:
    if not wave:
        return
    max_further = (settings.final_matches or math.inf) if settings.plays_further else 0
    if stored.further + len(wave) > max_further:
        yield Cancel(tuple(planned.id for planned in wave))
    else:
        yield Note(f"Resuming a wave, with {matches(len(wave))} to go.")


def _plan(
    stored: StoredState, settings: Settings, pending: Sequence[Planned], contenders: tuple[int, ...]
) -> Plan:
    # After an open-ended run, a late entry catches up with the bots that played in it. Matches
    # that are only planned do not count if this run's budget may cancel them.
    level = stored.goal.matches
    if stored.goal.is_open_ended and not (settings.budget and pending):
        reached = [each for each in _matches_each(stored, pending, contenders) if each]
        level = max(level, min(reached, default=0))
    wanted = settings.matches or level
    if settings.budget:
        budget_is_for_finals = settings.plays_further and level > 0
        is_open_ended = not settings.matches and not budget_is_for_finals
        # A large field plays in long heats, which a budget must not cut short unevenly.
        if is_open_ended or len(contenders) > MAX_HEAT_SIZE:
            return Plan(Goal(wanted, is_open_ended), contenders, is_incremental=True)
    return Plan(Goal(wanted or DEFAULT_MATCHES), contenders)


def _matches_each(
    stored: StoredState, pending: Sequence[Planned], bots: Sequence[int]
) -> list[int]:
    """How many matches each bot will have once `pending` is played."""
    upcoming = Counter(bot for planned in pending for bot in planned.lineup)
    return [stored.played.get(bot, 0) + upcoming[bot] for bot in bots]


def _must_replan(settings: Settings, goal: Goal, matches_each: Sequence[int]) -> bool:
    planned_for = math.inf if goal.is_open_ended else goal.matches
    wants_fewer = settings.matches is not None and settings.matches < planned_for
    # The old plan could use up the whole budget before a late entry had played.
    someone_is_behind = max(matches_each) - min(matches_each) > 1
    return wants_fewer or bool(settings.budget and someone_is_behind)
