"""What the engine asks of every classifier."""

from abc import ABC, abstractmethod
from collections.abc import Hashable

import numpy as np

from logicxai.arrays import Bools, Floats, Ints
from logicxai.space import Region, Space


class Model(ABC):
    """A function from the points of a space to classes."""

    space: Space
    classes: tuple[Hashable, ...]

    @property
    def accepted(self) -> Space:
        """The rows that can be explained. Where they exceed `space`, the scope stretches to hold the row."""
        return self.space

    @abstractmethod
    def classify(self, points: Floats) -> Ints:
        """The position in `classes` of each point's class."""

    def settled(self, points: Floats) -> Bools:
        """Whether each point's class is the same however the library rounds."""
        return np.ones(len(points), bool)

    @abstractmethod
    def usage(self) -> Floats:
        """How much the model leans on each feature. Reasons drop the least used first."""

    def usage_at(self, point: Floats, region: Region) -> Floats | None:
        """How much one decision leans on each feature within a region, if more is known than `usage`."""
        return None
