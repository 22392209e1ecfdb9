"""Reading a model: its wrappers, its preprocessing and its estimator, put together and checked."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real as RealNumber
from os import PathLike
from typing import Any

import numpy as np

from logicxai.arrays import Bools, Floats, Ints, as_float
from logicxai.errors import InputError
from logicxai.models.ensemble import Ensemble, Trees
from logicxai.models.model import Model
from logicxai.models.network import Network
from logicxai.models.readers.decisions import Signal
from logicxai.models.readers.files import load_model
from logicxai.models.readers.front import Front, known_columns
from logicxai.models.readers.inputs import Inputs, quietly
from logicxai.models.readers.networks import NetworkModel, read_network
from logicxai.models.readers.networks.embedding import embedding_of
from logicxai.models.readers.preprocessing.pullback import Pullback
from logicxai.models.readers.preprocessing.tracing import input_columns
from logicxai.models.readers.probes import accepted_gaps, check_agreement, check_network
from logicxai.models.readers.recognition import kind_of, name_of, refusing, require
from logicxai.models.readers.trees import XGBOOST, TreeModel, read_trees
from logicxai.models.readers.wrappers import Layers, unwrap
from logicxai.models.splits import Splits
from logicxai.space import LARGEST, Domain, Space, Table
from logicxai.space.domains import is_missing, plain, with_missing

_FAILURE = "The model fails on rows of its own feature space"
_Labels = tuple[Hashable, ...]
_Live = Callable[[Floats], Ints] | None


@dataclass(frozen=True, eq=False)
class Reading:
    """Our copy of a model, with what is known of the original."""

    model: Model
    """Decides as the original does, from the codes of the user's own columns."""
    takes_missing: Bools
    """For each feature, whether the original accepts a missing value."""
    live: Callable[[Floats], Ints] | None
    """From points to the positions of their classes, by the original's `predict`. Files have none."""
    named: bool
    """Whether the features have the user's own names."""
    precision: np.dtype[Any] | None
    """The float type that rows are assumed to have, where the answer depends on it."""
    notes: tuple[str, ...]
    """Things to tell the user."""
    dense_only: bool = False
    """Whether the original may decide a sparse row otherwise than the dense row that the copy follows."""
    probabilities: Callable[[Floats], Floats] | None = None
    """From points to each class's probability, by the original's `predict_proba`, if it has one."""
    marker: float | None = None
    """The number that the model takes for a missing value, if there is one."""


def read_model(
    model: Any,
    data: Table | None = None,
    *,
    space: Mapping[str, Domain] | None = None,
    threshold: float | None = None,
    classes: Iterable[Hashable] | None = None,
    missing: float | None = None,
    trust_pickle: bool = False,
) -> Reading:
    """Copy a fitted estimator, Pipeline, booster or model file exactly, or raise `ModelError`.

    `data` and `space` describe the features. With a `threshold`, the second class wins when its
    probability reaches it. `classes` gives the labels, and `missing` XGBoost's marker for a gap.
    """
    _check_options(threshold, missing)
    if isinstance(model, str | PathLike):
        model = load_model(model, trust_pickle=trust_pickle)
    declared = Space({} if space is None else space)
    threshold, missing = (None if it is None else as_float(it) for it in (threshold, missing))
    with quietly(), refusing(_FAILURE):
        table = None if data is None else Table.of(data)
        layers, found = _estimator(model, missing, _shape(table, declared))
        response = found.response
        for adjust in layers.adjustments:
            response = adjust(response)
        if threshold is not None:
            response = response.thresholded(threshold)

        front, original = Front(layers.transformers, found.intake, declared, table), found.stand_in or model
        live = _live(original, front.inputs, found.classes, threshold)
        takes_missing = _takes_missing(front, live, isinstance(found, NetworkModel))
        parts = front, response.predict, _labels(classes, found.classes), takes_missing, live
        copy = _network(found, *parts) if isinstance(found, NetworkModel) else _ensemble(found, *parts)
    notes, probabilities = (*found.notes, *front.notes), _probabilities(original, front.inputs)
    marker = getattr(layers.estimator, "missing", None) if missing is None else missing
    marker = as_float(marker) if math.isfinite(as_float(marker)) else None
    dense_only = front.dense_only and isinstance(found, TreeModel)
    return Reading(
        copy, takes_missing, live, front.named, front.precision, notes, dense_only, probabilities, marker
    )


def expected_columns(model: Any) -> Mapping[str, Domain | None] | None:
    """A loaded model's input names, each with its Category if the model knows it. None if it has no names."""
    with quietly(), refusing(_FAILURE):
        layers, found = _estimator(model)
        return known_columns(layers.transformers, found.intake)


def expected_width(model: Any) -> int:
    """How many columns a loaded model takes."""
    with quietly(), refusing(_FAILURE):
        layers, found = _estimator(model)
        return input_columns(layers.transformers, found.intake)[0]


