"""The settings as the API's keywords, for type checkers. A test holds them to the declarations."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from nanaref.settings.forms import PathLike, Paths


class BotKeywords(TypedDict, total=False):
    """Those of every function that starts a bot. None stands for a keyword that is left out."""

    contest: PathLike | None
    seats: int | None
    move_time: str | float | None
    time_bank: str | float | None
    memory: str | int | None
    start_time: str | float | None
    mode: str | None
    highest_wins: bool | None
    no_highest_wins: bool | None
    packages: str | Sequence[str] | None
    jobs: int | None
    sandbox: str | None
    online_builds: bool | None
    offline_builds: bool | None
    python: PathLike | None
    share: Paths | None


class SimilarityKeywords(BotKeywords, total=False):
    roster: PathLike | None


class ReviewKeywords(BotKeywords, total=False):
    matches: int | None
    seed: str | int | None


class SeriesKeywords(ReviewKeywords, total=False):
    budget: str | float | None
    scheduler: str | None


class TournamentKeywords(SeriesKeywords, total=False):
    title: str | None
    finals: int | None
    grades: bool | None
    no_grades: bool | None
    final_matches: int | None
    marks: Mapping[str, float] | None
    roster: PathLike | None
