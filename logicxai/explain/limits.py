"""Stopping work that no oracle does once its time is up."""

from collections.abc import Iterator
from typing import TypeVar

from logicxai.explain.question import insist
from logicxai.oracles.interface import Deadline, Unknown

Item = TypeVar("Item")


def each_in_time(items: Iterator[Item], deadline: Deadline) -> Iterator[Item]:
    """Give each answer the whole time limit, however long the caller takes between them."""
    deadline.restart()
    for item in items:
        yield item
        deadline.restart()


def mind_the_time(deadline: Deadline) -> None:
    """Stop if the time is up."""
    if deadline.passed:
        insist(Unknown(timed_out=True))
