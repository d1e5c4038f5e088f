"""Examining each entry, and each bot that it might have been copied from."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from nanaref.entries.discovery import BotSource, distinct_bots, find_entries
from nanaref.entries.roster import BASELINE, find_roster, read_roster
from nanaref.entries.source_code import sources_of
from nanaref.entries.supplied import examples_in, manual_folder
from nanaref.errors import api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.runner.process_runner import ProcessRunner, one_bot_on_each_core, open_runner
from nanaref.settings.declarations import FOR_SIMILARITY
from nanaref.settings.forms import Paths, as_paths
from nanaref.settings.keywords import SimilarityKeywords
from nanaref.similarity.moves import Quiz
from nanaref.similarity.pairs import Comparison, Examined, Similarity
from nanaref.tournament.copies import python_samples
from nanaref.workbench.contest import settings_for

_PAGES_WITH_FIRST_BOTS = ("tutorial", "sdk")
_WHOLE_BOT = re.compile(
    r"^from nanaref_sdk import .*?^class (\w+)\(Bot\)", re.MULTILINE | re.DOTALL
)


@api_function
def similar(
    bots: Paths,
    *,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[SimilarityKeywords],
) -> Similarity:
    """Compare the entries with each other, and with the samples and the manual's bots."""
    paths, note = as_paths(bots), note or ignore
    found = distinct_bots(find_entries(paths, note), note)
    settings = settings_for(paths, flags, FOR_SIMILARITY, note)
    roster_file = Path(settings.roster) if settings.roster else find_roster(paths)
    entries, baselines = _entries_and_baselines(found, roster_file)
    contestants = {entry.name for entry in entries} - baselines
    quiz = Quiz(settings.rules)

    def examine(runner: ProcessRunner, source: BotSource) -> Examined:
        [added] = runner.add_bots([source])
        code = sources_of(source, added.contents)
        answers = quiz.unanswered() if added.failure else quiz.answers_of(runner, added.snapshot)
        runner.remove_bot(added.snapshot)
        return Examined(source, source.name in contestants, code, added.contents.code_hash, answers)

    examined = []
    with tempfile.TemporaryDirectory() as folder:
        # The samples are first, so that the other cores have work while the slow one thinks.
        public = [*reversed(python_samples()), *_bots_of_the_manual(Path(folder))]
        sources = [*public, *entries]
        with (
            open_runner(settings.changed(jobs=1), sources, note, (), bool(entries)) as runner,
            one_bot_on_each_core(runner, examine, sources, settings.jobs) as outcomes,
        ):
            for bot in outcomes:
                examined.append(bot)
                if (done := len(examined) - len(public)) > 0:
                    (progress or ignore)(Progress("Asking bots for moves", done, len(entries)))
    return Comparison(examined).result()


def _entries_and_baselines(
    found: Sequence[BotSource], roster_file: Path | None
) -> tuple[list[BotSource], set[str]]:
    """The entries to compare, and the baselines' ids. Excluded entries are compared too."""
    entries = [bot for bot in found if not bot.is_sample]
    if not roster_file:
        return entries, set()
    roster = read_roster(roster_file).with_ids({entry.name for entry in entries})
    # Partners may each hand in the entry that they share.
    partners = roster.entries.keys() - roster.by_id.keys()
    baselines = {row["id"] for row in roster.rows if row["role"] == BASELINE}
    return [entry for entry in entries if entry.name not in partners], baselines


def _bots_of_the_manual(folder: Path) -> list[BotSource]:
    """Save them in `folder`. Of a bot with several versions, the last is kept."""
    bots = {}
    for page in _PAGES_WITH_FIRST_BOTS:
        for _, code in examples_in(manual_folder() / f"{page}.md"):
            if found := _WHOLE_BOT.match(code):
                name, file = f"{page}/{found[1].lower()}", folder / f"{found[1]}.py"
                file.write_text(code, "utf-8")
                bots[name] = BotSource(name, file)
    return list(bots.values())
