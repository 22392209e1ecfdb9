"""The time limit on a check. Each loop whose length a certificate decides reads the clock."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from logicxai.errors import TimeLimitError

Item = TypeVar("Item")
_DUE = ContextVar("due", default=math.inf)


@contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    """Outside this, there is no limit."""
    token = _DUE.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _DUE.reset(token)


def timed(items: Iterable[Item]) -> Iterator[Item]:
    """The items, for as long as there is time."""
    for item in items:
        if time.monotonic() >= _DUE.get():
            raise TimeLimitError("The time limit passed before the certificate was checked.")
        yield item
