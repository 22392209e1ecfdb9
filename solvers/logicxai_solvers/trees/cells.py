"""Tests on cells, and regions as masks of allowed cells.

Feature `f` owns the cells from `first_cell[f]` up to `first_cell[f + 1]`. A point is one cell for each
feature. A test is the set of one feature's cells that pass it, never including the feature's first.
"""

import numpy as np

from logicxai_solvers.jit import Array, Record, kernel

TEST_FIELDS = [("feature", "u4"), ("start", "u4"), ("stop", "u4"), ("more", "u4")]
"""The cells from `start` up to `stop` pass, and so do those of `runs[more]` unless `more` is 0."""
TEST = np.dtype(TEST_FIELDS)

FAILS, PASSES, UNDECIDED = 0, 1, 2


def chain_runs(feature: Array, first_run: Array, bounds: Array) -> Array:
    """Lay tests out so that test `t` is element `t + 1`, with its further runs linked behind it.

    Test `t` has the rows of `bounds` from `first_run[t]` up to `first_run[t + 1]`, each a start and a stop.
    """
    counts = np.diff(first_run)
    owner = np.arange(len(feature)).repeat(counts)
    leading = np.arange(len(bounds)) == first_run[owner]
    place = np.where(leading, owner + 1, len(feature) + np.cumsum(~leading))
    runs = np.zeros(1 + len(feature) + np.count_nonzero(~leading), TEST)
    runs["feature"][1 : len(feature) + 1] = feature
    runs["start"][place], runs["stop"][place] = bounds.T
    runs["more"][place[:-1]] = np.where(leading[1:], 0, place[1:])
    return runs


@kernel
def copy_test(source: Record, target: Record) -> None:
    target.feature, target.start = source.feature, source.start
    target.stop, target.more = source.stop, source.more


@kernel
def passes(test: Record, runs: Array, cell: int) -> bool:
    inside: bool = (test.start <= cell) & (cell < test.stop)
    more = test.more
    while more:
        inside |= (runs[more].start <= cell) & (cell < runs[more].stop)
        more = runs[more].more
    return inside


@kernel
def next_change(test: Record, runs: Array, cell: int, stop: int) -> int:
    """The first cell above this one at which the test changes its answer, or `stop` if that is sooner."""
    stop = min(stop, test.start if cell < test.start else test.stop if cell < test.stop else stop)
    more = test.more
    while more:
        run = runs[more]
        stop = min(stop, run.start if cell < run.start else run.stop if cell < run.stop else stop)
        more = run.more
    return stop


@kernel
def count_allowed(allowed: Array, first_cell: Array, before: Array, width: Array) -> None:
    """Fill in how many allowed cells come `before` each cell, and each feature's `width` in allowed cells."""
    count = 0
    for cell in range(len(allowed)):
        before[cell] = count
        count += allowed[cell]
    before[len(allowed)] = count
    for feature in range(len(width)):
        width[feature] = before[first_cell[feature + 1]] - before[first_cell[feature]]


@kernel
def outcome(test: Record, runs: Array, before: Array, width: Array) -> int:
    """Whether the counted region fails the test, passes it or leaves it undecided."""
    passing = before[test.stop] - before[test.start]
    more = test.more
    while more:
        passing += before[runs[more].stop] - before[runs[more].start]
        more = runs[more].more
    return (passing > 0) + ((passing > 0) & (passing < width[test.feature]))  # type: ignore[no-any-return]


@kernel
def narrow(allowed: Array, first_cell: Array, test: Record, runs: Array, side: bool) -> None:
    """Keep only the cells on one side of a test."""
    for cell in range(first_cell[test.feature], first_cell[test.feature + 1]):
        allowed[cell] &= passes(test, runs, cell) == side


@kernel
def copy(source: Array, target: Array) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@kernel
def move_into(allowed: Array, first_cell: Array, point: Array) -> None:
    """Move each of the point's cells that is not allowed to the nearest one that is."""
    for feature in range(len(point)):
        cell, reach = point[feature], 0
        while not allowed[point[feature]]:
            reach += 1
            point[feature] = max(cell - reach, first_cell[feature])
            if not allowed[point[feature]]:
                point[feature] = min(cell + reach, first_cell[feature + 1] - 1)
