"""Stopping work that no oracle does once its time is up."""

from logicxai.explain.question import insist
from logicxai.oracles.interface import Deadline, Unknown


def mind_the_time(deadline: Deadline) -> None:
    """Stop if the time is up."""
    if deadline.passed:
        insist(Unknown(timed_out=True))
