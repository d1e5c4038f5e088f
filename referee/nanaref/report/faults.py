"""Telling an author what went wrong, and how to see it again."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from nanaref.rating.standings import Standing, Standings
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, FaultKind
from nanaref.results.store import Store
from nanaref.text import count, duration, shell_word

_LONGEST_LINE = 300
_MOST_CAUSES = 10
# A traceback's last frame, and the name of the exception.
_RAISED = re.compile(r'^  File "(.+)", line (\d+).*\n(?:(?:    |  \[).*\n)*([A-Za-z_][\w.]*)', re.M)
_ILLEGAL = {
    "does not beat": "It played cards that do not beat the table",
    "not one value": "It played cards that are not one value",
    "the hand has only": "It played cards that are not in its hand",
    "the value there is": "It named the wrong value",
    "at least one card": "It played no cards",
    "the positions are": "It kept cards at a position that its hand does not have",
}


def excerpt(detail: str, most_lines: int = 12) -> str:
    """The end of a traceback or a log, indented."""
    lines = [line for line in detail.splitlines() if line.strip()]
    kept = lines if len(lines) <= most_lines else ["[...]", *lines[-most_lines:]]
    short = [
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [...]" for line in kept
    ]
    return textwrap.indent("\n".join(short), "  ")


def debug_command(
    source: Path, match_id: int | None, bot: str, seat: int, only_name: str | None = None
) -> str:
    """`only_name` is the seat's name if no other seat has it. A bot of that name needs no seat."""
    which = f" {match_id}" if match_id else ""
    is_named = only_name is not None and Path(bot).name.removesuffix(".py") == only_name
    where = "" if is_named else f" --seat {seat}"
    return f"nanaref debug {shell_word(source)}{which} --bot {shell_word(bot)}{where}"


def replay_command(source: Path, match_id: int | None, seat: int) -> str:
    which = f" {match_id}" if match_id else ""
    return f"nanaref replay {shell_word(source)}{which} --seat {seat}"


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
    if not fault.used_micros or (fault.forgiven_micros or 0) < fault.used_micros / 20:
        return ""
    used, forgiven = (duration((n or 0) / 1e6) for n in (fault.used_micros, fault.forgiven_micros))
    return f"  It used {used}. Another {forgiven} of waiting for the machine was not counted."


def command_for(entrant: Entrant, source: Path, match_id: int | None, bot: str, seat: int) -> str:
    """What shows an entrant's decisions again."""
    if not entrant.is_plain_python:
        return replay_command(source, match_id, seat)
    return debug_command(source, match_id, bot, seat, entrant.name if match_id else None)


def by_cause(
    faults: Iterable[tuple[int, Fault]], in_private: bool
) -> dict[str, list[tuple[int, Fault]]]:
    """The commonest first. A public cause quotes nothing of the bot's."""
    groups: dict[str, list[tuple[int, Fault]]] = {}
    for match, fault in faults:
        causes = (cause for words, cause in _ILLEGAL.items() if words in fault.reason)
        cause = next(causes, f"It {fault.reason}")
        if (
            in_private
            and fault.kind is FaultKind.ERROR
            and (raised := _RAISED.findall(fault.detail))
        ):
            file, line, error = raised[-1]
            cause = f"{error} in {PurePosixPath(file).name}, line {line}"
        groups.setdefault(cause, []).append((match, fault))
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _tally(bot: Standing) -> str:
    kinds = (f"{n:,} {kind}" for kind, n in bot.fault_kinds.items() if kind != "disqualified")
    said = f"{bot.name}: {count(bot.own_faults, 'fault')} ({', '.join(kinds)})."
    if later := bot.seats_after_disqualification:
        said += f" Once disqualified, it forfeited {count(later, 'more seat')}."
    return said


def fault_summaries(
    store: Store, standings: Standings, only: Standing | None = None
) -> Iterator[str]:
    """A paragraph for each bot that failed to start, forfeited or had to be restarted."""
    entrants = {entrant.id: entrant for entrant in store.entrants()}
    restarts = store.restarts()
    for bot in [only] if only else standings.bots:
        entrant = entrants[bot.id]
        if entrant.status is Status.DID_NOT_START:
            heading = f"{entrant.path or entrant.entry} did not start: {entrant.reason}."
            yield "\n".join(filter(None, (heading, excerpt(entrant.detail))))
        lines = []
        if bot.own_faults:
            lines.append(_tally(bot))
            faults = store.faults(bot.id)
            firsts = [group[0] for group in by_cause(faults, in_private=True).values()]
            for match, fault in firsts[:_MOST_CAUSES] if only else faults[:1]:
                command = command_for(entrant, store.folder, match, entrant.path, fault.seat)
                lines.append(describe_fault(f"In match {match}, {entrant.path}", fault, command))
        if bot.id in restarts:
            times, reason = restarts[bot.id]
            lines.append(
                f"{bot.name} was restarted {count(times, 'time')} with no move to blame, so no "
                f"forfeit.\n  The first time, it {reason}."
            )
        if lines:
            yield "\n".join(lines + _log_line(store.folder, entrant))


def _log_line(folder: Path, entrant: Entrant) -> list[str]:
    log = log_path(folder, entrant)
    return [f"  Its output: {log}"] if log.exists() else []
