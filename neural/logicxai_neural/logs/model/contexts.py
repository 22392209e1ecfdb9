"""The windows that training saw before one field. Any other window counts as its longest seen ending.

That leaves finitely many states, which is what makes the searches over all events exact and quick.
"""

import numpy as np

from logicxai.arrays import Bools, Ints

_RADIX = 1 << 32
"""Above every token, so that a node and a token make one key."""


def position(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted number stands in an ascending array, or the array's length if it is absent."""
    at = np.searchsorted(ordered, wanted)
    return np.where(ordered.take(at, mode="clip") == wanted, at, len(ordered))


def repeating(rows: Ints) -> Bools:
    """Whether each row's last token equals the one before it, if there is one."""
    return np.asarray((rows[:, -2:-1] == rows[:, -1:]).any(axis=1))


class Contexts:
    """A tree of windows, read from the nearest field backwards. Node 0 is the empty window.

    A *state* is a node, together with whether the two nearest fields are equal. A node of two or more
    fields shows that by itself; each shallower one has a second state, numbered after the nodes.
    """

    def __init__(self, windows: Ints) -> None:
        self.width = windows.shape[1]
        self._levels: list[Ints] = []
        self._starts = [0, 1]
        nodes = np.zeros(len(windows), np.intp)
        for tokens in windows.T[::-1]:
            keys, nodes = np.unique(nodes * _RADIX + tokens, return_inverse=True)
            nodes += self._starts[-1]
            self._levels.append(keys)
            self._starts.append(self._starts[-1] + len(keys))
        self.nodes = self._starts[-1]
        self.parent, self.token = np.divmod(np.concatenate([[0], *self._levels]), _RADIX)
        self.depth = np.repeat(np.arange(self.width + 1), np.diff(self._starts))
        shallow = self._starts[2] if self.width > 1 else 0
        self.node_of = np.concatenate([np.arange(self.nodes), np.arange(shallow)])
        """For each state."""
        pairs = self.ancestors(np.arange(self.nodes), 2)
        equal = (pairs > 0) & (self.token[pairs] == self.token[self.parent[pairs]])
        self.repeated: Bools = np.append(equal, np.ones(shallow, bool))
        """For each state, whether the two nearest fields are equal."""

    def __len__(self) -> int:
        return len(self.node_of)

    def states_after(self, prefixes: Ints) -> Ints:
        """The longest seen ending of each row of the fields before this one."""
        nodes = np.zeros(len(prefixes), np.intp)
        for keys, start, tokens in zip(self._levels, self._starts[1:], prefixes.T[::-1], strict=False):
            at = position(keys, nodes * _RADIX + tokens)
            nodes = np.where(at < len(keys), start + at, nodes)
        return self._states(nodes, repeating(prefixes) & np.bool_(self.width > 1))

    def depths(self, states: Ints) -> Ints:
        """How many fields of the window training saw together."""
        return np.asarray(self.depth[self.node_of[states]])

    def endings(self, states: Ints, depth: int) -> Ints:
        """The states' endings of this many fields, or of none where they have fewer."""
        return self._states(self.ancestors(self.node_of[states], depth), self.repeated[states])

    def ancestors(self, nodes: Ints, depth: int) -> Ints:
        """The nodes' endings of this many fields, or 0 where they have fewer."""
        for _ in range(self.width - depth):
            nodes = np.where(self.depth[nodes] > depth, self.parent[nodes], nodes)
        return np.where(self.depth[nodes] == depth, nodes, 0)

    def windows(self, states: Ints) -> Ints:
        """The states' tokens in the order of the fields, with -1 where they do not reach."""
        windows = np.empty((len(states), self.width), np.intp)
        for depth in range(1, self.width + 1):
            ancestors = self.ancestors(self.node_of[states], depth)
            windows[:, -depth] = np.where(ancestors, self.token[ancestors], -1)
        return windows

    def _states(self, nodes: Ints, repeated: Bools) -> Ints:
        return nodes + self.nodes * (repeated & (self.depth[nodes] < 2))
