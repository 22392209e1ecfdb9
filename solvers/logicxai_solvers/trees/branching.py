"""Where to split a region whose bound has stalled: where the trees' paths pull hardest both ways."""

from logicxai_solvers.jit import Array, Record, kernel
from logicxai_solvers.trees.multipliers import Multipliers

_TRACE = 1e-6  # lets a pull to one side alone count


@kernel
def choose_slot(dual: Multipliers, first_cell: Array, below: Array, above: Array) -> int:
    """The slot whose cut denies the most wishes in both halves. `below` and `above` are room, per cell."""
    _tally_wishes(dual, first_cell, below, above)
    _score_cuts(dual, below, above)
    best, choice = -1.0, 1
    for index in range(1, dual.counts[0].slots):
        score = below[_cut(dual.slots[index], first_cell)]
        if score > best:
            best, choice = score, index
    return choice


@kernel
def _cut(test: Record, first_cell: Array) -> int:
    """The first cell above a threshold. Any other test is treated as the end of its first run."""
    return test.start if test.stop == first_cell[test.feature + 1] else test.stop  # type: ignore[no-any-return]


@kernel
def _tally_wishes(dual: Multipliers, first_cell: Array, below: Array, above: Array) -> None:
    """Sum up, for each cut, how much the paths wanted to be below it and above it."""
    for index in range(dual.counts[0].segments):
        below[dual.segments[index].start] = above[dual.segments[index].start] = 0
    for index in range(1, dual.counts[0].slots):
        slot = dual.slots[index]
        cut = _cut(slot, first_cell)
        below[cut] += slot.wish_fails if cut == slot.start else slot.wish_passes
        above[cut] += slot.wish_passes if cut == slot.start else slot.wish_fails


@kernel
def _score_cuts(dual: Multipliers, below: Array, above: Array) -> None:
    """Replace `below` by the product of the wishes that each half of the region would deny."""
    segments, first = dual.segments, 0
    while first < dual.counts[0].segments:
        cuts = range(first + 1, segments[first].next_feature)
        lower = higher = _TRACE
        for index in cuts:
            higher += above[segments[index].start]
        for index in cuts:
            cut = segments[index].start
            lower += below[cut]
            below[cut] = lower * max(higher, _TRACE)
            higher -= above[cut]
        first = segments[first].next_feature
