"""CatBoost's classifiers and files, all read from its JSON export."""

import json
import math
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from logicxai.arrays import Array, Floats
from logicxai.models.ensemble import Scoring, Trees
from logicxai.models.readers.codings import Coding
from logicxai.models.readers.decisions import Response, Signal, StandIn, complementary, logistic
from logicxai.models.readers.files.documents import CatBoostFile
from logicxai.models.readers.floats import before_rounding, single
from logicxai.models.readers.intake import Intake, given_names, score_count
from logicxai.models.readers.recognition import UnsupportedError, not_fitted, require
from logicxai.models.readers.trees.form import TreeModel
from logicxai.models.readers.trees.nodes import assemble, require_trees, with_sets
from logicxai.models.splits import Splits

_LOSSES = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll")
_LABEL_TYPES = {"Integer": int, "Float": float, "String": str, "Boolean": bool}

Nodes = tuple[Array, Array, Array, Array]
"""For each node of a tree: its children, the number of its test, and its values."""


def read_classifier(model: Any) -> TreeModel:
    """A fitted model."""
    if not model.is_fitted():
        raise not_fitted(model)
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise UnsupportedError("CatBoost's text and embedding features are not supported.")
    return _read(_export(model))


def read_booster(model: Any) -> TreeModel:
    """The general class, whose `predict` gives scores unless it is asked for something else."""
    predict, predict_proba = (
        partial(model.predict, prediction_type=kind) for kind in ("Class", "Probability")
    )
    return replace(read_classifier(model), stand_in=StandIn(predict, predict_proba))


def read_file(file: CatBoostFile) -> TreeModel:
    """A model saved as JSON."""
    return _read(file.document)


def _read(document: Any) -> TreeModel:
    info, features = document["model_info"], document["features_info"]
    if (loss := info["params"]["loss_function"]["type"]) not in _LOSSES:
        raise UnsupportedError(
            f"CatBoost's {loss} loss is not supported: it is not a single-label classifier's."
        )
    if features.get("ctrs"):
        raise UnsupportedError(
            "This CatBoost model splits on hashed target statistics of its categories (OnlineCtr), which "
            "are not supported. Train it with a one_hot_max_size of at least the number of categories."
        )
    scale, bias = document["scale_and_bias"]
    require(np.isfinite(np.array([scale, *bias], float)), "its scale or bias is not a finite number")
    trees, splits = _nodes(document, score_count(len(bias)))
    if len(bias) == 1:
        scoring, response = Scoring(np.zeros(1)), _response(info, scale, bias[0])
    else:  # CatBoost scales and shifts the finished sums, which rounds otherwise than this
        trees, response = replace(trees, leaves=scale * trees.leaves), Response()
        scoring = Scoring(np.array(bias, float), ordered=scale == 1 and not any(bias))
    categorical = features.get("categorical_features", [])
    columns = sorted(features.get("float_features", []) + categorical, key=_column)
    stored = {entry["value"]: entry["hash"] for entry in features.get("cat_features_hash") or ()}
    coding = Coding((), takes_unknown=True, container="object", encode=partial(_hashes, stored))
    return TreeModel(
        trees,
        splits,
        scoring,
        response,
        classes=_classes(info, max(len(bias), 2)),
        intake=Intake(
            width=len(columns),
            names=given_names([column.get("feature_id", "") for column in columns]),
            codings=lambda _: dict.fromkeys(map(_column, categorical), coding),
        ),
    )


def _column(feature: Any) -> int:
    return int(feature["flat_feature_index"])


def _classes(info: Any, count: int) -> tuple[Hashable, ...]:
    labels = info.get("class_params")
    if not labels:
        return tuple(range(count))
    names = labels["class_names"]
    listed = [names[int(label)] if names else label for label in labels["class_to_label"]]
    return tuple(map(_LABEL_TYPES[labels["class_label_type"]], listed))


def _response(info: Any, scale: float, bias: float) -> Response:
    level = float(info.get("binclass_probability_threshold", 0.5))
    require(0 <= level <= 1, "its threshold is not a probability")
    cut = -math.log(1 / level - 1) if 0 < level < 1 else math.copysign(math.inf, level - 0.5)
    score = Signal(lambda total: total * scale + bias)
    return Response(score.then(lambda raw: raw > cut), complementary(score.then(logistic)))


