"""Ruling on an appeal. Nothing is deleted, and no match changes."""

import dataclasses
from collections.abc import Collection

from nanaref.errors import BadInput, refuse_blank
from nanaref.progress import OnNote, ignore
from nanaref.results.database import find_store_file
from nanaref.results.model import Entrant, Ruling, Status
from nanaref.results.opening import refuse_unstarted, write_store
from nanaref.results.record import FaultKind
from nanaref.results.store import Store
from nanaref.settings.forms import PathLike, as_path
from nanaref.text import listing, one_line
from nanaref.tournament.comparison import compare_with_folder
from nanaref.tournament.results import Results, publish

_MAX_REASON_LENGTH = 1000


def appeal(
    folder: PathLike,
    *,
    reason: str,
    void: Collection[int] = (),
    reinstate: str | None = None,
    replay: str | None = None,
    note: OnNote | None = None,
) -> Results:
    """Void matches, reinstate a disqualified bot, or void all that a bot has played.

    The next run plays what is then missing.
    """
    refuse_blank("--reason", reason)
    if [bool(void), reinstate is not None, replay is not None].count(True) != 1:
        raise BadInput(
            "Give either --void MATCH, as often as needed, or --reinstate BOT, or --replay BOT."
        )
    if len(reason) > _MAX_REASON_LENGTH:
        raise BadInput(f"Keep --reason under {_MAX_REASON_LENGTH:,} characters: the site shows it.")
    with write_store(find_store_file(as_path(folder)).parent) as store:
        refuse_unstarted(store)
        if not (digest := store.digest):
            raise BadInput(
                f"The tournament in {store.folder} is unfinished, and a ruling must name the "
                "digest before it. Run it again first: with --budget 1s, it ends at once."
            )
        compare_with_folder(store)  # so that a bot is found by the name that it is shown under
        name = replay if reinstate is None else reinstate
        bot_id = None if name is None else _find_bot(store, name).id
        store.presentation = None
        bot = store.entrants()[bot_id - 1] if bot_id else None
        if _repeats_last_ruling(store, reason, void, bot, is_replay=replay is not None):
            (note or ignore)("That ruling has been made already, so only the site is written.")
            return publish(store)
        reinstated = None
        if bot and reinstate is not None:
            reinstated = bot
            _refuse_unless_disqualified(store, bot, reinstate)
            voided = _lost_to_faults(store, reinstated)
        elif bot:
            voided = _all_played_by(store, bot)
            if bot.status is Status.DISQUALIFIED:
                reinstated = bot
        else:
            voided = _voidable(store, void)
        with store.transaction():
            reinstated_id = reinstated.id if reinstated else None
            store.add_ruling(Ruling(voided, reinstated_id, one_line(reason), digest))
            if reinstated:
                store.save_entrant(dataclasses.replace(reinstated, status=Status.OK, reason=""))
            store.save_digest(store.compute_digest())
        seated = {id_ for planned in store.plan() if planned.id in void for id_ in planned.lineup}
        for entrant in store.entrants():
            if entrant.id in seated and entrant.status is Status.DISQUALIFIED:
                (note or ignore)(f"{entrant.entry} stays disqualified, unless you --reinstate it.")
        return publish(store)


def _repeats_last_ruling(
    store: Store, reason: str, void: Collection[int], bot: Entrant | None, is_replay: bool
) -> bool:
    """Whether this is the last ruling again, as when a killed command is repeated."""
    last = next(reversed(store.rulings()), None)
    if not last or last.reason != one_line(reason):
        return False
    if not bot:
        return set(void) == set(last.voided)
    if not set(last.voided) <= set(store.to_plan_again()):
        return False
    if not is_replay:
        return last.reinstated == bot.id
    has_played = any(bot.id in result.lineup for result in store.results())
    return bot.status is Status.OK and not has_played


def _find_bot(store: Store, name: str) -> Entrant:
    """Look a bot up by its entry's id, then by a person's id, then by its public name."""
    field = _field(store)
    roster = store.roster()
    by_name = {entrant.shown: entrant for entrant in field}
    by_entry = {entrant.entry: entrant for entrant in field}
    team_entry = roster.entries.get(name, "") if roster else ""
    if bot := by_entry.get(name) or by_entry.get(team_entry) or by_name.get(name):
        return bot
    raise BadInput(f"There is no bot {name}. The bots are: {listing(list(by_entry), 20)}.")


def _field(store: Store) -> list[Entrant]:
    return [entrant for entrant in store.entrants() if not entrant.retired]


def _refuse_unless_disqualified(store: Store, bot: Entrant, name: str) -> None:
    if bot.status is Status.DISQUALIFIED:
        return
    disqualified = [
        entrant.entry for entrant in _field(store) if entrant.status is Status.DISQUALIFIED
    ]
    others = (
        f"The disqualified are: {listing(disqualified, 20)}"
        if disqualified
        else "No bot is disqualified"
    )
    raise BadInput(f"{name} is not disqualified. {others}. For any other, use --void or --replay.")


def _lost_to_faults(store: Store, bot: Entrant) -> tuple[int, ...]:
    lost = []
    for result in store.results():
        seats = [
            seat
            for seat, kind in result.faults.items()
            if kind.is_fatal or kind is FaultKind.DISQUALIFIED
        ]
        if any(result.lineup[seat] == bot.id for seat in seats):
            lost.append(result.id)
    return tuple(lost)


def _all_played_by(store: Store, bot: Entrant) -> tuple[int, ...]:
    played = tuple(result.id for result in store.results() if bot.id in result.lineup)
    if not played and bot.status is not Status.DISQUALIFIED:
        raise BadInput(
            f"{bot.entry} has no match to void, so it needs no ruling. Run the tournament again: "
            "each run starts every bot afresh, and one that starts now catches up."
        )
    return played


def _voidable(store: Store, matches: Collection[int]) -> tuple[int, ...]:
    if already := sorted(store.voided() & set(matches)):
        raise BadInput(f"Match {already[0]} is void already. Leave it out.")
    return tuple(store.record(match).id for match in sorted(set(matches)))
