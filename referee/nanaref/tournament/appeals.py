"""Ruling on an appeal. Nothing is deleted, and no match changes."""

import dataclasses
from collections.abc import Collection, Iterable

from nanaref.audit.digest import overall_digest
from nanaref.errors import BadInput, api_function, refuse_blank
from nanaref.progress import OnNote, ignore
from nanaref.results.database import file_of
from nanaref.results.model import Entrant, Result, Ruling, Status
from nanaref.results.opening import refuse_unstarted, write_store
from nanaref.results.record import FaultKind
from nanaref.results.store import Store
from nanaref.settings.forms import PathLike, as_path
from nanaref.text import listing, one_line
from nanaref.tournament.results import Results, publish

_LONGEST_REASON = 1000
_FORGIVEN = (FaultKind.TIMEOUT, FaultKind.CRASH, FaultKind.DISQUALIFIED)


@api_function
def appeal(
    folder: PathLike,
    *,
    reason: str,
    void: Collection[int] = (),
    reinstate: str | None = None,
    note: OnNote | None = None,
) -> Results:
    """Void matches, or reinstate a disqualified bot. The next run plays what is then missing."""
    refuse_blank("--reason", reason)
    if bool(void) == (reinstate is not None):
        raise BadInput("Give either --void MATCH, as often as needed, or --reinstate BOT.")
    if len(reason) > _LONGEST_REASON:
        raise BadInput(f"Keep --reason under {_LONGEST_REASON:,} characters: the site shows it.")
    with write_store(file_of(as_path(folder)).parent) as store:
        refuse_unstarted(store)
        if not (digest := store.digest):
            raise BadInput(
                f"The tournament in {store.folder} is unfinished, and a ruling must name the "
                "digest before it. Run it again first: with --budget 1s, it ends at once."
            )
        bot = None if reinstate is None else _disqualified(store, reinstate)
        voided = _lost_to_faults(store.results(), bot) if bot else _voidable(store, void)
        with store.transaction():
            store.add_ruling(Ruling(voided, bot.id if bot else None, one_line(reason), digest))
            if bot:
                store.save_entrant(dataclasses.replace(bot, status=Status.OK, reason=""))
            store.save_digest(overall_digest(store))
        seated = {id_ for planned in store.plan() if planned.id in void for id_ in planned.lineup}
        for entrant in store.entrants():
            if entrant.id in seated and entrant.status is Status.DISQUALIFIED:
                (note or ignore)(f"{entrant.entry} stays disqualified, unless you --reinstate it.")
        return publish(store)


def _disqualified(store: Store, name: str) -> Entrant:
    field = [entrant for entrant in store.entrants() if not entrant.retired]
    named = [e for e in field if e.entry == name] or [e for e in field if e.shown == name]
    if named and named[0].status is Status.DISQUALIFIED:
        return named[0]
    out = [entrant.entry for entrant in field if entrant.status is Status.DISQUALIFIED]
    problem = f"{name} is not disqualified" if named else f"There is no bot {name}"
    others = f"The disqualified are: {listing(out, 20)}" if out else "No bot is disqualified"
    raise BadInput(f"{problem}. {others}. To void single matches, use --void.")


def _lost_to_faults(results: Iterable[Result], bot: Entrant) -> tuple[int, ...]:
    return tuple(
        result.id
        for result in results
        if any(
            result.lineup[s] == bot.id and kind in _FORGIVEN for s, kind in result.faults.items()
        )
    )


def _voidable(store: Store, matches: Collection[int]) -> tuple[int, ...]:
    if already := sorted(store.voided() & set(matches)):
        raise BadInput(f"Match {already[0]} is void already. Leave it out.")
    return tuple(store.record(match).id for match in sorted(set(matches)))