def _estimator(
    model: Any, missing: float | None = None, shape: tuple[int, ...] | None = None
) -> tuple[Layers, TreeModel | NetworkModel]:
    layers = unwrap(model)
    name = name_of(layers.estimator)
    with refusing(f"This {name} is damaged, or from a version that cannot be read"):
        read = read_network(layers, shape) or (layers, read_trees(layers.estimator, missing))
    if missing is not None and not kind_of(layers.estimator, XGBOOST):
        raise InputError(f"`missing` is a setting of XGBoost models, and {name} has none like it.")
    return read


def _shape(data: Table | None, declared: Space) -> tuple[int, ...] | None:
    if data is not None:
        return data.shape or (len(data.columns),)
    return (len(declared),) if declared else None


def _ensemble(
    found: TreeModel, front: Front, verdict: Signal | None, labels: _Labels, takes_missing: Bools, live: _Live
) -> Ensemble:
    trees, scoring = found.deciding(verdict)
    trees, splits = _restated(trees, found, front, takes_missing)
    ensemble = Ensemble(_with_gaps(front.space, takes_missing), labels, splits, trees, scoring)
    if live:
        check_agreement(ensemble, live, takes_missing)
    return ensemble


def _network(
    found: NetworkModel,
    front: Front,
    verdict: Signal | None,
    labels: _Labels,
    takes_missing: Bools,
    live: _Live,
) -> Network:
    space, stepped = (
        _with_gaps(front.bounded(), takes_missing),
        any(it.activation == "step" for it in found.layers),
    )
    accepted = space if stepped else _with_gaps(front.unbounded(), takes_missing)  # clauses cannot stretch
    roundoff = 1.01 * 2.0 ** (-24 if found.single or front.narrow else -53)
    embedding = embedding_of(front, accepted, space, takes_missing, roundoff)
    network = Network(space, labels, embedding, found.deciding(verdict, embedding, roundoff), live)
    if live:
        check_network(network, live, takes_missing)
    return network


def _check_options(threshold: Any, missing: Any) -> None:
    if threshold is not None and not 0 <= as_float(threshold) <= 1:
        raise InputError(f"`threshold` is a probability from 0 to 1, not {threshold!r}.")
    if missing is not None and not isinstance(missing, RealNumber):
        raise InputError(f"`missing` is the number that stands for a missing value, not {missing!r}.")


def _labels(given: Iterable[Hashable] | None, own: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    if given is None:
        return own
    labels = tuple(map(plain, given)) if isinstance(given, Iterable) and not isinstance(given, str) else ()
    usable = {label for label in labels if isinstance(label, Hashable) and not is_missing(label)}
    if not len(labels) == len(usable) == len(own):
        raise InputError(f"`classes` lists {len(own)} distinct labels, in the model's order, not {given!r}.")
    return labels


def _live(model: Any, inputs: Inputs, labels: tuple[Hashable, ...], threshold: float | None) -> _Live:
    if not hasattr(model, "predict"):
        return None
    positions = {label: position for position, label in enumerate(labels)}

    def live(points: Floats) -> Ints:
        with quietly(), refusing(_FAILURE):
            table = inputs.table(points)
            if threshold is not None:
                return np.asarray(model.predict_proba(table)[:, 1] >= threshold, np.intp)
            return np.array([positions[label] for label in np.ravel(model.predict(table)).tolist()], np.intp)

    return live


def _probabilities(model: Any, inputs: Inputs) -> Callable[[Floats], Floats] | None:
    def probabilities(points: Floats) -> Floats:
        with quietly(), refusing(_FAILURE):
            return np.asarray(model.predict_proba(inputs.table(points)), float)

    return probabilities if getattr(model, "predict_proba", None) else None


def _takes_missing(front: Front, live: _Live, needs_numbers: bool) -> Bools:
    def run(points: Floats) -> None:
        (live or front.forward)(points)
        if needs_numbers:  # torch passes a gap on without complaint
            require(np.isfinite(front.forward(points)), "its preprocessing gives numbers that are not finite")

    run(front.ordinary[None])  # so that a failure below is due to the gap
    return accepted_gaps(run, front.ordinary, front.routes())


def _restated(trees: Trees, found: TreeModel, front: Front, takes_missing: Bools) -> tuple[Trees, Splits]:
    """The trees with tests of the user's features, each test listed once."""
    own, before = found.splits.distinct()
    way = Pullback(
        front.space, front.lanes, front.lane_features, front.forward, front.ordinary, takes_missing
    )
    splits, after = way.splits(own).within(LARGEST).distinct()
    entry, inner = trees.entry.copy(), trees.left >= 0
    entry[inner] = after[before[entry[inner]]]
    return replace(trees, entry=entry), splits


def _with_gaps(space: Space, takes_missing: Bools) -> Space:
    pairs = zip(space.items(), takes_missing.tolist(), strict=True)
    return Space({name: with_missing(domain, domain.missing and takes) for (name, domain), takes in pairs})
