"""One field's counts, smoothed by Witten-Bell interpolation with Kneser and Ney's lower orders."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from logicxai.arrays import Array, Bools, Floats, Ints
from logicxai_neural.logs.model.contexts import Contexts, position
from logicxai_neural.logs.model.tally import Runs


class Counts:
    """A *code* is a token's place among the field's known tokens. All unseen ones share the next code.

    A state falls back on its shorter endings, which still know whether the two nearest fields are equal.
    Those decide only where the whole window fails, so they count each run once, however often it occurred.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs, windows = runs, runs.tokens[:, :-1]
        self.contexts = contexts = Contexts(windows)
        self.known, codes = np.unique(runs.tokens[:, -1], return_inverse=True)
        self.unseen = max(1000, 3 * len(self.known))
        """The chance of a new value is spread over this many, so that any one of them is a surprise."""
        self.size = len(self.known) + 1
        """The number of codes."""

        states = contexts.states_after(windows)
        endings = np.concatenate([contexts.endings(states, depth) for depth in range(contexts.width + 1)])
        weights = np.append(np.ones(len(endings) - len(states)), runs.counts)
        seen = csr_array((weights, (endings, np.tile(codes, contexts.width + 1))), (len(contexts), self.size))
        kinds = np.diff(seen.indptr)
        totals = np.maximum(seen.sum(axis=1) + kinds, 1)
        self.escape: Floats = np.maximum(kinds, 1) / totals
        """The share that each state leaves to its next shorter ending."""
        rows = np.repeat(np.arange(len(contexts)), kinds)
        self._keys, self._shares = rows * self.size + seen.indices, np.append(seen.data / totals[rows], 0)

        empty = np.flatnonzero(contexts.node_of == 0)
        self._priors = seen[empty].toarray() / totals[empty, None]
        self._priors += self.escape[empty, None] / (len(self.known) + self.unseen)
        nearest = contexts.ancestors(contexts.node_of[states], 1)
        self._followers = csr_array((np.ones(len(codes), bool), (nearest, codes)))

    def codes(self, tokens: Ints) -> Ints:
        return position(self.known, tokens)

    def seen_after(self, ending: Ints) -> Array:
        """How often each code followed these tokens in training."""
        runs = (self.runs.tokens[:, -1 - len(ending) : -1] == ending).all(axis=1)
        return np.bincount(self.codes(self.runs.tokens[runs, -1]), self.runs.counts[runs], self.size)

    def chances(self, states: Ints, codes: Ints) -> Floats:
        """Of each code in its own state."""
        chances: Floats = self._priors[self.contexts.repeated[states].astype(np.intp), codes]
        for at, reaches in self._endings(states):
            own = self._shares[position(self._keys, at * self.size + codes)]
            chances = np.where(reaches, own + self.escape[at] * chances, chances)
        return chances

    def table(self, states: Ints, factors: Floats) -> Floats:
        """The chances of all codes but its followers in each state, times the state's factor."""
        for at, reaches in self._endings(states):
            factors = factors * np.where(reaches, self.escape[at], 1)
        table: Floats = self._priors[self.contexts.repeated[states].astype(np.intp)]
        table *= factors[:, None]
        return table

    def followers(self, states: Ints) -> tuple[Ints, Ints]:
        """The codes that ever followed each state's nearest field, as places in `states` and codes."""
        nearest = self.contexts.ancestors(self.contexts.node_of[states], 1)
        reaching = np.flatnonzero(nearest)
        rows = self._followers[nearest[reaching]]
        return np.repeat(reaching, np.diff(rows.indptr)), rows.indices

    def _endings(self, states: Ints) -> Iterator[tuple[Ints, Bools]]:
        """The states' endings from one field upwards, and which of them have that many."""
        depths = self.contexts.depths(states)
        for depth in range(1, self.contexts.width + 1):
            yield self.contexts.endings(states, depth), depths >= depth
