"""The boxes that a circuit's tests mark out."""

import math

import numpy as np

from logicxai.space import Literal, Region, Space
from logicxai_solvers.circuits import Node, all_of, conjuncts, negated


def split_sides(node: Node) -> tuple[list[Literal], Node]:
    """The conjuncts that test one feature, and what remains to be asked within their hull."""
    sides, rest = [], []
    for part in conjuncts(node):
        side = ~denied if isinstance(denied := negated(part), Literal) else part
        if isinstance(side, Literal):
            sides.append(side)
        if not isinstance(side, Literal) or len(side.ranges) > 1:
            rest.append(part)
    return sides, all_of(rest)


def narrowed(region: Region, sides: list[Literal], space: Space) -> Region | None:
    """The part of a region within the hull of each side; None if there is none."""
    low, high, missing = region.low.copy(), region.high.copy(), region.missing.copy()
    for side in sides:
        at = side.feature
        ranges = [(max(start, low[at]), min(end, high[at])) for start, end in side.ranges]
        if space.whole[at]:
            ranges = [(np.ceil(start), np.floor(end)) for start, end in ranges]
        ranges = [(start, end) for start, end in ranges if start <= end]
        low[at], high[at] = (ranges[0][0], ranges[-1][1]) if ranges else (math.inf, -math.inf)
        missing[at] &= side.missing
        if not ranges and not missing[at]:
            return None
    return Region(low, high, missing, region.excluded)
