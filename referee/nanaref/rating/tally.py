"""Counting results: each bot's record, and the matches as arrays for the fit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice, permutations

import numpy as np

from nanaref.rating.updates import Ints
from nanaref.results.model import Entrant, Result
from nanaref.results.record import Host, Timing, rank_seats

_CHUNK_SIZE = 2000


class Tally:
    """Running totals of results. Each array of counts has a row for each entrant, in order."""

    def __init__(self, seats: int) -> None:
        self.seats = seats
        self.matches = 0
        self.further = 0
        """How many of `matches` were played for finals or grades."""
        self.hosts: Counter[Host] = Counter()
        self.fault_kinds: dict[int, Counter[str]] = defaultdict(Counter)
        self.seat_matches = self.seat_wins = self.places = np.zeros((0, seats), np.int64)
        self.score = self.decisions = self.micros = self.slowest_micros = np.zeros(0, np.int64)
        self.met = self.ahead = np.zeros((0, 0), np.int32)
        self.lineups: Ints = np.zeros((0, seats), np.int64)
        self.ranks: Ints = np.zeros((0, seats), np.int64)
        """`lineups` and `ranks` have a row for each match."""

    def add(self, entrants: Sequence[Entrant], results: Iterable[Result]) -> None:
        """Count `results`. `entrants` must be complete, and start with those of the last call."""
        self._grow(len(entrants))
        row_of = {entrant.id: row for row, entrant in enumerate(entrants)}
        lineups, ranks = [self.lineups], [self.ranks]
        unread = iter(results)
        while chunk := list(islice(unread, _CHUNK_SIZE)):
            lineups.append(self._by_seat(map(row_of.__getitem__, r.lineup) for r in chunk))
            ranks.append(self._by_seat(rank_seats(r.scores, r.winners, r.faults) for r in chunk))
            self._count_outcomes(chunk, lineups[-1], ranks[-1])
            self._count_meetings(lineups[-1], ranks[-1])
            self._count_times(chunk, lineups[-1])
        self.lineups, self.ranks = np.concatenate(lineups), np.concatenate(ranks)

    def _grow(self, entrants: int) -> None:
        new_rows = (0, entrants - len(self.score))
        self.seat_matches = np.pad(self.seat_matches, [new_rows, (0, 0)])
        self.seat_wins = np.pad(self.seat_wins, [new_rows, (0, 0)])
        self.places = np.pad(self.places, [new_rows, (0, 0)])
        self.score = np.pad(self.score, new_rows)
        self.decisions = np.pad(self.decisions, new_rows)
        self.micros = np.pad(self.micros, new_rows)
        self.slowest_micros = np.pad(self.slowest_micros, new_rows)
        self.met = np.pad(self.met, new_rows)
        self.ahead = np.pad(self.ahead, new_rows)

    def _by_seat(self, rows: Iterable[Iterable[int]]) -> Ints:
        return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, self.seats)

    def _count_outcomes(self, chunk: list[Result], lineups: Ints, ranks: Ints) -> None:
        """A forfeit is no win, scores nothing and takes the last place."""
        won, forfeited = np.zeros((2, *lineups.shape), bool)
        for match, result in enumerate(chunk):
            for seat in result.winners:
                won[match, seat] = True
            for seat, kind in result.faults.items():
                forfeited[match, seat] = True
                self.fault_kinds[int(lineups[match, seat])][kind] += 1
        seats = np.arange(self.seats)
        scores = self._by_seat(result.scores for result in chunk)
        np.add.at(self.seat_matches, (lineups, seats), 1)
        np.add.at(self.seat_wins, (lineups, seats), np.where(forfeited, 0, won))
        np.add.at(self.places, (lineups, np.where(forfeited, self.seats - 1, ranks)), 1)
        np.add.at(self.score, lineups, np.where(forfeited, 0, scores))
        self.matches += len(chunk)
        self.further += sum(result.wave > 0 for result in chunk)
        self.hosts.update(result.host for result in chunk)

    def _count_meetings(self, lineups: Ints, ranks: Ints) -> None:
        own, other = np.array(list(permutations(range(self.seats), 2))).T
        pairs = (lineups[:, own], lineups[:, other])
        np.add.at(self.met, pairs, np.int32(1))
        np.add.at(self.ahead, pairs, (ranks[:, own] < ranks[:, other]).astype(np.int32))

    def _count_times(self, chunk: list[Result], lineups: Ints) -> None:
        untimed = [Timing()] * self.seats  # as in an audit file
        timings = chain.from_iterable(result.timings or untimed for result in chunk)
        numbers = np.fromiter(chain.from_iterable(timings), np.int64)
        decisions, micros, slowest_micros = numbers.reshape(-1, len(Timing._fields)).T
        bots = lineups.ravel()
        np.add.at(self.decisions, bots, decisions)
        np.add.at(self.micros, bots, micros)
        np.maximum.at(self.slowest_micros, bots, slowest_micros)
