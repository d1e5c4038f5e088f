"""Hold the array engine to `Game` over a million rounds. Run: python benchmarks/engines.py

Every legal play, refusal, event and result is compared, in all modes and seat counts.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from lockstep import play_in_lockstep


def rounds_and_moves(seed):
    games = play_in_lockstep(seed, 2400)
    return sum(game.round + 1 for game in games), sum(len(game.moves) for game in games)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=1_000_000)
    wanted, rounds, moves = parser.parse_args().rounds, 0, 0
    with ProcessPoolExecutor() as workers:
        for first in count(0, 4):
            for more_rounds, more_moves in workers.map(rounds_and_moves, range(first, first + 4)):
                rounds, moves = rounds + more_rounds, moves + more_moves
            print(f"The engines agree on {rounds:,} rounds, of {moves:,} moves.", flush=True)
            if rounds >= wanted:
                break


if __name__ == "__main__":
    main()
