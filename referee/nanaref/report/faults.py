"""Telling an author what went wrong, and how to see it again."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from nanaref.rating.standings import Standing, Standings
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, FaultKind
from nanaref.results.store import Store
from nanaref.text import count, duration, shell_word

_LONGEST_LINE = 300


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


def tally_of_faults(bot: Standing) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in bot.fault_kinds.items())


def fault_summaries(
    store: Store, standings: Standings, only: Standing | None = None
) -> Iterator[str]:
    """A paragraph for each bot that failed to start, forfeited or had to be restarted."""
    entrants = {entrant.id: entrant for entrant in store.entrants()}
    first_faults, restarts = store.first_faults(), store.restarts()
    for bot in [only] if only else standings.bots:
        entrant = entrants[bot.id]
        if entrant.status is Status.DID_NOT_START:
            heading = f"{entrant.path or entrant.entry} did not start: {entrant.reason}."
            yield "\n".join(filter(None, (heading, excerpt(entrant.detail))))
        own = [f for f in first_faults.get(bot.id, []) if f[1].kind is not FaultKind.DISQUALIFIED]
        lines = []
        if bot.faults and own:
            lines.append(f"{bot.name}: {count(bot.faults, 'fault')} ({tally_of_faults(bot)}).")
            for match, fault in own if only else own[:1]:
                command = debug_command(store.folder, match, entrant.path, fault.seat, entrant.name)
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
