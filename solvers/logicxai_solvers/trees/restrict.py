"""The trees as one region and one margin see them: without decided tests, and with one number a leaf."""

from typing import NamedTuple

import numpy as np

from logicxai_solvers.jit import Array, Record, kernel
from logicxai_solvers.trees.cells import copy_test
from logicxai_solvers.trees.forest import NODE_FIELDS, Forest, descend, leaf_at
from logicxai_solvers.trees.margins import is_weighed, leaf_margin
from logicxai_solvers.trees.rounding import UNIT, Rounding

PRICED_NODE = np.dtype([("value", "f8"), ("slot", "u8"), *NODE_FIELDS])
"""`value` is the cost of the cheapest path from here down. `slot` is 0 until the node has multipliers."""

SUMMARY = np.dtype([("nodes", "i8"), ("trees", "i8"), ("constant", "f8"), ("step", "f8")])
"""`constant` sums the trees that do not vary. All sums differ by multiples of `step`, unless that is 0."""


class Restricted(NamedTuple):
    """Parents come before their children."""

    nodes: Array
    roots: Array
    runs: Array
    summary: Array


def restricted_for(forest: Forest) -> Restricted:
    nodes = np.empty(len(forest.nodes), PRICED_NODE)
    return Restricted(nodes, np.empty_like(forest.roots), forest.runs, np.empty(1, SUMMARY))


@kernel
def restrict(
    forest: Forest, rounding: Rounding, weights: Array, before: Array, width: Array, trees: Restricted
) -> float:
    """Restrict to the counted region, weighing the classes' leaves, and return the sum of the cheapest."""
    nodes, summary = trees.nodes, trees.summary[0]
    count, varying, constant, cheapest = 1, 0, 0.0, 0.0
    exact, differing = True, np.int64(0)
    for tree in range(len(forest.roots)):
        if not is_weighed(forest, weights, tree):
            continue
        root = count
        count = _copy_reachable(forest, forest.roots[tree], before, width, nodes, root)
        for at in range(count - 1, root - 1, -1):
            node = nodes[at]
            if node.child:
                _merge(node, nodes[node.child], nodes[node.child + 1])
                continue
            node.value = value = leaf_margin(forest, rounding, weights, tree, node.key)
            exact &= rounding.exact[node.key]
            if exact:
                differing |= np.int64((value - nodes[count - 1].value) / UNIT)
        cheapest += nodes[root].value
        if nodes[root].child:
            trees.roots[varying] = root
            varying += 1
        else:
            constant += nodes[root].value
            count = root
    summary.nodes, summary.trees, summary.constant = count, varying, constant
    summary.step = UNIT * max(int(differing & -differing), 1) if exact else 0.0
    return cheapest


@kernel
def _copy_reachable(forest: Forest, source: int, before: Array, width: Array, nodes: Array, root: int) -> int:
    """Copy one tree breadth first, and return where it ends."""
    nodes[root].child = source
    at, count = root, root + 1
    while at < count:
        node = nodes[at]
        original = forest.nodes[descend(forest.nodes, forest.runs, node.child, before, width)]
        copy_test(original, node)
        node.key, node.slot, node.child = original.key, 0, 0
        if original.child:
            nodes[count].child, nodes[count + 1].child = original.child, original.child + 1
            node.child = count
            count += 2
        at += 1
    return count


@kernel
def _merge(node: Record, failing: Record, passing: Record) -> None:
    """Take the cheaper child's value, and become a leaf if the test makes no difference."""
    node.value = min(failing.value, passing.value)
    if (failing.child | passing.child) == 0 and failing.value == passing.value:
        node.child = 0


@kernel
def margin_at(trees: Restricted, point: Array) -> float:
    total: float = trees.summary[0].constant
    for tree in range(trees.summary[0].trees):
        total += trees.nodes[leaf_at(trees.nodes, trees.runs, trees.roots[tree], point)].value
    return total
