"""One field's share of the trained network, which is evaluated once for every state and needs no torch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from logicxai.arrays import Array, Floats, Ints
from logicxai_neural.logs.model.counts import Counts

REPEAT, RARE = 0, 1
"""The outputs for "the same as the field before" and for the values that have no output of their own."""
_CELLS = 1 << 18
_NOTHING = np.empty(0, np.intp)


def outputs_of(counts: Counts, most: int) -> Ints:
    """Each code's output. The commonest values have their own, unless they were seen only once."""
    seen = counts.seen_after(_NOTHING)
    common = np.argsort(-seen, kind="stable")[: min(most, np.count_nonzero(seen > 1))]
    outputs = np.full(len(seen), RARE)
    outputs[common] = RARE + 1 + np.arange(len(common))
    return outputs


def shares_of(counts: Counts, outputs: Ints) -> Floats:
    """Each code's share of its output's chance."""
    rare, seen = outputs == RARE, counts.seen_after(_NOTHING)
    known = seen[rare].sum()
    # As Witten and Bell expect of new values, but the output was learned from known ones, which keep half.
    unseen = min(len(counts.known), known) or 1
    seen[-1] = unseen / counts.unseen
    return np.where(rare, seen / (known + unseen), 1)


def log_sums_of(hidden: Array, weights: Array) -> Floats:
    """The logarithm of the softmax's denominator, for each state."""
    parts = np.array_split(hidden, 1 + len(hidden) * len(weights) // _CELLS)
    return np.concatenate([logsumexp(part @ weights.T.astype(float), axis=1) for part in parts])


@dataclass(frozen=True, eq=False)
class Recurrent:
    hidden: Array
    """The GRU's last hidden vector in each state, and then a 1 for the bias."""
    weights: Array
    """A row for each output."""
    log_sums: Floats
    outputs: Ints
    shares: Floats

    @cached_property
    def _weights(self) -> Floats:
        return self.weights.astype(float)

    def chances(self, states: Ints, codes: Ints) -> Floats:
        """Of each code in its own state, other than by repeating."""
        return self._of_outputs(states, self.outputs[codes]) * self.shares[codes]

    def repeating(self, states: Ints) -> Floats:
        """The chance of repeating the field before, whatever its value."""
        return self._of_outputs(states, np.full(len(states), REPEAT))

    def table(self, states: Ints, factors: Floats) -> Floats:
        """The chances of all codes in each state, other than by repeating, times the state's factor."""
        logits = self.hidden[states] @ self._weights.T - self.log_sums[states, None]
        table: Floats = (np.exp(logits, out=logits) * factors[:, None]).take(self.outputs, axis=1)
        table *= self.shares
        return table

    def _of_outputs(self, states: Ints, outputs: Ints) -> Floats:
        logits = np.einsum("ij,ij->i", self.hidden[states], self._weights[outputs])
        return np.asarray(np.exp(logits - self.log_sums[states]))
