"""The boosters' last steps from scores to probabilities, rounded as their C++ rounds them."""

import ctypes
import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from logicxai.arrays import Array, Floats
from logicxai.models.ensemble import Scoring
from logicxai.models.readers.decisions import logistic


@cache
def c_single(name: str) -> Callable[[float], float]:
    """A 32-bit function of the C library. NumPy's own may differ from it in the last bit."""
    function = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)[name]
    function.argtypes, function.restype = [ctypes.c_float], ctypes.c_float
    return function


def with_softmax(scoring: Scoring) -> Scoring:
    """The scoring of a library that compares rounded probabilities, not scores."""
    dtype = np.dtype("f4" if scoring.single else "f8")
    dead_zone = 4 * float(np.finfo(dtype).eps)

    def link(scores: Floats) -> Array:
        gaps: Array = scores.astype(dtype) - scores.max(axis=1, keepdims=True).astype(dtype)
        close = (gaps >= -dead_zone).sum(axis=1) > 1  # elsewhere the scores' own order stands
        if close.any():
            powers = np.vectorize(c_single("expf") if scoring.single else math.exp, [dtype])(gaps[close])
            gaps[close] = powers / powers.cumsum(axis=1, dtype=float)[:, -1:].astype(dtype)
        return gaps

    return replace(scoring, link=link, dead_zone=dead_zone)


def with_logistics(scoring: Scoring, slope: float, reach: float) -> Scoring:
    """The scoring of one class against the rest. The further out two scores lie, the sooner they tie."""
    flattest = slope * float(logistic(np.array(-slope * reach)))
    dead_zone = 4 * float(np.finfo(float).eps) / max(flattest, 1e-300)
    return replace(scoring, link=lambda scores: logistic(slope * scores), dead_zone=min(dead_zone, 2 * reach))
