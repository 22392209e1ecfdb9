"""Short names for the array types that the engine passes around, and conversions to numbers."""

import math
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

EXACT_UP_TO = 2**53
"""Floats hold every whole number up to this size, and only some beyond."""


def as_float(value: Any) -> float:
    """A user's number as a float: infinite if it is too large for one, and NaN if it is no number."""
    if not isinstance(value, Real):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def floats_within(low: Any, high: Any) -> tuple[float, float]:
    """The ends of a user's range as floats. A whole number that no float holds is rounded inwards."""
    least, most = as_float(low), as_float(high)
    if isinstance(low, Integral) and least < int(low) and math.isfinite(least):
        least = math.nextafter(least, math.inf)
    if isinstance(high, Integral) and most > int(high) and math.isfinite(most):
        most = math.nextafter(most, -math.inf)
    return least, most


def is_rounded(value: Any) -> bool:
    """Whether this is a whole number that lies between two floats."""
    return isinstance(value, Integral | Decimal) and EXACT_UP_TO < abs(int(value)) != abs(
        as_float(int(value))
    )


def as_bits(truths: Bools) -> int:
    """The number whose bits are these truths, the lowest first."""
    return int.from_bytes(np.packbits(truths, bitorder="little").tobytes(), "little")
