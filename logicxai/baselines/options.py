"""Checks of the options that the sampled explainers share."""

import math
import secrets
from numbers import Integral
from typing import Any

from logicxai.arrays import as_float
from logicxai.errors import InputError

MOST_CELLS = 200_000_000
"""The most samples times features that one explanation holds in memory."""


def whole(what: str, number: Any, least: int = 1, most: float = math.inf) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or not least <= int(number) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"`{what}` is a whole number {limits}, not {number!r}.")
    return int(number)


def between(what: str, number: Any, low: float = 0, high: float = math.inf) -> float:
    if not low < as_float(number) < high:
        limits = f"above {low}" if high == math.inf else f"strictly between {low} and {high}"
        raise InputError(f"`{what}` is a number {limits}, not {number!r}.")
    return float(number)


def sample_count(samples: Any, features: int) -> int:
    count = whole("samples", samples, least=10)
    if count * features > MOST_CELLS:
        raise InputError(
            f"{count:,} samples of {features:,} features are too many: the limit is {MOST_CELLS:,} cells."
        )
    return count


def seed(random_state: Any) -> int:
    """The user's seed, or a fresh one for the result to record."""
    return secrets.randbits(32) if random_state is None else whole("random_state", random_state, least=0)
