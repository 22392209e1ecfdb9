"""Trees laid out for the kernels, and their scores in the library's own arithmetic."""

from typing import NamedTuple

import numpy as np

from logicxai_solvers.jit import Array, entry, kernel
from logicxai_solvers.trees.cells import TEST_FIELDS, UNDECIDED, copy_test, outcome, passes

NODE_FIELDS = [("child", "u4"), ("key", "u4"), *TEST_FIELDS]
"""A point that fails the test goes to `child`, one that passes to `child + 1`; a leaf's `child` is 0.

A leaf's `key` is its row in `leaves`. Inner nodes of one tree with the same test have the same `key`.
"""
NODE = np.dtype(NODE_FIELDS)


class Forest(NamedTuple):
    """Each class scores its base plus its leaves. The highest score wins, and the first class on a tie."""

    nodes: Array
    roots: Array
    origins: Array
    """Each key's tree and test."""
    runs: Array
    first_cell: Array
    ends: Array
    """The greatest code in each cell."""
    leaves: Array
    first_class: Array
    """Column `j` of a leaf of tree `t` adds to class `first_class[t] + j`."""
    base: Array
    single: bool
    """Whether sums are rounded to 32 bits."""


def lay_out(roots: Array, children: Array, entries: Array, runs: Array) -> tuple[Array, Array, Array]:
    """The nodes, roots and origins of a Forest.

    `children[n]` holds the children for failing and for passing, or -1 twice at a leaf. `entries[n]` is an
    inner node's test, or a leaf's row. No node may have two parents.
    """
    nodes, new_roots = np.zeros(len(entries) + 1, NODE), np.empty(len(roots), np.uint32)
    pending = np.empty((len(entries) + 1, 3), np.int64)
    seen = np.full((len(runs), 3), -1, np.int64)
    origins = np.empty((len(entries), 2), np.uint32)
    count, keys = _lay_out(roots, children, entries, runs, nodes, new_roots, origins, pending, seen)
    return nodes[:count], new_roots, origins[:keys].copy()


_TREE, _KEY, _SIDE = 0, 1, 2
_LEAVE = -1


@entry
def _lay_out(
    roots: Array,
    children: Array,
    entries: Array,
    runs: Array,
    nodes: Array,
    new_roots: Array,
    origins: Array,
    pending: Array,
    seen: Array,
) -> tuple[int, int]:
    """Copy depth first, skipping any test that the path has made already, so that keys can be shared.

    `seen[test]` holds the last tree that made the test, its key there, and the side taken on this path.
    A row of `pending` holds a source node, its place, and the side of its parent's test.
    """
    count, keys = 1, 0
    for tree in range(len(roots)):
        new_roots[tree] = count
        pending[0, 0], pending[0, 1], pending[0, 2] = roots[tree], count, -1
        count, top = count + 1, 1
        while top:
            top -= 1
            source, place, mark = pending[top, 0], pending[top, 1], pending[top, 2]
            if mark >= 0:
                seen[mark >> 1, _SIDE] = -1 if source == _LEAVE else mark & 1
            if source == _LEAVE:
                continue
            while children[source, 0] >= 0 and seen[entries[source], _SIDE] >= 0:
                source = children[source, seen[entries[source], _SIDE]]
            node, test = nodes[place], entries[source]
            if children[source, 0] < 0:
                node.key = test
                continue
            if seen[test, _TREE] != tree:
                seen[test, _TREE], seen[test, _KEY] = tree, keys
                origins[keys, 0], origins[keys, 1] = tree, test
                keys += 1
            copy_test(runs[test + 1], node)
            node.child, node.key = count, seen[test, _KEY]
            pending[top, 0], pending[top, 2] = _LEAVE, 2 * test
            for side in range(2):
                top += 1
                pending[top, 0], pending[top, 1] = children[source, side], count + side
                pending[top, 2] = 2 * test + side
            count, top = count + 2, top + 1
    return count, keys


@kernel
def leaf_at(nodes: Array, runs: Array, root: int, point: Array) -> int:
    """The leaf that a point reaches."""
    at = np.uint32(root)
    while nodes[at].child:
        node = nodes[at]
        at = np.uint32(node.child + passes(node, runs, point[node.feature]))
    return at  # type: ignore[return-value]


@kernel
def descend(nodes: Array, runs: Array, start: int, before: Array, width: Array) -> int:
    """Follow the tests that the counted region decides, down to a leaf or to one that it does not."""
    at = np.uint32(start)
    while nodes[at].child:
        side = outcome(nodes[at], runs, before, width)
        if side == UNDECIDED:
            break
        at = np.uint32(nodes[at].child + side)
    return at  # type: ignore[return-value]


@kernel
def rounded(total: float, single: bool) -> float:
    """Rounding a 64-bit sum of two 32-bit numbers gives exactly their 32-bit sum."""
    return np.float64(np.float32(total)) if single else total


@kernel
def add_leaf(forest: Forest, tree: int, point: Array, scores: Array) -> int:
    """Add the point's leaf of one tree to its scores, and return the leaf's row."""
    leaf: int = forest.nodes[leaf_at(forest.nodes, forest.runs, forest.roots[tree], point)].key
    for column in range(forest.leaves.shape[1]):
        label = forest.first_class[tree] + column
        scores[label] = rounded(scores[label] + forest.leaves[leaf, column], forest.single)
    return leaf


def locate(forest: Forest, rows: Array) -> Array:
    """Rows of codes as points. NaN is a missing value."""
    assert rows.shape[1] == len(forest.first_cell) - 1, "kernels check no bounds"
    points = np.empty(rows.shape, np.int32)
    _locate(forest.first_cell, forest.ends, np.ascontiguousarray(rows, float), points)
    return points


@entry
def _locate(first_cell: Array, ends: Array, rows: Array, points: Array) -> None:
    for row in range(len(rows)):
        for feature in range(len(first_cell) - 1):
            code, below, cell = rows[row, feature], first_cell[feature], first_cell[feature + 1] - 1
            while cell - below > 1:
                middle = (below + cell) // 2
                below, cell = (middle, cell) if ends[middle] < code else (below, middle)
            points[row, feature] = first_cell[feature] if np.isnan(code) else cell


def scores(forest: Forest, points: Array) -> Array:
    """Each point's score for each class."""
    totals = forest.base[None].repeat(len(points), axis=0)
    _add_leaves(forest, points, totals)
    return totals


_BLOCK = 512


@entry
def _add_leaves(forest: Forest, points: Array, totals: Array) -> None:
    # A block of points passes through one tree at a time, which keeps both in the processor's cache.
    for first in range(0, len(points), _BLOCK):
        for tree in range(len(forest.roots)):
            for row in range(first, min(first + _BLOCK, len(points))):
                add_leaf(forest, tree, points[row], totals[row])
