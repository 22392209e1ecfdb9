"""Local search: one feature of a point at a time moves to the cell where the margin is lowest."""

from typing import NamedTuple

import numpy as np

from logicxai_solvers.jit import Array, kernel
from logicxai_solvers.trees.cells import next_change, passes
from logicxai_solvers.trees.forest import Forest
from logicxai_solvers.trees.margins import is_weighed, leaf_margin
from logicxai_solvers.trees.rounding import OWN_ERROR, Rounding


class Descent(NamedTuple):
    point: Array
    tested: Array
    """For each tree, a bit for each feature on the point's path. Features 64 apart share their bit."""
    rise: Array
    """By how much the margin is higher in each cell than in the one before."""


def descent_for(forest: Forest) -> Descent:
    features, cells = len(forest.first_cell) - 1, forest.first_cell[-1]
    return Descent(np.empty(features, np.int32), np.empty(len(forest.roots), np.int64), np.empty(cells + 1))


@kernel
def go_downhill(
    forest: Forest,
    rounding: Rounding,
    weights: Array,
    region: Array,
    width: Array,
    descent: Descent,
    feature: int,
    limit: float,
    promise: float,
) -> tuple[float, int]:
    """Move the point, starting with one feature, until the margin is within the limit or no move lowers it.

    Gives up unless the first move closes the share `promise` of the gap. Returns the margin and the work.
    """
    point, margin, work = descent.point, 0.0, 8 * len(forest.roots)
    for tree in range(len(forest.roots)):
        descent.tested[tree] = 0
        if is_weighed(forest, weights, tree):
            margin += leaf_margin(forest, rounding, weights, tree, _trace(forest, tree, descent))
    idle, start = 0, margin
    while margin > limit and idle < len(point):
        idle += 1
        if width[feature] > 1:
            low, high = _span(region, forest.first_cell[feature], forest.first_cell[feature + 1])
            work += len(forest.roots) + _scan(forest, rounding, weights, descent, feature, low, high)
            cell, gain = _lowest(region, descent.rise, low, high, point[feature])
            if gain > rounding.reach * OWN_ERROR:
                point[feature], margin, idle = cell, margin - gain, 1
                for tree in range(len(forest.roots)):
                    if descent.tested[tree] & _bit(feature):
                        _trace(forest, tree, descent)
        if start - margin < promise * (start - limit):
            break
        feature = feature + 1 if feature + 1 < len(point) else 0
    return margin, work


@kernel
def _bit(feature: int) -> int:
    return np.int64(1) << (np.int64(feature) & 63)  # type: ignore[return-value]


@kernel
def _span(region: Array, low: int, high: int) -> tuple[int, int]:
    """Trim a range of cells to its first and last allowed ones."""
    while not region[low]:
        low += 1
    while not region[high - 1]:
        high -= 1
    return low, high


@kernel
def _trace(forest: Forest, tree: int, descent: Descent) -> int:
    """Note the features on the point's path, and return its leaf's row."""
    node, tested = forest.nodes[forest.roots[tree]], 0
    while node.child:
        tested |= _bit(node.feature)
        node = forest.nodes[np.uint32(node.child + passes(node, forest.runs, descent.point[node.feature]))]
    descent.tested[tree] = tested
    return node.key  # type: ignore[no-any-return]


@kernel
def _scan(
    forest: Forest, rounding: Rounding, weights: Array, descent: Descent, feature: int, low: int, high: int
) -> int:
    """Find how the margin changes along one feature, a leaf at a time. Return the work done."""
    nodes, runs, point, rise = forest.nodes, forest.runs, descent.point, descent.rise
    for cell in range(low, high):
        rise[cell] = 0
    own, work = point[feature], 0
    for tree in range(len(forest.roots)):
        if not descent.tested[tree] & _bit(feature):
            continue
        top = nodes[forest.roots[tree]]
        while top.child and top.feature != feature:
            top = nodes[np.uint32(top.child + passes(top, runs, point[top.feature]))]
        point[feature], last = low, 0.0
        while point[feature] < high:
            node, stop = top, high
            while node.child:
                if node.feature == feature:
                    stop = next_change(node, runs, point[feature], stop)
                node = nodes[np.uint32(node.child + passes(node, runs, point[node.feature]))]
            value = leaf_margin(forest, rounding, weights, tree, node.key)
            rise[point[feature]] += value - last
            point[feature], last, work = stop, value, work + 8
    point[feature] = own
    return work


@kernel
def _lowest(region: Array, rise: Array, low: int, high: int, own: int) -> tuple[int, float]:
    """The allowed cell of the lowest margin, near the point's own on a tie, and how much lower it is."""
    level, own_level, least, choice = 0.0, 0.0, np.inf, own
    for cell in range(low, high):
        level += rise[cell]
        if cell == own:
            own_level = level
        if region[cell] and (level < least or (level == least and cell <= own)):
            least, choice = level, cell
    return choice, own_level - least
