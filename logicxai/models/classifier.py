"""Classifiers that are written down rather than fitted."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from logicxai.arrays import Floats, Ints
from logicxai.errors import InputError, listing
from logicxai.formulas.foreign import read_dimacs, read_pyeda
from logicxai.formulas.parser import parse_condition
from logicxai.formulas.tree import Formula, Truth
from logicxai.models.definitions import Lookup, Rules, listed_codes
from logicxai.models.model import Model
from logicxai.space import Domain, Space
from logicxai.space.domains import is_missing, plain
from logicxai_solvers.circuits import Node


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Model):
    """A classifier given by rules, a formula or a table. Build one with a `from_` method.

    >>> from logicxai.space import Boolean, Integer
    >>> space = Space({"age": Integer(18, 99), "owner": Boolean()})
    >>> Classifier.from_rules(space, [("owner & age >= 25", "accept")], default="reject")
    <Classifier of 2 features into 'accept', 'reject'>
    """

    space: Space
    classes: tuple[Hashable, ...]
    definition: Rules | Lookup

    @classmethod
    def from_rules(
        cls,
        space: Mapping[str, Domain],
        rules: Iterable[tuple[str | Formula, Hashable]],
        *,
        default: Hashable = None,
    ) -> "Classifier":
        """The label of the first rule whose condition holds. Without a `default`, one always must."""
        space = _as_space(space)
        pairs = _as_list(rules.items() if isinstance(rules, Mapping) else rules, "rules")
        pairs += [(Truth(True), default)] * (default is not None)
        if not pairs:
            raise InputError("A classifier needs a rule or a default.")
        conditions = tuple(_condition(rule, position, space) for position, rule in enumerate(pairs))
        classes, labels = number_labels([label for _, label in pairs])
        definition = Rules(space, conditions, tuple(labels.tolist()))
        if default is None:
            definition.check_coverage()
        return cls(space, classes, definition)

    @classmethod
    def from_formula(cls, space: Mapping[str, Domain], formula: str | Formula) -> "Classifier":
        """True where the formula holds, and False elsewhere."""
        space = _as_space(space)
        return cls._of_truth(space, parse_condition(formula, space))

    @classmethod
    def from_table(cls, space: Mapping[str, Domain], labels: Iterable[Hashable]) -> "Classifier":
        """One label for each point, in `itertools.product` order. A missing value, if allowed, comes last."""
        space = _as_space(space)
        shape = [len(codes) for codes in listed_codes(space)]
        listed = list(labels.ravel()) if isinstance(labels, np.ndarray) else _as_list(labels, "labels")
        if len(listed) != math.prod(shape):
            raise InputError(
                f"The space has {math.prod(shape):,} points, but there are {len(listed):,} labels."
            )
        classes, positions = number_labels(listed)
        return cls(space, classes, Lookup(space, positions))

    @classmethod
    def from_function(
        cls, space: Mapping[str, Domain], function: Callable[[dict[str, Any]], Hashable]
    ) -> "Classifier":
        """Call a function on every row, given as a dict, of a space with at most a million points."""
        space = _as_space(space)
        if not callable(function):
            raise InputError(f"Expected a function that takes a row, not {function!r}.")
        values = [[space.value(f, code) for code in codes] for f, codes in enumerate(listed_codes(space))]
        return cls.from_table(
            space, [function(dict(zip(space, row, strict=True))) for row in product(*values)]
        )

    @classmethod
    def from_dimacs(cls, source: str | Path, *, names: Sequence[str] | None = None) -> "Classifier":
        """True where a CNF holds, given as DIMACS text or a file. Variable 1 is called `x1` unless named."""
        return cls._of_truth(*read_dimacs(source, names))

    @classmethod
    def from_pyeda(cls, expression: Any) -> "Classifier":
        """True where a pyeda expression holds. Its variables become Boolean features."""
        return cls._of_truth(*read_pyeda(expression))

    @classmethod
    def _of_truth(cls, space: Space, formula: Formula) -> "Classifier":
        return cls(space, (False, True), Rules(space, (formula, Truth(True)), (1, 0)))

    def __repr__(self) -> str:
        return f"<Classifier of {len(self.space)} features into {listing(self.classes)}>"

    def classify(self, points: Floats) -> Ints:
        labels = self.definition.classify(points)
        for row in np.flatnonzero(labels < 0)[:1]:
            raise InputError(
                f"The classifier gives no class to {self.space.row(points[row])}. "
                "Declare a feature with missing=True if it may be missing."
            )
        return labels

    def usage(self) -> Floats:
        return self.definition.usage()

    def circuits(self) -> list[Node]:
        """Where each class is given."""
        return self.definition.circuits(len(self.classes))


def _as_space(space: Mapping[str, Domain]) -> Space:
    if not len(space := space if isinstance(space, Space) else Space(space)):
        raise InputError("A classifier needs at least one feature.")
    return space


def _as_list(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, str | Mapping | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"Expected a list of {what}, not {values!r}.")
    return list(values)


def _condition(rule: Any, position: int, space: Space) -> Formula:
    if not isinstance(rule, tuple | list) or len(rule) != 2:
        raise InputError(f"A rule is a pair of a condition and a label, not {rule!r}.")
    try:
        return parse_condition(rule[0], space)
    except InputError as error:
        raise type(error)(f"Rule {position}: {error}") from None


def number_labels(labels: list[Any]) -> tuple[tuple[Hashable, ...], Ints]:
    """The classes, sorted if they can be, and each label's position among them."""
    try:
        classes = [plain(label) for label in dict.fromkeys(labels)]
    except TypeError as error:
        raise InputError(f"A label is a plain value, such as a string or a number ({error}).") from None
    if any(map(is_missing, classes)):
        raise InputError("A label cannot be None or NaN.")
    with suppress(TypeError):
        classes = sorted(classes)
    positions = {label: position for position, label in enumerate(classes)}
    return tuple(classes), np.array([positions[label] for label in labels], np.intp)