def _nodes(document: Any, scores: int) -> tuple[Trees, Splits]:
    symmetric = "oblivious_trees" in document
    members = document["oblivious_trees" if symmetric else "trees"]
    require_trees(members)
    tests: list[Any] = [None]  # leaves have the first
    parts = [(_symmetric if symmetric else _branching)(tree, scores, tests) for tree in members]
    left, right, test, values = map(np.concatenate, zip(*parts, strict=True))
    splits = _splits(tests, document["features_info"]).take(test)
    return assemble([len(part[0]) for part in parts], left, right, splits, values, np.zeros(len(parts)))


def _symmetric(tree: Any, scores: int, tests: list[Any]) -> Nodes:
    """Each level makes one test. The first test is the lowest bit of a leaf's number, so it comes last."""
    levels = (tree["splits"] or [])[::-1]
    leaves = np.array(tree["leaf_values"], float).reshape(2 ** len(levels), scores)
    forks, blank = np.arange(len(leaves) - 1), np.full(len(leaves), -1)
    test = (len(tests) + np.arange(len(levels))).repeat(2 ** np.arange(len(levels)))
    tests += levels
    values = np.vstack([np.zeros((len(forks), scores)), leaves])
    return (
        np.append(2 * forks + 1, blank),
        np.append(2 * forks + 2, blank),
        np.append(test, blank + 1),
        values,
    )


def _branching(tree: Any, scores: int, tests: list[Any]) -> Nodes:
    queue, links, values = [tree], [], []
    for node in queue:
        if "split" in node:
            links.append((len(queue), len(queue) + 1, len(tests)))
            tests.append(node["split"])
            queue.extend([node["left"], node["right"]])
        else:
            links.append((-1, -1, 0))
        values.append(np.zeros(scores) if "split" in node else np.reshape(node["value"], scores))
    left, right, test = np.array(links).T
    return left, right, test, np.array(values)


def _splits(tests: list[Any], features: Any) -> Splits:
    """A number goes right if it exceeds the border in 32 bits, a category if it has the hash."""
    numbers = {each["feature_index"]: each for each in features.get("float_features", ())}
    categories = {each["feature_index"]: each for each in features.get("categorical_features", ())}

    def describe(test: Any) -> tuple[int, float, bool, bool]:
        if test is None:
            return 0, 0, False, False
        if test["split_type"] == "OneHotFeature":
            return _column(categories[test["cat_feature_index"]]), test["value"] % 2**32, False, True
        if test["split_type"] != "FloatFeature":
            raise UnsupportedError(f"CatBoost's {test['split_type']} splits are not supported.")
        feature = numbers[test["float_feature_index"]]
        return _column(feature), test["border"], feature["nan_value_treatment"] == "AsTrue", False

    column, value, missing_right, hashed = map(np.array, zip(*map(describe, tests), strict=True))
    splits = Splits.thresholds(column, before_rounding(single(value)), missing_right)
    edges = value[hashed, None] + [-0.5, 0.5]
    return with_sets(splits, hashed, np.flatnonzero(hashed), edges, members_right=True)


def _hashes(stored: dict[str, int], column: Array) -> Floats:
    """The hash of each category: from the file where it has them all, else from CatBoost."""
    if not all(isinstance(value, str | int | np.integer) for value in column):
        raise ValueError("CatBoost takes only strings and whole numbers as categories")
    names = list(map(str, column))
    if unknown := sorted(set(names) - stored.keys()):
        stored.update(_ask_for_hashes(unknown))
    return np.array([stored[name] for name in names], float)


def _ask_for_hashes(names: list[str]) -> dict[str, int]:
    """CatBoost tells its hashes only in the export of a model, so train the smallest one."""
    from catboost import CatBoostClassifier, Pool

    model = CatBoostClassifier(iterations=1, depth=1, thread_count=1, allow_writing_files=False, verbose=0)
    model.fit([["a"], ["b"]], [0, 1], cat_features=[0])
    features = _export(model, Pool([[name] for name in names], cat_features=[0]))["features_info"]
    return {entry["value"]: entry["hash"] for entry in features["cat_features_hash"]}


def _export(model: Any, pool: Any = None) -> Any:
    with TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        model.save_model(str(file), format="json", pool=pool)
        return json.loads(file.read_bytes())
