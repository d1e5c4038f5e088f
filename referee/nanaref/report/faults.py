"""Telling an author what went wrong, and how to see it again."""

import re
import textwrap
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath

from nanaref.rating.standings import Standing, Standings
from nanaref.report.leaderboard import later_forfeits
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, FaultKind
from nanaref.results.store import Store
from nanaref.text import count, duration, listing, quote_path, quoted

Faults = list[tuple[int, Fault]]
"""Pairs of a match's id and a fault."""

_MAX_LINE_LENGTH = 300
_MAX_CAUSES = 10
_MAX_VALUES = 5
_RESTART = "restart"
_MIN_FORGIVEN_SHARE = 0.05
# A traceback's last frame, and the name of the exception.
_LAST_FRAME = re.compile(
    r'^  File "(.+)", line (\d+).*\n(?:(?:    |  \[).*\n)*([A-Za-z_][\w.]*)', re.M
)
_BROKEN_RULES = {
    "does not beat": "It played cards that do not beat the table",
    "not one value": "It played cards that are not one value",
    "the hand has only": "It played cards that are not in its hand",
    "the value there is": "It named the wrong value",
    "at least one card": "It played no cards",
    "the positions are": "It kept cards at a position that its hand does not have",
}


def excerpt(detail: str, max_lines: int = 12) -> str:
    """The end of a traceback or a log, indented."""
    lines = [line for line in detail.splitlines() if line.strip()]
    kept = lines if len(lines) <= max_lines else ["[...]", *lines[-max_lines:]]
    return textwrap.indent("\n".join(map(_truncate, kept)), "  ")


def _truncate(line: str) -> str:
    return line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]} [...]"


def debug_command(
    source: Path, match_id: int | None, bot: str, seat: int, unique_name: str | None = None
) -> str:
    """The command that retraces a seat's decisions with the file `bot`.

    `unique_name` is the seat's name if no other seat has it. A file of that name needs no `--seat`.
    """
    match_argument = f" {match_id}" if match_id else ""
    is_named = unique_name is not None and Path(bot).name.removesuffix(".py") == unique_name
    seat_option = "" if is_named else f" --seat {seat}"
    return (
        f"nanaref debug {quote_path(source)}{match_argument} --bot {quote_path(bot)}{seat_option}"
    )


def replay_command(source: Path, match_id: int | None, seat: int) -> str:
    match_argument = f" {match_id}" if match_id else ""
    return f"nanaref replay {quote_path(source)}{match_argument} --seat {seat}"


def describe_fault(bot: str, fault: Fault, command: str) -> str:
    parts = (
        f"{bot} {fault.reason}.",
        f"  {fault.position}",
        _clock_reading(fault),
        excerpt(fault.detail),
        f"  See it again: {command}",
    )
    return "\n".join(filter(None, parts))


def _clock_reading(fault: Fault) -> str:
    """For a time-out, how much waiting was forgiven, if that was enough to matter."""
    used = (fault.used_micros or 0) / 1e6
    forgiven = (fault.forgiven_micros or 0) / 1e6
    if not used or forgiven < used * _MIN_FORGIVEN_SHARE:
        return ""
    return (
        f"  It used {duration(used)}. "
        f"It also waited {duration(forgiven)} for a free core, which was not counted."
    )


def by_cause(faults: Iterable[tuple[int, Fault]], in_private: bool) -> dict[str, Faults]:
    """Group faults by what caused them, the commonest first. Public causes never quote the bot."""
    faults = list(faults)
    values = Counter(_value_returned(fault) for _, fault in faults if in_private)
    del values[""]
    # A bot that returns a different wrong value every time has one bug, and not hundreds.
    common_values = {value for value, _ in values.most_common(_MAX_VALUES)}
    groups: dict[str, Faults] = {}
    for match, fault in faults:
        cause = _public_cause(fault)
        if in_private and (value := _value_returned(fault)):
            cause = value if value in common_values else "It gave other answers that are no move"
        elif in_private:
            cause = _where_raised(fault) or cause
        groups.setdefault(cause, []).append((match, fault))
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _public_cause(fault: Fault) -> str:
    for words, cause in _BROKEN_RULES.items():
        if words in fault.reason:
            return cause
    return f"It {fault.reason}"


