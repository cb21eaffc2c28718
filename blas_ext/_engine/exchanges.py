"""Splits a permutation in place into exchanges of two neighbouring groups of axes.

Each exchange is a batch of matrix transposes, which the host does with little extra memory:

    batch | rows | cols | cell   ->   batch | cols | rows | cell
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

Axes = tuple[int, ...]  # in memory, slowest first; each is named by its place in the result

# The search for the fewest takes exponential time, so with more axes it keeps its first choices.
_MOST_AXES_SEARCHED = 9


class Exchange(NamedTuple):
    batch: int
    rows: int
    cols: int
    cell: int


@functools.lru_cache(maxsize=64)
def split(
    shape: Axes, to_strides: Axes, from_strides: Axes, size: int
) -> tuple[Exchange, ...] | None:
    """None unless both layouts are dense."""
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    orders = [sorted(axes, key=each.__getitem__)[::-1] for each in (to_strides, from_strides)]
    for order, strides in zip(orders, (to_strides, from_strides), strict=True):
        for i, axis in enumerate(order):
            if strides[axis] != size * math.prod(shape[inner] for inner in order[i + 1 :]):
                return None
    lengths = tuple(shape[axis] for axis in orders[0])
    start = tuple(orders[0].index(axis) for axis in orders[1])
    most = _least_exchanges(start) if len(_cuts(start)) <= _MOST_AXES_SEARCHED + 1 else len(start)
    while (found := _search(start, lengths, most)) is None:
        most += 1
    return found


def _search(axes: Axes, lengths: Axes, most: int) -> tuple[Exchange, ...] | None:
    if not _cuts(axes):
        return ()
    # Among equals, wide cells move fastest.
    choices = sorted(
        (_least_exchanges(after), len(_cuts(after)), -exchange.cell, after, exchange)
        for after, exchange in _exchanges(axes, lengths)
    )
    for least, _, _, after, exchange in choices:
        if least < most and (rest := _search(after, lengths, most - 1)) is not None:
            return (exchange, *rest)
    return None


def _cuts(axes: Axes) -> list[int]:
    """The places between axes that are not neighbours in the result. No other needs a cut."""
    framed = (-1, *axes, len(axes))
    return [i for i in range(len(axes) + 1) if framed[i] + 1 != framed[i + 1]]


def _exchanges(axes: Axes, lengths: Axes) -> Iterator[tuple[Axes, Exchange]]:
    for i, j, k in itertools.combinations(_cuts(axes), 3):
        batch, rows, cols, cell = groups = axes[:i], axes[i:j], axes[j:k], axes[k:]
        sides = (math.prod(lengths[axis] for axis in group) for group in groups)
        yield batch + cols + rows + cell, Exchange(*sides)


def _least_exchanges(axes: Axes) -> int:
    """Bafna and Pevzner's bound: an exchange adds at most two odd cycles to the cycle graph."""
    count = len(axes) + 1
    before = dict(zip((*axes, len(axes)), (-1, *axes), strict=True))
    odd_cycles = 0
    while before:
        axis, length = next(iter(before)), 0
        while axis in before:
            axis, length = before.pop(axis) + 1, length + 1
        odd_cycles += length % 2
    return (count - odd_cycles) // 2
