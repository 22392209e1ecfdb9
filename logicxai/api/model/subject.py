"""The model under examination: the user's rows go in, and questions for the engine come out."""

import math
import pickle
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from logicxai.api.model.neighbourhoods import Within, neighbourhood
from logicxai.arrays import Floats
from logicxai.errors import InputError, ModelError, class_position, listing
from logicxai.explain.profile import Profile
from logicxai.explain.question import Question
from logicxai.formulas.constraints import Constraints
from logicxai.models.model import Model
from logicxai.models.readers import Reading
from logicxai.oracles.choose import ConstrainedOracle, oracle_for
from logicxai.oracles.interface import Deadline
from logicxai.results import Scope
from logicxai.results.display import counted
from logicxai.space import Space, Table


@dataclass(frozen=True, eq=False)
class Subject:
    """A model that has been read, with all that the user has said about it."""

    reading: Reading
    data: Table | None
    constraints: Constraints
    oracle: ConstrainedOracle
    protected: tuple[int, ...]
    time_limit: float
    threshold: float | None = None

    @cached_property
    def model(self) -> Model:
        return self.reading.model

    @cached_property
    def space(self) -> Space:
        return self.reading.model.space

    @cached_property
    def order(self) -> list[int]:
        return self._order_by(self.model.usage())

    def _order_by(self, usage: Floats) -> list[int]:
        """Protected features come first, so that a reason has one only if it cannot do without."""
        by_usage = np.argsort(usage, kind="stable").tolist()
        return sorted(by_usage, key=lambda feature: feature not in self.protected)

    @cached_property
    def data_points(self) -> Floats | None:
        """The rows of `data`, with infinity for any value outside the space."""
        return None if self.data is None else self.model.accepted.points(self.data, strict=False)

    @cached_property
    def profile(self) -> Profile:
        """What `data` says of the features."""
        return Profile(self.model, self.constraints, self.data_points)

    def __reduce__(self) -> tuple[Any, ...]:
        """Solvers do not pickle, so the oracle is built again. Readers keep closures, hence cloudpickle."""
        import cloudpickle

        parts = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "oracle"}
        return _rebuilt, (cloudpickle.dumps(parts), self.oracle.backend)

    def warn_of_infeasible_data(self) -> None:
        if self.constraints and self.data_points is not None:
            points = self.data_points[~np.isinf(self.data_points).any(axis=1)]
            if len(broken := points[~self.constraints.holds(points)]):
                first = self.constraints.broken(broken[0])
                message = f"The constraints fail on {counted(len(broken), 'row')} of the data, first: {first}"
                warnings.warn(message, stacklevel=3)

    def point(self, row: Any) -> Floats:
        """Encode a row that the model accepts and the constraints allow."""
        point = self.model.accepted.point(self._aligned(row))
        if any(map(math.isnan, point.tolist())):
            self._require_present(np.isnan(point))
        self.constraints.require(point)
        return point

    def points(self, rows: Any) -> Floats:
        """Encode a table that the model accepts."""
        points = self.model.accepted.points(self._aligned(rows))
        self._require_present(np.isnan(points).any(axis=0))
        return points

    def _aligned(self, rows: Any) -> Any:
        """Columns meet a model without names by position, and must have the type that it was read for."""
        if self.reading.dense_only and hasattr(rows, "toarray"):
            raise InputError(
                "The model takes a sparse row's zeros for missing values. "
                "Pass a dense row, with NaN for each value that is not stored."
            )
        if self.reading.precision is not None:
            _require_precision(rows, self.reading.precision)
        if self.reading.named or isinstance(rows, np.ndarray):
            return rows
        if hasattr(rows, "columns"):
            table = Table.of(rows)
            return table if set(self.space) <= set(table.columns) else replace(table, named=False)
        return rows.to_numpy() if hasattr(rows, "iloc") and not set(self.space) <= set(rows.index) else rows

    def _require_present(self, gaps: Any) -> None:
        if (refused := gaps > self.reading.takes_missing).any():
            names = [self.space.names[feature] for feature in np.flatnonzero(refused)]
            raise InputError(f"The model does not accept a missing value in {listing(names)}.")

    def label(self, value: Hashable) -> int:
        """Where one of the user's classes stands."""
        return class_position(value, self.model.classes)

    def question(self, row: Any, within: Within = None) -> tuple[Question, Scope]:
        """Why the row has its class rather than any other, and the scope of the answers."""
        point = self.point(row)
        space, label = self.space.holding(point), self.classify(point)
        near = None if within is None else neighbourhood(space, self.profile, point, within)
        scope = Scope(space, self.constraints, near)
        usage = self.model.usage_at(point, scope.region)
        order = self.order if usage is None else self._order_by(usage)
        rivals = frozenset(range(len(self.model.classes))) - {label}
        tied, deadline = self.constraints.features, Deadline(self.time_limit)
        return Question(self.oracle, point, label, rivals, scope.region, order, tied, deadline), scope

    def classify(self, point: Floats) -> int:
        return int(self.model.classify(point[None])[0])

    def confirmed(self, point: Floats) -> Hashable:
        """The class of a point that we made up, once the user's own model has agreed."""
        return self.all_confirmed(point[None])[0]

    def all_confirmed(self, points: Floats) -> list[Hashable]:
        """The same for many points, with one call of the model."""
        labels = self.model.classify(points)
        if self.reading.live and (differs := self.reading.live(points) != labels).any():
            raise ModelError(
                f"The model disagrees with our copy of it on {self.space.row(points[differs.argmax()])}. "
                "Has it been changed or refitted since the explainer was built?"
            )
        return [self.model.classes[label] for label in labels]

    def probability(self, point: Floats) -> float | None:
        """What the model gives the point's class, if it gives probabilities."""
        probabilities = self.reading.probabilities
        return None if probabilities is None else float(probabilities(point[None])[0, self.classify(point)])

    def names(self, features: Iterable[int]) -> tuple[str, ...]:
        """In column order."""
        return tuple(map(self.space.names.__getitem__, sorted(features)))


def _rebuilt(pickled: bytes, backend: str) -> Subject:
    parts = pickle.loads(pickled)
    return Subject(**parts, oracle=oracle_for(parts["reading"].model, parts["constraints"], backend))


def _require_precision(rows: Any, precision: np.dtype[Any]) -> None:
    if hasattr(rows, "columns"):
        types = {column.dtype for column in Table.of(rows).columns.values()}
    elif getattr(rows, "dtype", object) != np.dtype(object):
        types = {rows.dtype}
    else:
        values = rows.values() if isinstance(rows, Mapping) else rows if isinstance(rows, Iterable) else ()
        types = {value.dtype for value in values if isinstance(value, np.generic)}
    floats = {each for each in types if isinstance(each, np.dtype) and each.kind == "f"}
    if floats and precision not in floats:
        raise InputError(
            f"This input holds {floats.pop()} numbers, but the model was read for {precision}, and its "
            "preprocessing rounds the two differently. Convert the input, or pass `data` of its type."
        )
