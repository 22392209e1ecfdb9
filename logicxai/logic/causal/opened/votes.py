"""The variables of an opened ensemble: the features, then each tree's vote, and then `class`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from logicxai.arrays import Floats, Ints
from logicxai.logic.causal.opened.networks import with_variables
from logicxai.models.ensemble import Ensemble
from logicxai.models.splits import Splits
from logicxai.space import Category, Domain, Integer


class Votes:
    """A tree's variable numbers its distinct outputs from 0, in the order of their last score."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, trees = ensemble, ensemble.trees
        self.owner = self._owners()
        """Each node's tree, or -1 for a node that no tree reaches."""
        self.tips = np.flatnonzero((trees.left < 0) & (self.owner >= 0))
        """The nodes that are leaves."""
        keys = np.column_stack([self.owner[self.tips], trees.leaves[trees.entry[self.tips], ::-1]])
        distinct, first, position = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        starts = np.searchsorted(distinct[:, 0], np.arange(len(trees.roots)))
        self.outputs: list[Ints] = np.split(trees.entry[self.tips[first]], starts)[1:]
        """For each vote of each tree, a row of the leaves that has it."""
        self.vote = np.zeros(len(trees.left), np.intp)
        """The vote of each node that is a leaf."""
        self.vote[self.tips] = position - starts[self.owner[self.tips]]

        domains: dict[str, Domain] = {
            f"tree_{t}": Integer(0, len(it) - 1) for t, it in enumerate(self.outputs)
        }
        self.space = with_variables(ensemble.space, domains | {"class": Category(ensemble.classes)})
        self.features = range(len(ensemble.space))
        self.trees = range(self.features.stop, len(self.space) - 1)
        self.decision = self.trees.stop

    def solution(self, row: Floats) -> Floats:
        """The features' codes, followed by the votes and the class that they lead to."""
        trees, splits, nodes = self.ensemble.trees, self.ensemble.splits, self.ensemble.trees.roots.copy()
        while (inner := trees.left[nodes] >= 0).any():
            at, tests = nodes[inner], trees.entry[nodes[inner]]
            right = splits.goes_right(tests, row[splits.column[tests]])
            nodes[inner] = np.where(right, trees.right[at], trees.left[at])
        return np.concatenate([row, self.vote[nodes], self.ensemble.classify(row[None])])

    def scores(self) -> Iterator[Floats]:
        """For each tree, what each of its votes adds to each class."""
        trees = self.ensemble.trees
        for first, outputs in zip(trees.first_class, self.outputs, strict=True):
            scores = np.zeros((len(outputs), len(self.ensemble.classes)))
            scores[:, first : first + trees.leaves.shape[1]] = trees.leaves[outputs]
            yield scores

    def threats(self, state: Floats) -> set[int]:
        """The trees and features whose change can lead to a vote that is worse for the class in any score.

        No other is in a cause of the class: holding some trees does as much as changing it.
        """
        trees, splits, label = self.ensemble.trees, self.ensemble.splits, int(state[self.decision])
        signs = np.where(np.arange(len(self.ensemble.classes)) == label, -1, 1)
        pairs = zip(self.scores(), state[self.trees].astype(np.intp), strict=True)
        worse = [((scores - scores[vote]) * signs > 0).any(axis=1) for scores, vote in pairs]
        starts, reaches = np.cumsum([0, *map(len, worse)]), np.zeros(len(trees.left), bool)
        places = starts[self.owner[self.tips]] + self.vote[self.tips]
        reaches[self.tips] = np.concatenate([*worse, np.zeros(0, bool)])[places]
        inner = np.flatnonzero((trees.left >= 0) & (self.owner >= 0))
        left, right, tests = trees.left[inner], trees.right[inner], trees.entry[inner]
        while (reaches[inner] != (below := reaches[left] | reaches[right])).any():
            reaches[inner] = below
        astray = np.where(splits.goes_right(tests, state[splits.column[tests]]), left, right)
        features = splits.column[tests[reaches[astray]]].tolist()
        return {*features, *(tree for tree, votes in zip(self.trees, worse, strict=True) if votes.any())}

    @cached_property
    def tally(self) -> Ensemble:
        """The same scoring of the same leaves, by trees that look only at their own variable."""
        roots: list[int] = []
        nodes: list[tuple[int, int, int]] = []
        tests: list[tuple[int, int]] = []
        for variable, outputs in zip(self.trees, self.outputs, strict=True):
            roots.append(len(nodes))
            spans = [(0, len(outputs))]
            for low, high in spans:
                if high - low == 1:
                    nodes.append((-1, -1, outputs[low]))
                    continue
                child, middle = roots[-1] + len(spans), (low + high) // 2
                nodes.append((child, child + 1, len(tests)))
                tests.append((variable, middle - 1))
                spans += [(low, middle), (middle, high)]
        columns, cuts = np.array(tests, np.intp).reshape(-1, 2).T
        splits = Splits.thresholds(columns, cuts.astype(float), np.zeros(len(tests), bool))
        left, right, entry = np.array(nodes, np.intp).reshape(-1, 3).T.copy()
        trees = replace(
            self.ensemble.trees, roots=np.array(roots, np.intp), left=left, right=right, entry=entry
        )
        return replace(self.ensemble, space=self.space, splits=splits, trees=trees)

    def _owners(self) -> Ints:
        trees = self.ensemble.trees
        owner, nodes = np.full(len(trees.left), -1, np.intp), trees.roots
        owner[nodes] = np.arange(len(nodes))
        while len(nodes := nodes[trees.left[nodes] >= 0]):
            owner[trees.left[nodes]] = owner[trees.right[nodes]] = owner[nodes]
            nodes = np.append(trees.left[nodes], trees.right[nodes])
        return owner
