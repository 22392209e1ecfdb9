"""A region cut into cells, and tests on them. A part of the region is a mask of cells."""

import math
from collections.abc import Sequence

import numpy as np

from logicxai.arrays import Array, Bools, Floats, Ints
from logicxai.models.splits import Splits
from logicxai.space import Literal, Region, Space

Truth = bool | None
"""None where it may be either."""


def as_splits(literals: Sequence[Literal]) -> Splits:
    """Tests that send a value right where it passes the literal."""
    cuts = [literal.cuts for literal in literals]
    return Splits(
        column=np.array([literal.feature for literal in literals], np.intp),
        starts_right=np.zeros(len(literals), bool),
        missing_right=np.array([literal.missing for literal in literals], bool),
        first_flip=np.cumsum([0, *map(len, cuts)]),
        flips=np.array([cut for each in cuts for cut in each], float),
    )


class Cells:
    """Each feature has a cell for "missing", and then ranges within which no split changes its answer."""

    def __init__(self, space: Space, region: Region, splits: Splits) -> None:
        self.space, self.region, columns = space, region, splits.column[splits.owner]
        self.tops = [self._tops(feature, splits.flips[columns == feature]) for feature in range(len(space))]
        """The greatest value of each range."""
        self.first: Ints = np.cumsum([0, *(1 + len(tops) for tops in self.tops)])
        self.everything: Bools = np.ones(self.first[-1], bool)
        self.everything[self.first[:-1]] = region.missing
        for feature, codes in region.excluded.items():
            self.everything[self.ranges(feature)] = ~np.isin(self.tops[feature], list(codes))

    def _tops(self, feature: int, cuts: Floats) -> Floats:
        low, high = self.region.low[feature], self.region.high[feature]
        if low > high:
            return np.empty(0)
        if self.space.categorical[feature]:
            return np.arange(low, high + 1)
        cuts = np.floor(cuts) if self.space.whole[feature] else cuts
        return np.unique(np.append(cuts[(low <= cuts) & (cuts < high)], high))

    def ranges(self, feature: int) -> slice:
        return slice(self.first[feature] + 1, self.first[feature + 1])

    def is_empty(self, part: Bools) -> bool:
        return not np.logical_or.reduceat(part, self.first[:-1]).all()

    def extent(self, part: Bools, feature: int) -> tuple[float, float] | None:
        """The least and the greatest value of a feature in a part, or None if it can only be missing."""
        kept, tops = np.flatnonzero(part[self.ranges(feature)]), self.tops[feature]
        if not len(kept):
            return None
        above = math.nextafter(tops[kept[0] - 1], math.inf) if kept[0] else float(self.region.low[feature])
        return float(math.ceil(above)) if self.space.whole[feature] else above, float(tops[kept[-1]])


class Tests:
    """Splits, all of whose flips the cells have."""

    def __init__(self, cells: Cells, splits: Splits) -> None:
        self._cells, self._splits, self._owner = cells, splits, splits.owner
        self._blank, self._stop = cells.first[splits.column], cells.first[splits.column + 1]
        self._above = self._blank[self._owner] + 1  # the first cell above each flip
        columns = splits.column[self._owner]
        for feature, tops in enumerate(cells.tops):
            self._above[columns == feature] += tops.searchsorted(splits.flips[columns == feature], "right")
        odd = (np.arange(len(splits.flips)) - splits.first_flip[self._owner]) % 2 == 1
        self._turn = np.where(odd ^ splits.starts_right[self._owner], -1, 1)  # 1 where a flip leads right

    def sides(self, part: Bools) -> Bools:
        """Whether some point of the part goes left at each test, and whether some goes right: two rows."""
        before, splits = np.append(0, part.cumsum()), self._splits
        right = splits.starts_right * (before[self._stop] - before[self._blank + 1])
        right += splits.missing_right & part[self._blank]
        np.add.at(right, self._owner, self._turn * (before[self._stop[self._owner]] - before[self._above]))
        return np.array([right < before[self._stop] - before[self._blank], right > 0])

    def truths(self, part: Bools) -> list[Truth]:
        """Whether the whole part goes right, at each test."""
        return [None if left and right else right for left, right in self.sides(part).T.tolist()]

    def narrowed(self, part: Bools, test: int, right: bool) -> Bools:
        """What is left of a part on one side of a test."""
        codes = np.append(np.nan, self._cells.tops[self._splits.column[test]])
        kept = part.copy()
        kept[self._blank[test] : self._stop[test]] &= self._splits.goes_right(np.array(test), codes) == right
        return kept

    def dearest(self, part: Bools, prices: Array) -> int:
        """The most that a point of the part pays, if each side of each test has a whole price: two rows."""
        extra, splits, first = prices[1] - prices[0], self._splits, self._cells.first
        rises = np.zeros(len(part) + 1, np.int64)
        np.add.at(rises, self._blank + 1, splits.starts_right * extra)
        np.add.at(rises, self._above, self._turn * extra[self._owner])
        paid = rises.cumsum()[:-1]
        paid -= paid[first[:-1]].repeat(np.diff(first))
        np.add.at(paid, self._blank, splits.missing_right * extra)
        most = np.maximum.reduceat(np.where(part, paid, np.iinfo(np.int64).min), first[:-1])
        return int(prices[0].sum()) + sum(most.tolist())
