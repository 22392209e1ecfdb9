"""Keeping as many soft literals as can be kept: in order, by inclusion, and by number."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress

from pysat.card import ITotalizer

from logicxai_solvers.sat import Session


def first_in_order(session: Session, softs: Sequence[int], given: Sequence[int] = ()) -> list[int]:
    """Each soft that can hold with `given` and with those kept before it."""
    kept: list[int] = []
    holds = [False] * len(softs)
    for position, soft in enumerate(softs):
        if not holds[position] and session.find([soft, *given, *kept], softs[position:]):
            holds = session.values(softs)
        kept += [soft] * holds[position]
    return kept


def grown(session: Session, softs: Sequence[int], given: Sequence[int] = ()) -> set[int]:
    """The softs of the model just found, and more, until no other can hold with them and `given`."""
    while True:
        kept = dict.fromkeys(compress(softs, session.values(softs)))
        if not (lost := [soft for soft in softs if soft not in kept]):
            return set(kept)
        session.add([-(more := session.variable()), *lost])
        if not session.find([*given, *kept, more], lost):
            return set(kept)


def most_of(
    session: Session, softs: Iterable[int], given: Sequence[int] = (), losing_under: float = math.inf
) -> list[int] | None:
    """Assumptions that allow just the models with the most softs, one of which has then just been found.

    None if each model loses at least `losing_under` softs. There must be a model with `given`. This is the
    OLL algorithm: each core costs one soft, and is replaced by a counter that lets one more member fail.
    """
    # An assumption that bounds a counter comes with that counter and the bound.
    assumed: dict[int, tuple[ITotalizer, int] | None] = dict.fromkeys(softs)
    put_off: list[list[int]] = []  # disjoint cores come first, since they are small before there are counters
    while losing_under > 0:
        if not session.find([*given, *assumed]):
            put_off.append(core := sorted(session.core().intersection(assumed).difference(given)))
            counters = [assumed.pop(literal) for literal in core]
            assumed.update(pair for counter in counters if counter for pair in _at_most(session, *counter))
            losing_under -= 1
        elif not put_off:
            return list(assumed)
        else:
            for core in (core for core in put_off if len(core) > 1):
                counter = failures(session, core, 1)
                assumed[-counter.rhs[1]] = counter, 2
            put_off.clear()
    return None


def failures(session: Session, literals: Sequence[int], most: int) -> ITotalizer:
    """A counter, whose `rhs[k]` holds if more than `k` of the literals fail, for `k` up to `most`."""
    counter = ITotalizer([-literal for literal in literals], most, session.cnf.variables)
    session.cnf.clauses += counter.cnf.clauses
    session.cnf.variables = counter.top_id
    return counter


def _at_most(session: Session, counter: ITotalizer, bound: int) -> list[tuple[int, tuple[ITotalizer, int]]]:
    """The assumption that at most so many of a counter's inputs hold, unless that says nothing."""
    if bound >= len(counter.lits):
        return []
    cnf, known = session.cnf, len(counter.cnf.clauses)
    counter.increase(bound, cnf.variables)
    cnf.clauses += counter.cnf.clauses[known:]
    cnf.variables = max(cnf.variables, counter.top_id)
    return [(-counter.rhs[bound], (counter, bound + 1))]
