"""Reviewing a bot: in a few matches that are played for it, or in stored ones."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from nanaref.errors import BadInput, api_function
from nanaref.progress import OnNote, OnProgress, Progress, ignore
from nanaref.report.faults import replay_command
from nanaref.results.database import FILE_NAME
from nanaref.results.record import MatchRecord, score_name
from nanaref.runner.parallel import parallel_map
from nanaref.settings.declarations import FOR_A_MATCH, Settings
from nanaref.settings.forms import PathLike, as_path
from nanaref.settings.keywords import ReviewKeywords
from nanaref.text import listing
from nanaref.tournament.comparison import read_results
from nanaref.tournament.results import open_results
from nanaref.workbench.contest import settings_for
from nanaref.workbench.forfeits import DEFAULT_FOLDER, retracing_command, save_match
from nanaref.workbench.naming import Bots, OneBot, bot_path, find_one_bot
from nanaref.workbench.review.habits import Habit, costly_habits
from nanaref.workbench.review.judging import Evaluator, ReviewedDecision, decisions_of
from nanaref.workbench.review.mistakes import Mistake, describe_mistake
from nanaref.workbench.review.pages import check_folder, write_pages
from nanaref.workbench.series import find_opponents, open_series, with_distinct_name
from nanaref_sdk.dealing import make_secret

_FOR_A_REVIEW = (*FOR_A_MATCH, "matches", "jobs")
_DEFAULT_MATCHES, _MAX_MATCHES = 16, 1000
_MAX_SHOWN = 10


@dataclass(frozen=True)
class Review:
    """The fields of `review --format json`, and `forfeits`."""

    bot: str
    matches: int
    decisions: int
    unit: str
    """The unit of every cost: points, or penguins in basic mode."""
    habits: list[Habit]
    mistakes: list[Mistake]
    pages: list[str]
    forfeits: list[str] = field(repr=False)


@dataclass(frozen=True)
class _MatchesToReview:
    """The matches to review, each with the bot's seat in it."""

    bot: str
    seats: list[tuple[MatchRecord, int]]
    command_for: Callable[[ReviewedDecision], str]
    forfeits: list[str]


@api_function
def review(
    source: OneBot,
    *,
    bot: str | None = None,
    against: Bots | None = None,
    html: PathLike | None = None,
    progress: OnProgress | None = None,
    note: OnNote | None = None,
    **flags: Unpack[ReviewKeywords],
) -> Review:
    """Find a bot's costliest decisions. `source` is the bot, or results in which `bot` played.

    With `html`, that folder gets an index of them, and a replay of each match that has one.
    """
    path, note, progress = bot_path(source), note or ignore, progress or ignore
    folder = None if html is None else as_path(html, "--html")
    if folder:
        check_folder(folder)
    if bot is not None or (path / FILE_NAME).exists():
        settings = _settings_for_stored(flags, against)
        played = _load_stored(path, bot, _match_count(settings))
    else:
        settings = settings_for([path], flags, _FOR_A_REVIEW, note)
        played = _play(path, against, settings, progress, note)

    decisions = [each for record, seat in played.seats for each in decisions_of(record, [seat])]
    rng = random.Random(make_secret(settings.seed))
    with parallel_map(settings.jobs) as map_:
        evaluator = Evaluator(rng, lambda *update: progress(Progress(*update)), map_=map_)
        judgement = evaluator.judge(decisions)
    worst = judgement.mistakes[:_MAX_SHOWN]
    unit = score_name(played.seats[0][0].rules)
    matches = len({record.id for record, _ in played.seats})
    return Review(
        bot=played.bot,
        matches=matches,
        decisions=len(decisions),
        unit=unit,
        habits=costly_habits(judgement.suspects, [(r.id, seat) for r, seat in played.seats]),
        mistakes=[describe_mistake(each, played.command_for(each.decision)) for each in worst],
        pages=write_pages(judgement.mistakes, played.bot, matches, unit, folder) if folder else [],
        forfeits=played.forfeits,
    )


def _match_count(settings: Settings) -> int:
    if (settings.matches or 0) > _MAX_MATCHES:
        raise BadInput(f"A review takes about a second a match. Use at most {_MAX_MATCHES}.")
    return settings.matches or _DEFAULT_MATCHES


def _play(
    path: Path, against: Bots | None, settings: Settings, progress: OnProgress, note: OnNote
) -> _MatchesToReview:
    total, found = _match_count(settings), find_one_bot(path, note)
    opponents = find_opponents(against, note)
    seats = []
    with open_series(settings, [with_distinct_name(found, opponents)], opponents, note) as series:
        specs = (series.spec(deal + 1, series.bots[0], deal) for deal in range(total))
        with_notes = (replace(spec, keeps_notes=True) for spec in specs)
        for record in series.play(with_notes, range(1, total + 1)):
            seats.append((record, series.seat(record.id - 1)))
            progress(Progress("Playing", len(seats), total))

    def command_for(decision: ReviewedDecision) -> str:
        file = save_match(decision.record, DEFAULT_FOLDER / "review")
        command = retracing_command(file, decision.record, decision.game.turn, found.typed_path)
        return f"{command} --move {decision.move}"

    return _MatchesToReview(found.typed_path, seats, command_for, series.forfeits())


def _settings_for_stored(flags: Mapping[str, Any], against: Bots | None) -> Settings:
    given = {name: value for name, value in flags.items() if value is not None}
    if against or given.keys() - {"matches", "seed", "jobs"}:
        raise BadInput(
            "Stored matches have their opponents and rules already. With --bot, give only "
            "--matches, --seed, --jobs, --html or --format."
        )
    return Settings.read(given)


def _load_stored(folder: Path, name: str | None, max_matches: int) -> _MatchesToReview:
    """Load the bot's first `max_matches` stored matches, of those that count."""
    results = open_results(folder)
    if name is None:
        names = listing([each.name for each in results.ranking], 20)
        raise BadInput(f"Say whose matches to review, with --bot NAME. {folder} has {names}.")
    seats: dict[int, set[int]] = defaultdict(set)
    for decision in results.decisions(name):
        if len(seats) == max_matches and decision.match not in seats:
            break
        seats[decision.match].add(decision.view.seat)
    if not seats:
        raise BadInput(f"{name} made no decision in {folder}, so there is nothing to review.")
    with read_results(folder) as store:
        records = [store.as_shown(record) for record in store.records(seats)]

    def command_for(decision: ReviewedDecision) -> str:
        return replay_command(folder, decision.record.id, decision.game.turn)

    played = [(record, seat) for record in records for seat in sorted(seats[record.id])]
    return _MatchesToReview(name, played, command_for, [])
