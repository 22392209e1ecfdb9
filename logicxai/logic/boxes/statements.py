"""Checking and encoding what a user says is known of a classifier."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from logicxai.arrays import Floats, Ints
from logicxai.errors import InputError
from logicxai.logic.engines.knowledge import SIGNS, Knowledge
from logicxai.logic.language.operators import Surely, every_input
from logicxai.logic.language.translation import Context
from logicxai.logic.language.vocabulary import Texts, Vocabulary, listed
from logicxai_solvers.circuits import all_of


def knowledge_of(
    vocabulary: Vocabulary,
    observed: Any = None,
    labels: Iterable[Hashable] | None = None,
    formulas: Texts = (),
    monotone: Mapping[str, str] | None = None,
) -> Knowledge:
    """Check and encode what a user says is known."""
    rules = all_of(map(Context(vocabulary).read, listed(formulas)))
    if any(isinstance(atom, Surely) for atom in every_input(rules)):
        raise InputError("`knowledge` defines what `surely` ranges over, so it cannot use `surely` itself.")
    if monotone is not None and not isinstance(monotone, Mapping):
        raise InputError(f"`monotone` maps features to '+', '-' or '0', not {monotone!r}.")
    signs = {}
    for name, sign in (monotone or {}).items():
        if not isinstance(sign, str) or sign not in SIGNS:
            raise InputError(f"The direction of {name!r} is '+', '-' or '0', not {sign!r}.")
        signs[vocabulary.space.positions(name)[0]] = SIGNS[sign]
    return Knowledge(*_observations(vocabulary, observed, labels), signs, rules)


def _observations(
    vocabulary: Vocabulary, rows: Any, labels: Iterable[Hashable] | None
) -> tuple[Floats, Ints]:
    if (
        (rows is None) != (labels is None)
        or isinstance(labels, str)
        or not isinstance(labels, Iterable | None)
    ):
        raise InputError("`observed` and `labels` go together: a table of rows, and a list of their classes.")
    positions = np.array([vocabulary.label(label) for label in (() if labels is None else labels)], np.intp)
    nothing = rows is None or (isinstance(rows, list) and not rows)
    points = np.zeros((0, len(vocabulary.space))) if nothing else vocabulary.space.points(rows)
    if len(points) != len(positions):
        raise InputError(f"There are {len(points):,} observed rows, but {len(positions):,} labels.")
    for at in np.flatnonzero(~(vocabulary.space.region.holds(points) & vocabulary.constraints.holds(points))):
        try:
            vocabulary.point(vocabulary.space.row(points[at]))
        except InputError as error:
            raise InputError(f"Observation {at}: {error}") from None
    return points, positions
