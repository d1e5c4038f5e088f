"""`nanaref play`."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli import options
from nanaref.cli.limit_flags import LimitFlags, with_limit_flags
from nanaref.cli.match import fill_seats
from nanaref.cli.terminal import note, say
from nanaref_sdk.rules import DISCARD, MAX_SEATS, PASS, Choice, Game, Rules

_HOW_TO_PLAY = """\
Empty your hand first. You may never reorder it.
Play one card, or neighbouring cards of one value. They must beat the table: more
cards beat fewer, and then the higher value wins. Or pass, and draw a card.
Cards that you beat or draw, you keep anywhere in your hand, or discard.
Type q to quit."""


@with_limit_flags
def play(
    bots: Annotated[
        list[Path] | None, typer.Argument(metavar="[BOTS]...", help="[default: sample bots]")
    ] = None,
    seats: options.Seats = None,
    mode: options.ModeOption = None,
    highest_wins: options.HighestWins = False,
    seed: options.Seed = None,
    *,
    flags: LimitFlags,
) -> None:
    """Play a match yourself, to learn the game."""
    from nanaref.entries.discovery import find_bots
    from nanaref.match.scripted import play_until_asked
    from nanaref.match.state import MatchSpec
    from nanaref.pool.pool import open_pool
    from nanaref.report.story import Narrator, seat_names, verdict
    from nanaref.results.record import MatchRecord
    from nanaref.results.replay import choice_of
    from nanaref.workbench.forfeits import explain_forfeit
    from nanaref_sdk.dealing import Deal, make_secret

    named = find_bots(bots or [], note)
    if seats is None:
        seats = min(max(len(named) + 1, Rules.seats), MAX_SEATS)
    rules = options.make_rules(seats, mode, highest_wins)
    sources = fill_seats(named, rules.seats - 1)
    limits = flags.limits()
    deal = Deal(make_secret(seed), 1)
    seating = deal.seating(rules.seats)
    with open_pool(limits, sources, note, jobs=1) as pool:
        players = [None, *pool.admit_all(sources)]
        spec = MatchSpec(1, rules, tuple(players[index] for index in seating), deal)
        names = seat_names([bot.name if bot else "Player" for bot in spec.lineup])
        game = Game(rules, deal.deck)
        narrator = Narrator(game, names, viewer=seating.index(0))
        say(f"\n{_HOW_TO_PLAY}")
        choice = None
        while True:
            reply = pool.crew.workers()[0].call(play_until_asked, spec, choice)
            moves = (
                [m for r in reply.rounds for m in r.moves]
                if isinstance(reply, MatchRecord)
                else reply
            )
            for move in moves[len(game.moves) :]:
                made = choice_of(move, game.hands[game.turn])
                say("\n".join(narrator.before(made)))
                game.apply(made)
            for line in narrator.catch_up():
                say(line)
            if isinstance(reply, MatchRecord):
                break
            choice = _ask(game, names)
    say(f"\n{verdict(reply, names)}")
    for fault in reply.faults:
        note(f"\n{explain_forfeit(reply, fault, sources[seating[fault.seat] - 1].typed_path)}")


def _ask(game: Game, names: list[str]) -> Choice:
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
        typed = re.sub(r"^(p)ass$|^(d)iscard$|^(q)uit$", r"\1\2\3", typed)
        if typed == "q":
            say("\nYou left the match.")
            raise typer.Exit
        if typed in answers:
            return answers[typed]
        say("That is not one of the choices.")
