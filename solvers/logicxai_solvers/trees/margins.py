"""The margin that a search lowers: a weighted sum of the classes' leaves."""

from logicxai_solvers.jit import Array, kernel
from logicxai_solvers.trees.forest import Forest
from logicxai_solvers.trees.rounding import Rounding

WINNER, LOSER = 0, 1
"""The two classes of a duel."""


@kernel
def weigh(duels: Array, mix: Array, limits: Array, weights: Array) -> float:
    """Set each class's weight in a mix of duels' margins, and return the most that a witness's can be."""
    limit = 0.0
    for label in range(len(weights)):
        weights[label] = 0
    for duel in range(len(duels)):
        weights[duels[duel, WINNER]] -= mix[duel]
        weights[duels[duel, LOSER]] += mix[duel]
        limit += mix[duel] * limits[duels[duel, WINNER], duels[duel, LOSER]]
    return limit


@kernel
def weigh_one(duel: Array, limits: Array, weights: Array) -> float:
    """The same for one duel."""
    for label in range(len(weights)):
        weights[label] = (label == duel[LOSER]) - (label == duel[WINNER])
    return limits[duel[WINNER], duel[LOSER]]  # type: ignore[no-any-return]


@kernel
def is_weighed(forest: Forest, weights: Array, tree: int) -> bool:
    return bool(forest.leaves.shape[1] > 1 or weights[forest.first_class[tree]] != 0)


@kernel
def leaf_margin(forest: Forest, rounding: Rounding, weights: Array, tree: int, leaf: int) -> float:
    value: float = 0.0 if rounding.exact[leaf] else -rounding.penalty
    for column in range(forest.leaves.shape[1]):
        value += weights[forest.first_class[tree] + column] * forest.leaves[leaf, column]
    return value
