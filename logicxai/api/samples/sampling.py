"""Making a sample from a model that can only be called."""

import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from logicxai.api.options import Names
from logicxai.api.samples.labelled import listed_labels, space_of, table_of
from logicxai.arrays import Floats
from logicxai.errors import InputError
from logicxai.explain.question import witness_in
from logicxai.formulas.constraints import Constraints
from logicxai.models.model import Model
from logicxai.oracles.interface import Deadline
from logicxai.oracles.samples.feasible import Feasible
from logicxai.results.display import counted
from logicxai.space import LARGEST, Domain, Real, Space, Table

_ROUNDS = 20  # of drawing, before the solver repairs what the constraints reject


@dataclass(frozen=True, eq=False)
class Labeller:
    """Calls the user's model on points, in the form of table that it was shown with."""

    model: Any
    space: Space
    named: bool
    rowwise: bool
    dtypes: Any = None

    def __call__(self, points: Floats) -> list[Hashable]:
        if isinstance(self.model, Model):
            columns = self.space.positions(self.model.space)
            return [self.model.classes[label] for label in self.model.classify(points[:, columns])]
        predict: Callable[[Any], Any] = getattr(self.model, "predict", self.model)
        if self.rowwise:
            return [predict(self.space.row(point)) for point in points]
        try:
            labels = predict(self._table(points))
        except Exception as error:
            error.add_note("The model was called on a whole table. If it takes one row, pass rowwise=True.")
            raise
        return listed_labels(labels, len(points))

    def _table(self, points: Floats) -> Any:
        import pandas as pd

        frame = pd.DataFrame(table_of(self.space, points).columns).infer_objects()
        frame = frame.mask(np.isnan(points)).infer_objects()  # models know a missing value as NaN
        if self.dtypes is not None:
            gaps = dict(zip(self.space, np.logical_or.reduce(np.isnan(points)), strict=True))
            frame = frame.astype(
                {name: it for name, it in self.dtypes.items() if not (gaps[name] and it.kind in "biu")}
            )
        return frame if self.named else frame.to_numpy()


def sampled(
    model: Any,
    rows: Any,
    around: Any,
    size: int,
    declared: Mapping[str, Domain] | None,
    constraints: Names,
    rowwise: bool,
    random_state: int | None,
) -> tuple[Floats, Labeller]:
    """Feasible points, and what labels them."""
    if not isinstance(model, Model) and not callable(getattr(model, "predict", model)):
        raise InputError(f"Expected a function, or a model with `predict`, not {model!r}.")
    if not isinstance(size, Integral) or size < 1:
        raise InputError(f"`size` is a positive whole number of rows, not {size!r}.")
    declared = model.space if declared is None and isinstance(model, Model) else declared
    if rows is None and declared is None:
        raise InputError("Pass `rows`, or else a `space` from which to draw them.")
    table = None if rows is None else Table.of(rows)
    space = Space(declared or {}) if table is None else space_of(table, declared)
    rules = Constraints.parse(constraints, space, table)
    given = None if table is None else _feasible(space.points(table), rules, warn=around is None)
    named = table is None or table.named
    labeller = Labeller(
        model, space, named, rowwise, rows.dtypes if named and hasattr(rows, "iloc") else None
    )
    if given is not None and around is None:
        return given, labeller
    if rules.identifiers:
        raise InputError("Rows that are drawn cannot keep a `unique` feature unique. Leave that column out.")
    rng = np.random.default_rng(random_state)
    if around is None:
        return _anywhere(rules, size, rng), labeller
    centre = space.point(around)
    rules.require(centre)
    donors = (
        _uniform(space, size - 1, rng) if given is None else given[rng.integers(len(given), size=size - 1)]
    )
    return _around(rules, centre, donors, rng), labeller


def _feasible(points: Floats, rules: Constraints, warn: bool) -> Floats:
    kept = points[rules.holds(points)]
    if not len(kept):
        raise InputError(
            "None of the rows satisfies the constraints." if len(points) else "There are no rows."
        )
    if warn and len(kept) < len(points):
        warnings.warn(
            f"Left out {counted(len(points) - len(kept), 'row')} that the constraints forbid.", stacklevel=4
        )
    return kept


def _anywhere(rules: Constraints, size: int, rng: np.random.Generator) -> Floats:
    """Uniform feasible points, unless the constraints reject nearly all."""
    points = _uniform(rules.space, size, rng)
    for _ in range(_ROUNDS):
        if not len(broken := np.flatnonzero(~rules.holds(points))):
            break
        points[broken] = _uniform(rules.space, len(broken), rng)
    return _repaired(rules, points)


def _around(rules: Constraints, centre: Floats, donors: Floats, rng: np.random.Generator) -> Floats:
    """The centre, and variants that each take some values from a donor."""
    # Squaring favours small changes, which show best what the decision depends on.
    changes = 1 + np.floor(len(centre) * rng.random((len(donors), 1)) ** 2)
    variants = np.where(rng.random(donors.shape).argsort(axis=1) < changes, donors, centre)
    # Dropping the infeasible ones would leave features that are tied together hardly ever changed.
    return np.vstack([centre, _repaired(rules, variants)])


def _repaired(rules: Constraints, points: Floats) -> Floats:
    """Each point, or a feasible one that keeps what it can of it."""
    feasible = Feasible(rules)
    for row in np.flatnonzero(~rules.holds(points)):
        region = rules.space.holding(points[row]).region
        # A blank would satisfy any constraint, so none is made.
        near = witness_in(
            feasible.search(points[row], Deadline()), replace(region, missing=np.isnan(points[row]))
        )
        if near is None:
            raise InputError("No row satisfies the constraints.")
        points[row] = near
    return points


def _uniform(space: Space, size: int, rng: np.random.Generator) -> Floats:
    points = np.empty((size, len(space)))
    for feature, (name, domain) in enumerate(space.items()):
        low, high = domain.bounds
        if max(-low, high) >= LARGEST:
            raise InputError(f"To draw values of {name!r}, give it a range in `space`, or pass `rows`.")
        if isinstance(domain, Real):
            drawn, step = rng.uniform(low, high, size), domain.resolution
            points[:, feature] = (
                np.clip(((drawn / step).round() * step).round(12), low, high) if step else drawn
            )
        else:
            points[:, feature] = np.floor(rng.uniform(low, high + 1, size))
        if domain.missing:
            points[rng.random(size) < 0.1, feature] = np.nan
    return points
