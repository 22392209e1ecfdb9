"""Every kind of explanation, straight from its definition."""

from functools import cached_property
from itertools import combinations, compress

import numpy as np

from tests.small import same


def minimal(sets):
    kept = set()
    for each in sorted(sets, key=len):
        if not any(other < each for other in kept):
            kept.add(each)
    return kept


class Definitions:
    """The explanations of a point, relative to some labelled points that include it.

    Each kind is worked out when it is first asked for.
    """

    def __init__(self, names, points, labels, point, label):
        self._names, self._agree = names, same(points, point)
        self.subsets = [frozenset(s) for size in range(len(names) + 1) for s in combinations(names, size)]
        shared = {frozenset(compress(names, row)) for row in self._agree[labels != label].tolist()}
        self.cxp = minimal({frozenset(names) - subset for subset in shared})
        widest = [frozenset(names) - subset for subset in self.cxp]
        self.waxp = {subset for subset in self.subsets if not any(subset <= each for each in widest)}

    @cached_property
    def coverage(self):
        def covered(subset):
            return np.flatnonzero(self._agree[:, [name in subset for name in self._names]].all(axis=1))

        return {subset: frozenset(covered(subset).tolist()) for subset in self.subsets}

    @cached_property
    def axp(self):
        return minimal(self.waxp)

    @cached_property
    def cpi(self):
        return {s for s in self.waxp if not any(self.coverage[s] < self.coverage[t] for t in self.axp)}

    @cached_property
    def mcpi(self):
        return minimal(self.cpi)

    @cached_property
    def pcpi(self):
        return {self._canonical(subset) for subset in self.mcpi}

    def _canonical(self, subset):
        kept = frozenset(it for it in self._names if self.coverage[subset | {it}] == self.coverage[subset])
        for name in self._names:
            kept = kept - {name} if kept - {name} in self.waxp else kept
        return kept

    def cheapest(self, costs):
        cost = {subset: sum(costs.get(name, 1) for name in subset) for subset in self.axp}
        return {subset for subset in self.axp if cost[subset] == min(cost.values())}

    def relevance(self, name):
        count = sum(name in subset for subset in self.axp)
        return "necessary" if count == len(self.axp) else "relevant" if count else "irrelevant"


def listed(results):
    """The feature sets of some results, none of which may come twice."""
    sets = [frozenset(result.features) for result in results]
    assert len(sets) == len(set(sets))
    return set(sets)
