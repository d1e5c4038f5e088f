"""The orders in which to list seats that tied.

TrueSkill links tied seats in a chain, so one in the middle is rated a little unlike one at an end.
A match is therefore rated in several orders, and the results are averaged.
"""

from collections.abc import Sequence
from itertools import chain, groupby, permutations, product

_MAX_TO_PERMUTE = 4


def tie_orders(ranks: Sequence[int], method: int) -> list[tuple[int, ...]]:
    """Orders of the places in `ranks`, which is sorted. Only tied places change."""
    ties = [tuple(places) for _, places in groupby(range(len(ranks)), ranks.__getitem__)]
    if method == 1:
        forwards = tuple(chain(*ties))
        backwards = tuple(chain(*map(reversed, ties)))
        return [forwards] if forwards == backwards else [forwards, backwards]
    return [tuple(chain(*orders)) for orders in product(*map(_balanced_orders, ties))]


def _balanced_orders(tie: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Orders of a tie in which each seat has each place, and each neighbour, equally often."""
    size = len(tie)
    if size <= _MAX_TO_PERMUTE:
        return list(permutations(tie))
    # A Williams design: 0, 1, -1, 2, -2 and so on, shifted round and mirrored.
    zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(size)]
    orders = [tuple(tie[(at + shift) % size] for at in zigzag) for shift in range(size)]
    return orders + [order[::-1] for order in orders]