def _value_returned(fault: Fault) -> str:
    """If the bot's answer was not a move at all, a cause that quotes it. Otherwise empty."""
    if fault.kind is not FaultKind.ILLEGAL or not fault.reply:
        return ""
    if fault.reason == "gave no move":
        return f"It {fault.reply.partition(', which must return')[0]}"
    return f"It {fault.reason}: {fault.reply}" if "no action" in fault.reason else ""


def _where_raised(fault: Fault) -> str:
    raised = _LAST_FRAME.findall(fault.detail) if fault.kind is FaultKind.ERROR else []
    if not raised:
        return ""
    file, line, error = raised[-1]
    return f"{error} in {PureWindowsPath(file).name}, line {line}"  # this splits on both slashes


def _fault_counts_line(bot: Standing) -> str:
    kinds = (f"{n:,} {kind}" for kind, n in bot.fault_kinds.items() if kind != "disqualified")
    faults = count(bot.own_faults, "fault")
    return f"{bot.name}: {faults} ({', '.join(kinds)}).{later_forfeits(bot)}"


def known_troubles(store: Store) -> set[tuple[int, str]]:
    """Each entrant's id, with each cause for which `fault_summaries` could report it now."""
    in_play = [entrant for entrant in store.entrants() if not entrant.retired]
    restarts = store.restarts()
    return {(e.id, cause) for e in in_play for cause in _troubles(store, e, restarts)}


def fault_summaries(
    store: Store,
    standings: Standings,
    only: Standing | None = None,
    known: Container[tuple[int, str]] = (),
) -> Iterator[str]:
    """Yield a paragraph for each bot that failed to start, forfeited or had to be restarted.

    Each shows one fault. If `only` names a bot, it shows a fault of each cause. Bots whose
    troubles are all `known` are only named.
    """
    entrants = {entrant.id: entrant for entrant in store.entrants()}
    restarts, as_before = store.restarts(), []
    for bot in [only] if only else standings.bots:
        entrant = entrants[bot.id]
        troubles = _troubles(store, entrant, restarts)
        new = {cause: text for cause, text in troubles.items() if (bot.id, cause) not in known}
        if troubles and not new:
            as_before.append(bot.name)
        if start_failure := new.pop(entrant.reason, ""):
            yield start_failure
        restart = new.pop(_RESTART, "")
        faults = list(new.values())[: _MAX_CAUSES if only else 1]
        if faults or restart:
            counts = _fault_counts_line(bot) if bot.own_faults else ""
            yield "\n".join(filter(None, [counts, *faults, restart, _log_line(store, entrant)]))
    if as_before:
        yield (
            f"The same trouble as before: {listing(as_before)}. To see it: "
            f"nanaref ranking {quote_path(store.folder)} --bot {quoted(as_before[0])}"
        )


def _troubles(
    store: Store, entrant: Entrant, restarts: Mapping[int, tuple[int, str]]
) -> dict[str, str]:
    """By cause, an account of each way in which a bot has gone wrong."""
    troubles = {}
    if entrant.status is Status.DID_NOT_START:
        heading = f"{entrant.path or entrant.entry} did not start: {entrant.reason}."
        troubles[entrant.reason] = "\n".join(filter(None, (heading, excerpt(entrant.detail))))
    for cause, [(match, fault), *_] in by_cause(store.faults(entrant.id), in_private=True).items():
        command = debug_command(store.folder, match, entrant.path, fault.seat, entrant.name)
        troubles[cause] = describe_fault(f"In match {match}, {entrant.path}", fault, command)
    if entrant.id in restarts:
        times, reason = restarts[entrant.id]
        troubles[_RESTART] = (
            f"{entrant.shown} was restarted {count(times, 'time')} with no move to blame, so no "
            f"forfeit.\n  The first time, it {reason}."
        )
    return troubles


def _log_line(store: Store, entrant: Entrant) -> str:
    log = log_path(store.folder, entrant)
    return f"  Its output: {log}" if log.exists() else ""
