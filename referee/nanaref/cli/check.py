"""`nanaref check`."""

import textwrap
from typing import TYPE_CHECKING

import typer

from nanaref.cli import options
from nanaref.cli.limit_flags import LimitFlags, with_limit_flags
from nanaref.cli.terminal import note, say
from nanaref.process.limits import Limits
from nanaref.text import count, shell_word

if TYPE_CHECKING:
    from nanaref.entries.discovery import BotSource
    from nanaref.pool.pool import Pool

_LONGEST_ADVICE = 10_000  # it can quote the bot
_STARTED_MIDWAY = (
    "  This position was put to a new instance, as happens after a restart.\n"
    "  Give its attributes their first values in __init__."
)


@with_limit_flags
def check(
    bots: options.Bots,
    *,
    flags: LimitFlags,
) -> None:
    """Start bots and try them in awkward positions."""
    from nanaref.entries.discovery import find_bots
    from nanaref.pool.pool import open_pool

    sources = list(dict.fromkeys(find_bots(bots, note)))
    limits = flags.limits()
    with open_pool(limits, sources, note, jobs=1) as pool:
        failed = [source.name for source in sources if not _passes(source, pool, limits)]
    if failed:
        say(f"{len(failed)} of {count(len(sources), 'bot')} failed: {', '.join(failed)}")
        raise typer.Exit(1)
    if len(sources) > 1:
        say(f"All {len(sources)} bots passed.")
    else:
        say(f"Passed. Watch it play: nanaref match {shell_word(sources[0].typed_path)}")


def _passes(source: "BotSource", pool: "Pool", limits: Limits) -> bool:
    from nanaref.process.group import without_sdk_frames
    from nanaref.report.faults import excerpt
    from nanaref.workbench.check import Checkup
    from nanaref.workbench.forfeits import explain_forfeit, save_for_debug

    say(source.typed_path)
    [arrival] = pool.admit([source])
    if failure := arrival.failure:
        say(f"  FAIL  starts\n\n{source.typed_path} did not start: {failure.reason}.")
        say(f"{excerpt(failure.detail)}\n" if failure.detail else "")
        return False
    say("  ok    starts")
    checkup = Checkup(pool.crew.workers()[0], arrival.snapshot, limits)
    passed, shown = True, ""
    for step in checkup.steps():
        passed = step.passed
        say(f"  {'FAIL' if not passed else 'note' if step.advice else 'ok':4}  {step.name}")
        record = step.match
        if record and record.faults:
            shown = record.faults[0].detail
            say(f"\n{explain_forfeit(record, record.faults[0], source.typed_path)}")
            if record.scripted_moves and "AttributeError" in shown:
                say(_STARTED_MIDWAY)
        elif step.advice:
            shown = step.advice
            advice = textwrap.fill(step.advice, 72) if passed else step.advice[:_LONGEST_ADVICE]
            say(textwrap.indent(advice, " " * 8))
            if record:
                seat = next(at for at, timing in enumerate(record.timings) if timing.decisions)
                say(f"        See it again: {save_for_debug(record, seat, source.typed_path)}")
    output = pool.dispatcher.output.pop(arrival.snapshot) + checkup.stop()
    printed = without_sdk_frames(output.decode(errors="replace"))
    if printed not in shown and not passed:
        say(f"Its last output:\n{excerpt(printed)}")
    say()
    return passed
