"""XGBoost's classifiers, boosters and files, all read from the document that it saves."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from logicxai.arrays import Array, Floats
from logicxai.errors import InputError, ModelError
from logicxai.models.ensemble import Scoring
from logicxai.models.readers.decisions import Response, Signal, StandIn, complementary, logistic
from logicxai.models.readers.files import ubjson
from logicxai.models.readers.files.documents import XGBoostFile
from logicxai.models.readers.floats import before_rounding, below, single
from logicxai.models.readers.intake import Intake, given_names, score_count
from logicxai.models.readers.recognition import UnsupportedError, multilabel, name_of, not_fitted, require
from logicxai.models.readers.trees.form import TreeModel
from logicxai.models.readers.trees.links import c_single, with_softmax
from logicxai.models.readers.trees.nodes import assemble, require_trees, with_sets
from logicxai.models.readers.trees.xgboost_categories import codings
from logicxai.models.splits import Splits

_LOGISTIC = ("binary:logistic", "reg:logistic")
_OUTPUTS = {
    **dict.fromkeys(_LOGISTIC, lambda margin: logistic(single(margin))),
    "binary:logitraw": single,
    "binary:hinge": lambda margin: single(single(margin) > 0),
}
_MULTICLASS = ("multi:softprob", "multi:softmax")


def read_classifier(model: Any, missing: float | None) -> TreeModel:
    """The scikit-learn wrapper, which stops at the best iteration and knows its `missing` value."""
    if not model.__sklearn_is_fitted__():
        raise not_fitted(model)
    if callable(model.objective):
        raise UnsupportedError(f"{name_of(model)} with a custom objective is not supported.")
    own = math.nan if model.missing is None else model.missing
    if missing is not None and not np.array_equal(missing, own, equal_nan=True):
        raise InputError(f"This {name_of(model)} has missing={own}, which cannot be changed to {missing}.")
    if model.n_classes_ == 2 and model.objective == "multi:softprob":
        raise ModelError(f"{name_of(model)} predicts no class with multi:softprob and only two classes.")
    return _read(_document(model.get_booster()), own, stop_at_best=True)


def read_booster(booster: Any, missing: float | None) -> TreeModel:
    """A bare booster, which uses all its trees."""
    import xgboost

    try:
        document = _document(booster)
    except xgboost.core.XGBoostError:
        raise not_fitted(booster) from None
    margins = document["learner"]["objective"]["name"] == "multi:softmax"

    def output(rows: Any) -> Array:
        matrix = xgboost.DMatrix(rows, missing=missing, enable_categorical=True, nthread=1)
        return np.asarray(booster.predict(matrix, output_margin=margins, validate_features=False))

    return replace(_read(document, missing, stop_at_best=False), stand_in=StandIn.of(output))


def read_file(file: XGBoostFile, missing: float | None) -> TreeModel:
    """A saved model, as the wrapper would load it."""
    return _read(file.document, missing, stop_at_best=True)


def _document(booster: Any) -> Any:
    return ubjson.loads(bytes(booster.save_raw("ubj")))


def _read(document: Any, missing: float | None, *, stop_at_best: bool) -> TreeModel:
    learner = document["learner"]
    booster, objective = learner["gradient_booster"], learner["objective"]["name"]
    _refuse_unsupported(learner)
    model = booster.get("gbtree", booster)["model"]
    members, notes = model["trees"], []
    require(len(members) == int(model["gbtree_model_param"]["num_trees"]), "it miscounts its trees")
    if stop_at_best and (best := learner["attributes"].get("best_iteration")) is not None:
        members = members[: model["iteration_indptr"][int(best) + 1]]
        notes.append(f"Using the trees up to the recorded best iteration, {best}.")
    if objective in ("binary:logitraw", "binary:hinge"):
        notes.append(f"With {objective}, what XGBoost reports as a probability is not one.")
    require_trees(members)

    sizes = [len(tree["left_children"]) for tree in members]
    values = single(_joined(members, "split_conditions"))
    splits = _splits(members, values, missing)
    if len(weights := booster.get("weight_drop", model.get("weight_drop", ()))):
        values = values * single(weights[: len(members)]).repeat(sizes)
    left, right = _joined(members, "left_children"), _joined(members, "right_children")
    trees, splits = assemble(sizes, left, right, splits, values, np.array(model["tree_info"][: len(members)]))

    # A "dart" booster adds the base margin to each tree and takes it off again, on some routes only.
    scoring = Scoring(_base(learner), single=True, ordered=booster["name"] != "dart")
    return TreeModel(
        trees,
        splits,
        with_softmax(scoring) if objective == "multi:softprob" else scoring,
        _response(objective),
        classes=tuple(range(max(len(scoring.base), 2))),
        intake=Intake(
            width=int(learner["learner_model_param"]["num_feature"]),
            names=given_names(learner.get("feature_names")),
            codings=partial(
                codings, learner.get("feature_types", ()), model.get("cats"), document["version"]
            ),
            absent=math.nan,
        ),
        notes=tuple(notes),
    )


def _refuse_unsupported(learner: Any) -> None:
    booster, objective = learner["gradient_booster"], learner["objective"]["name"]
    if booster["name"] not in ("gbtree", "dart"):
        raise UnsupportedError(f"XGBoost's {booster['name']} booster is not supported: it has no trees.")
    if objective not in (*_OUTPUTS, *_MULTICLASS):
        raise UnsupportedError(
            f"XGBoost's objective {objective} is not a classifier's, or stands for a custom one."
        )
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise multilabel("XGBoost model")
    trees = booster.get("gbtree", booster)["model"]["trees"]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise UnsupportedError(
            "XGBoost's vector leaves (multi_strategy='multi_output_tree') are not supported."
        )


def _joined(members: list[Any], field: str, dtype: type = float) -> Array:
    return np.concatenate([np.asarray(tree[field], dtype) for tree in members])


def _splits(members: list[Any], conditions: Array, missing: float | None) -> Splits:
    """Values are rounded to 32 bits, and go left if they are then below the condition."""
    column, default_left = _joined(members, "split_indices", int), _joined(members, "default_left")
    require(len(column) == len(default_left) == len(conditions), "its arrays differ in length")
    splits = Splits.thresholds(column, _last_below(conditions), default_left == 0)
    if (categorical := _joined(members, "split_type") == 1).any():
        sizes = _joined(members, "categories_sizes")
        edges = _last_below(_joined(members, "categories")[:, None] + [0, 1])
        require(np.abs(sizes).sum() == len(edges), "it miscounts its categories")
        owner = np.flatnonzero(categorical).repeat(sizes.astype(int))
        splits = with_sets(splits, categorical, owner, edges, members_right=True)
    if missing is None or not np.isfinite(sentinel := single(missing)):
        return splits
    everywhere = np.ones(len(splits), bool)
    return splits.blanking(float(_last_below(sentinel)), float(before_rounding(sentinel)), everywhere)


def _last_below(conditions: Array) -> Floats:
    return before_rounding(below(conditions))


def _base(learner: Any) -> Floats:
    """The margin that each score starts from. Logistic objectives store it as a probability."""
    parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
    stored = single([float(number) for number in parameters["base_score"].strip("[]").split(",")])
    if objective in _LOGISTIC:
        stored = single([-c_single("logf")(1 / probability - 1) for probability in stored])
    scores = score_count(int(parameters["num_class"])) if objective in _MULTICLASS else 1
    require(scores > 1 or objective not in _MULTICLASS, "its classes do not match its objective")
    return np.broadcast_to(stored, scores).astype(float)


def _response(objective: str) -> Response:
    if objective in _MULTICLASS:
        return Response()
    output = Signal(_OUTPUTS[objective])
    return Response(output.then(lambda level: level > 0.5), complementary(output))
