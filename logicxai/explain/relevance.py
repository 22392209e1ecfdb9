"""Which features occur in every minimal reason, in some, or in none.

Reasons and contrasts use the same features. So one of either shows that its features are relevant, and the
end of the list of contrasts shows that the rest are not. That list can be very long, so there are short cuts.
"""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from logicxai.explain.additive import Additive
from logicxai.explain.enumeration import cxps
from logicxai.explain.question import Features, Question
from logicxai.oracles.choose import ConstrainedOracle
from logicxai.oracles.interface import Deadline, Empty
from logicxai.space.twins import Twins

_PATIENCE = 10
"""After this many rounds that show nothing new, the features that are left are likely to be irrelevant."""
_GLANCE_SECONDS = 0.02  # a short cut only saves time, so the clock cannot change an answer


def statuses(question: Question, idle: Features) -> Iterator[tuple[int, str]]:
    """Each feature with its status, as soon as that is proved. Nothing reads the `idle` features."""
    unknown = set(question.features)
    for features, status in _findings(question, idle, unknown):
        yield from ((feature, status) for feature in unknown.intersection(features))
        unknown.difference_update(features)
        if not unknown:
            return


def _findings(question: Question, idle: Features, unknown: set[int]) -> Iterator[tuple[Iterable[int], str]]:
    """Features, with the status of those that are still `unknown`. The caller then takes them out of that."""
    yield idle | _gainless(question), "irrelevant"
    unmoved = question.features - unknown  # by any contrast of several features
    for feature in question.in_order(unknown):
        if question.counterexample(question.features - {feature}) is not None:
            unmoved |= {feature}
            yield [feature], "necessary"
    random, fruitless, glanced = np.random.default_rng(0), 0, False
    for point in cxps(question):
        before = len(unknown)
        yield question.features - question.shared_with(point), "relevant"
        if fruitless < 10 * _PATIENCE or fruitless % 4 == 0:
            yield _random_reason(question, unknown, random), "relevant"
        fruitless = fruitless + 1 if len(unknown) == before else 0
        if fruitless == _PATIENCE and not glanced:
            glanced = True
            for feature in question.in_order(unknown - question.tied):
                if _never_helps(question, feature, unmoved):
                    unmoved |= {feature}
                    yield [feature], "irrelevant"
    yield question.features, "irrelevant"


def _gainless(question: Question) -> Features:
    """In a question of sums, the features that are already as good for the rival as they can be."""
    search = question.against
    found = search.gains(question.region) if isinstance(search, Additive) else None
    return frozenset(np.flatnonzero(found[0] == 0).tolist() if found else ())


def _random_reason(question: Question, last: Collection[int], random: np.random.Generator) -> Features:
    """A minimal reason that drops these features last, or nothing if it is in doubt."""
    order = sorted(random.permutation(question.order).tolist(), key=last.__contains__)
    subset = question.against.shrink(question.region, order)
    return frozenset() if subset.doubt else subset.features


def _never_helps(question: Question, feature: int, held: Features) -> bool:
    """Whether trees show at a glance that changing this feature alone never turns the class into a rival.

    Then any counterexample is still one with the row's own value, so no minimal contrast has the feature.
    """
    question.mind_the_time()
    oracle, glance = question.oracle, Deadline(_GLANCE_SECONDS)
    if not (isinstance(oracle, ConstrainedOracle) and oracle.backend == "trees"):
        return False
    twins = Twins(oracle.space, (feature,))
    anchor, flips = question.point[twins.origin], [(question.label, it) for it in sorted(question.rivals)]
    search = oracle.inner.pairs(twins, flips, anchor, glance)
    glance.restart()
    region = twins.doubled(question.region).fixing(held | {feature}, anchor)
    return search is not None and isinstance(search.find(region), Empty)
