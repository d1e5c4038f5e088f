"""Matches as the fit reads them: in finishing order, and with equal ones merged."""

from functools import cached_property

import numpy as np

from nanaref.rating.tie_orders import tie_orders
from nanaref.rating.updates import Floats, Ints


class Outcomes:
    """Each array has a row for each finishing position and a column for each outcome.

    Matches with the same bots in the same finishing order are one outcome, with a weight.
    """

    def __init__(self, bots: int, lineups: Ints, ranks: Ints) -> None:
        """`lineups` and `ranks` have a row for each match. Bots are numbered from 0."""
        self.bots, self.seats = bots, lineups.shape[1]
        order = np.argsort(ranks, axis=1, kind="stable")
        in_order = [np.take_along_axis(part, order, axis=1).T for part in (lineups, ranks)]
        distinct, outcome_of_match = _distinct_columns(np.vstack(in_order))
        self.players: Ints = distinct[: self.seats]
        self.ranks: Ints = distinct[self.seats :]
        self.weights: Ints = np.bincount(outcome_of_match, minlength=len(self))
        """How many matches had each outcome."""

    def __len__(self) -> int:
        return len(self.players.T)

    def in_tie_orders(self, method: int) -> Ints:
        """A column for each tie order of each outcome, of indexes into the flattened `players`."""
        columns = []
        patterns, pattern_of = _distinct_columns(self.ranks)
        for number, pattern in enumerate(patterns.T.tolist()):
            outcomes = np.flatnonzero(pattern_of == number)
            for order in tie_orders(pattern, method):
                columns.append(np.array(order)[:, None] * len(self) + outcomes)
        return np.hstack(columns)

    def sum_by_bot(self, values: Floats) -> Floats:
        """Add up values that are shaped like `players`."""
        return np.bincount(self.players.ravel(), values.ravel(), self.bots).astype(float)

    def tied_pairs(self) -> tuple[int, int]:
        """How many pairs of seats tied, and how many pairs there were."""
        upper, lower = np.triu_indices(self.seats, 1)
        tied = (self.ranks[upper] == self.ranks[lower]).sum(axis=0)
        return int(tied @ self.weights), len(upper) * int(self.weights.sum())

    def meetings(self) -> Floats:
        """How often each of `pairs` met."""
        pair_of = self._pairs[1]
        each = np.broadcast_to(self.weights, pair_of.shape)
        return np.bincount(pair_of.ravel(), each.ravel()).astype(float)

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The two bots of each pair that met."""
        return np.divmod(self._pairs[0], self.bots)

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        upper, lower = (self.players[rows] for rows in np.triu_indices(self.seats, 1))
        codes = np.minimum(upper, lower) * self.bots + np.maximum(upper, lower)
        distinct, pair_of = np.unique(codes, return_inverse=True)
        return distinct, pair_of.reshape(codes.shape)


def _distinct_columns(array: Ints) -> tuple[Ints, Ints]:
    """The distinct columns in order, and each column's index among them.

    `np.unique` with an axis does the same, several times as slowly.
    """
    order = np.lexsort(array[::-1])
    in_order = array[:, order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (in_order[:, 1:] != in_order[:, :-1]).any(axis=0)
    index_of = np.empty_like(order)
    index_of[order] = np.cumsum(is_first) - 1
    return np.ascontiguousarray(in_order[:, is_first]), index_of
