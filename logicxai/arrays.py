"""Short names for the array types that the engine passes around, and conversions to numbers."""

import math
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]


def as_float(value: Any) -> float:
    """A user's number as a float: infinite if it is too large for one, and NaN if it is no number."""
    if not isinstance(value, Real):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def as_bits(truths: Bools) -> int:
    """The number whose bits are these truths, the lowest first."""
    return int.from_bytes(np.packbits(truths, bitorder="little").tobytes(), "little")
