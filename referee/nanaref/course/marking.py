"""The mark that a person gets, from how their entry fared."""

from collections.abc import Mapping

from nanaref.course.marks import Mark, format_mark, mark_for
from nanaref.entries.roster import NO_SUBMISSION
from nanaref.rating.grades import Grade
from nanaref.rating.standings import Standing
from nanaref.results.model import Entrant, Status
from nanaref.text import matches


def has_no_entry(entrant: Entrant | None) -> bool:
    return entrant is None or entrant.reason_to_publish == NO_SUBMISSION


def mark_of_entry(
    entrant: Entrant | None,
    bot: Standing | None,
    own_grades: Mapping[str, Grade],
    marks: Mapping[str, float],
    is_waiting: bool,
) -> Mark:
    """`is_waiting` tells whether the folder has a version that has not played."""
    if is_waiting and has_no_entry(entrant):
        return Mark(None, "It came in after the last run, and has yet to play.")
    if entrant is None or bot is None:
        return Mark(None, "It was not in this tournament.")
    if has_no_entry(entrant):
        return Mark(None, "Nothing was handed in.")
    mark = _earned_mark(entrant, bot, own_grades, marks)
    if is_waiting:
        return mark._replace(why=f"A newer version has yet to play. {mark.why}")
    return mark


def _earned_mark(
    entrant: Entrant, bot: Standing, own_grades: Mapping[str, Grade], marks: Mapping[str, float]
) -> Mark:
    if entrant.status is Status.DID_NOT_START:
        return Mark(0, f"It did not start: {entrant.reason}.")
    is_disqualified = entrant.status is Status.DISQUALIFIED
    if not bot.matches and not is_disqualified:
        return Mark(None, "It has yet to play a match.")
    asked = bot.matches - bot.seats_after_disqualification
    plays = asked > 0 and 2 * bot.own_faults <= asked
    mark = mark_for(marks, {} if is_disqualified else own_grades, plays)
    sentences = [mark.why]
    if is_disqualified:
        sentences.insert(0, f"It was disqualified: {entrant.reason}.")
    if bot.own_faults:
        sentences.append(f"It forfeited {bot.own_faults:,} of {matches(asked)}.")
    return mark._replace(why=" ".join(sentences))


def with_adjustment(computed: Mark, number: float) -> Mark:
    why = f"The organiser has set the mark to {format_mark(number)}"
    if computed.number is not None:
        why += f", in place of {format_mark(computed.number)}"
    about_the_bot = computed.why and f" As for the bot: {computed.why}"
    return Mark(number, f"{why}.{about_the_bot}")
