"""`nanaref play`."""

import unicodedata
from pathlib import Path
from typing import Annotated, Any

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.settings.declarations import FOR_A_MATCH
from nanaref_sdk.rules import DISCARD, PASS, Choice, Game

_HOW_TO_PLAY = """\
Empty your hand first. You may never reorder it.
Play one card, or neighbouring cards of one value. They must beat the table: more
cards beat fewer, and then the higher value wins. Or pass, and draw a card.
Cards that you beat or draw, you keep anywhere in your hand, or discard.
Type q to quit."""
_ABBREVIATIONS = {"pass": "p", "discard": "d", "quit": "q"}


@options.with_flags(FOR_A_MATCH)
def play(
    bots: Annotated[
        list[Path] | None, typer.Argument(metavar="[BOTS]...", help="[default: sample bots]")
    ] = None,
    **flags: Any,
) -> None:
    """Play a match yourself, to learn the game."""
    from nanaref.report.names import seat_names
    from nanaref.report.story import Narrator, verdict
    from nanaref.results.replay import choice_of
    from nanaref.workbench.single import single_match

    with single_match(bots or [], flags, note, has_person=True) as match:
        spec = match.spec
        names = seat_names([bot.name if bot else "Player" for bot in spec.lineup])
        game = Game(spec.rules, spec.deal.deck)
        narrator = Narrator(game, names, viewer=spec.manual_seats[0])
        say(f"\n{_HOW_TO_PLAY}")
        while True:
            notes = match.notes()
            for move in match.moves()[len(game.moves) :]:
                for fault in match.record.faults if match.record else ():
                    if fault.move <= len(game.moves) + 1:
                        narrator.forfeited.add(fault.seat)
                made = choice_of(move, game.hands[game.turn])
                say("\n".join(narrator.before(made, notes.get(len(game.moves) + 1, ""))))
                game.apply(made)
            for line in narrator.catch_up():
                say(line)
            if match.record:
                break
            match.move(_prompt_for_choice(game, names))
    say(f"\n{verdict(match.record, names)}")
    for forfeit in match.forfeits():
        note(f"\n{forfeit}")


def _prompt_for_choice(game: Game, names: list[str]) -> Choice:
    from nanaref.results.replay import marked_hand

    hand = game.hands[game.turn]
    others = [f"{names[s]} {len(held)}" for s, held in enumerate(game.hands) if s != game.turn]
    say(f"\nCards held: {', '.join(others)}. Pile: {len(game.pile)}.")
    answers: dict[str, Choice]
    if game.offered:
        answers = {str(position): position for position in range(len(hand) + 1)} | {"d": DISCARD}
        say(f"You {'drew' if game.drawn else 'beat'} {game.offered}.")
        say("  Hand      " + "".join(f"{card:4}" for card in hand))
        say("  Position" + "".join(f"{position:4}" for position in range(len(hand) + 1)))
        prompt = f"Keep at a position from 0 to {len(hand)}, or d to discard"
    else:
        plays = game.legal_plays()
        answers = {str(number): play for number, play in enumerate(plays, 1)}
        say(f"Table: {game.table or 'empty, so you lead'}.")
        for number, play in enumerate(plays, 1):
            say(f"  {number:2})  {marked_hand(game, play)}")
        prompt = f"Choose a play from 1 to {len(plays)}"
        if game.table:
            answers["p"] = PASS
            prompt += ", or p to pass"
    while True:
        try:
            typed = unicodedata.normalize("NFKC", input(f"{prompt}: ")).strip().lower()
        except UnicodeDecodeError:
            typed = "?"
        except EOFError:
            typed = "q"
        typed = _ABBREVIATIONS.get(typed, typed)
        if typed == "q":
            say("\nYou left the match.")
            raise typer.Exit
        if typed in answers:
            return answers[typed]
        say("That is not one of the choices.")
