"""One field's predictor: the counts, the network, or a mixture of the two."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logicxai.arrays import Bools, Floats, Ints
from logicxai_neural.logs.model.contexts import repeating
from logicxai_neural.logs.model.counts import Counts
from logicxai_neural.logs.model.recurrent import Recurrent

_LEAST_CHANCE = 1e-300
_MIXTURES = np.linspace(0, 1, 21)


@dataclass(frozen=True, eq=False)
class Predictor:
    counts: Counts
    recurrent: Recurrent | None
    trust: Floats
    """The network's share of the mixture, by how many fields of the window were seen together."""

    def losses(self, runs: Ints) -> Floats:
        """The loss of each row's last token, given the fields before it."""
        return self.losses_in(self.counts.contexts.states_after(runs[:, :-1]), runs[:, -1], repeating(runs))

    def depths(self, prefixes: Ints) -> Ints:
        """How many of each row's last fields training saw together, up to the window."""
        return self.counts.contexts.depths(self.counts.contexts.states_after(prefixes))

    def losses_in(self, states: Ints, tokens: Ints, repeated: Bools) -> Floats:
        """The loss of each token in its own state, where some repeat the field before."""
        codes = self.counts.codes(tokens)
        chances = self.counts.chances(states, codes)
        if self.recurrent:
            learned = self.recurrent.chances(states, codes)
            learned[repeated] += self.recurrent.repeating(states[repeated])
            trust = self.trust[self.counts.contexts.depths(states)]
            chances = (1 - trust) * chances + trust * learned
        return np.asarray(-np.log(chances.clip(_LEAST_CHANCE, 1)))

    def strangers(self, states: Ints) -> Floats:
        """The losses of all codes in each state, if they are no repeats. Infinite for known followers."""
        trust = self.trust[self.counts.contexts.depths(states)]
        table = self.counts.table(states, 1 - trust)
        if self.recurrent:
            table += self.recurrent.table(states, trust)
        losses: Floats = -np.log(table.clip(_LEAST_CHANCE, 1, out=table), out=table)
        losses[self.counts.followers(states)] = np.inf
        self.stranger_floors[states] = losses.min(axis=1)
        return losses

    @cached_property
    def stranger_floors(self) -> Floats:
        """A bound below each state's row of `strangers`, which becomes exact once that is computed."""
        return np.zeros(len(self.counts.contexts))

    def trusting(self, share: float) -> "Predictor":
        return replace(self, trust=np.full(len(self.trust), share))

    def mixed_for(self, runs: Ints) -> "Predictor":
        """With the mixtures that predict these held-out runs best."""
        counted, learned = (np.exp(-self.trusting(share).losses(runs)) for share in (0, 1))
        depths = self.depths(runs[:, :-1])
        fits = [
            np.bincount(depths, np.log((1 - share) * counted + share * learned), len(self.trust))
            - (share - 0.5) ** 2  # an even mixture, where there is no evidence
            for share in _MIXTURES
        ]
        return replace(self, trust=_MIXTURES[np.argmax(fits, axis=0)])
