"""Random models, each with its own way to decide a table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

import logicxai as lx
from soundness import estimators, formulas
from soundness.features import (
    Feature,
    frame_of,
    random_features,
    random_rows,
    random_targets,
    tangled_targets,
)
from soundness.grid import Grid
from tests.readers import kit
from tests.symbolic.formulas import pick

FAMILIES = [*kit.FAMILIES, "forest", "xgboost", "lightgbm", "linear", "linear", "mlp", "torch", "symbolic"]
"""Those that are listed twice are drawn twice as often."""
DEEP, SINGLE = "deep ensembles", "float32 tables"
VARIANTS = {
    DEEP: {"forest", "xgboost", "catboost"},
    SINGLE: {*kit.FAMILIES, "linear", "mlp"} - {"histogram", "lightgbm"},
}
"""The families that have each. Two compare in 64 bits, so that their grids do not survive a cast to 32."""
_WITH_CATEGORIES = ("histogram", "xgboost", "lightgbm", "catboost")
_NUMBERS = ["boolean", "integer", "integer", "real"]
_LABELS = [0, 1, 2, 3], [-1, 1, 5, 7], "pqrs"
_POINTS = 12_000
_SAVERS = {
    "xgboost": lambda model, path: model.save_model(path),
    "lightgbm": lambda model, path: model.booster_.save_model(path),
    "catboost": lambda model, path: model.save_model(str(path), format="json"),
}
_FOLDER = TemporaryDirectory()


@dataclass(frozen=True)
class Model:
    """What a user would bring, and how the original decides."""

    family: str
    features: list[Feature]
    rows: list[dict]
    """The training table."""
    given: Any
    classes: list
    predict: Callable[[pd.DataFrame], Any]
    """The original's labels for a table."""
    traits: frozenset[str] = frozenset()
    """What the counts say of it."""
    options: dict = field(default_factory=dict)
    """What `Explainer` has to be told besides."""
    as_data: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame
    """From a plain table to one with the column types that the model was trained on."""


def random_model(rng, family, variant=None):
    if variant == DEEP:
        return _deep(rng, family)
    large = family not in ("tree", "extra tree") and rng.random() < 0.35
    count = rng.integers(6, 10) if large else rng.integers(2, 6)
    if family == "symbolic":
        return _symbolic(rng, count)
    if family == "torch":
        return _torch(rng, min(count, 6))
    return _fitted(rng, family, count, large, single=variant == SINGLE)


def _deep(rng, family):
    gaps = rng.random() < 0.3
    features = random_features(
        rng, rng.integers(10, 15), _NUMBERS[:-1], gaps=gaps, bounded=True, points=20_000
    )
    rows, size = random_rows(rng, features, 400), pick(rng, [2, 2, 3, 4])
    targets = tangled_targets(rng, features, rows, size)
    fitted = estimators.deep_model(rng, family, size).fit(frame_of(features, rows), targets)
    return Model(family, features, rows, fitted, list(range(size)), fitted.predict, frozenset([DEEP]))


def _fitted(rng, family, count, large, single):
    is_tree = family in kit.FAMILIES
    forms = ["Pipeline"] * 3 + ["array", "frame"] + ["own categories"] * 2 * (family in _WITH_CATEGORIES)
    form = pick(rng, forms)
    kinds = ["boolean", "real", "real"] if single else [*_NUMBERS]
    kinds += ["category"] * 2 * (form in ("Pipeline", "own categories"))
    if not is_tree and not single and rng.random() < 0.7:
        kinds.remove("real")
    gaps = rng.random() < 0.5 and (form == "Pipeline" or family in kit.TAKING_GAPS)
    features = random_features(
        rng, count, kinds, gaps=gaps, bounded=not is_tree, points=_POINTS, base=2 if single else 10
    )
    rows = random_rows(rng, features, 200 if large else pick(rng, [16, 40, 100]))
    size = pick(rng, [2, 2, 2, 3, 3, 4])
    classes = list(range(size) if family == "xgboost" else pick(rng, _LABELS)[:size])
    targets = np.array(classes)[random_targets(rng, features, rows, size)]

    if is_tree:
        estimator = estimators.tree_model(rng, family, size, large)
    else:
        estimator = estimators.linear(rng, size) if family == "linear" else estimators.network(rng)
    categories = {it.name: it.values for it in features if it.kind == "category" and form == "own categories"}
    if form == "Pipeline":
        estimator = estimators.pipeline(rng, features, estimator, family)
    elif family == "catboost":
        estimator.set_params(cat_features=list(categories))

    singles = {it.name: np.float32 for it in features if single and it.kind == "real"}

    def as_data(table):
        return table.astype(
            {name: pd.CategoricalDtype(values) for name, values in categories.items()} | singles
        )

    def as_input(table):
        return table.to_numpy(np.float32 if singles else float) if form == "array" else as_data(table)

    table = as_input(frame_of(features, rows))
    fitted = estimator.fit(table, targets)
    estimator, options = _deciding(rng, fitted, table, targets)

    def predict(table):
        if "threshold" in options:
            second = estimator.predict_proba(as_input(table))[:, 1] >= options["threshold"]
            return np.where(second, classes[1], classes[0])
        return estimator.predict(as_input(table))

    given = estimator
    if family in _SAVERS and form in ("array", "frame") and estimator is fitted and rng.random() < 0.6:
        given, options, form = _saved(estimator, family), options | {"classes": classes}, "a saved file"
    traits = {form} - {"array", "frame"} | ({"dozens of trees"} if large and is_tree else set())
    traits |= {SINGLE} if singles else set()
    return Model(family, features, rows, given, classes, predict, frozenset(traits), options, as_data)


def _saved(fitted, family):
    """A file has no `predict` for its reader to check the copy against."""
    path = Path(_FOLDER.name) / "model.json"
    _SAVERS[family](fitted, path)
    return path


def _deciding(rng, fitted, table, targets):
    """Sometimes another rule makes the decision from the probability. Round thresholds invite ties."""
    if len(set(targets)) > 2 or not hasattr(fitted, "predict_proba") or rng.random() < 0.65:
        return fitted, {}
    threshold, way = pick(rng, [0.25, 0.3, 0.5, 0.5, 0.75]), rng.integers(3)
    if way == 0:
        return fitted, {"threshold": threshold}
    if way == 1:
        return FixedThresholdClassifier(FrozenEstimator(fitted), threshold=threshold).fit(table, targets), {}
    method = pick(rng, ["sigmoid", "isotonic"])
    return CalibratedClassifierCV(FrozenEstimator(fitted), method=method, cv=2).fit(table, targets), {}


def _torch(rng, count):
    """An untrained network, centred on the rows. Whole weights make exact ties."""
    import torch
    from torch import nn

    class Sign(nn.Module):
        def forward(self, values):
            return values.sign()

    kinds = _NUMBERS if rng.random() < 0.3 else _NUMBERS[:-1]
    features = random_features(rng, count, kinds, gaps=False, bounded=True, points=_POINTS)
    rows, size, width = random_rows(rng, features, 40), pick(rng, [2, 2, 3]), pick(rng, [3, 6])
    dtype, whole = pick(rng, [torch.float32, torch.float64]), rng.random() < 0.5
    activations = [nn.ReLU(), nn.ReLU(), nn.LeakyReLU(0.25), nn.Hardtanh()]
    activation = pick(rng, activations + [Sign(), Sign()] * ("real" not in kinds))
    module = nn.Sequential(nn.Linear(count, width), activation, nn.Linear(width, size)).to(dtype)
    module.requires_grad_(False)

    def as_input(table):
        return torch.tensor(table.to_numpy(float), dtype=dtype)

    for at in (0, 2):
        layer, drawn = module[at], torch.tensor(rng.normal(size=module[at].weight.shape))
        layer.weight.copy_(drawn.round() if whole else drawn)
        centre = layer.weight @ module[:at](as_input(frame_of(features, rows))).mean(dim=0)
        layer.bias.copy_(-centre.round() if whole else -centre)

    def predict(table):
        return module(as_input(table)).argmax(dim=1)

    return Model("torch", features, rows, module, list(range(size)), predict)


def _symbolic(rng, count):
    """A list of rules or a table of labels, which plain Python decides."""
    tabled = count < 6 and rng.random() < 0.3
    kinds = ["category", *(_NUMBERS[:-1] if tabled else _NUMBERS)]
    features = random_features(
        rng, count, kinds, gaps=rng.random() < 0.5, bounded=tabled, points=_POINTS // 4
    )
    space = lx.Space({feature.name: feature.domain for feature in features})
    if tabled:
        grid = Grid({feature.name: feature.axis([]) for feature in features})
        labels = rng.choice(list("pqr"), grid.size, p=rng.dirichlet([1] * 3)).tolist()
        given = lx.Classifier.from_table(space, labels)

        def decide(row):
            return labels[grid.index(row)]
    else:
        makers = [formulas.clause, formulas.nested]
        parts = [[pick(rng, makers)(rng, features) for _ in range(2)] for _ in range(count + 1)]
        rules = [(formulas.joined("&", each), pick(rng, "pqr")) for each in parts]
        given = lx.Classifier.from_rules(space, [(rule.text, label) for rule, label in rules], default="p")

        def decide(row):
            return next((label for rule, label in rules if rule.holds(row)), "p")

    def predict(table):
        records = table.astype(object).where(table.notna(), None).to_dict("records")
        return [decide({it.name: it.typed(record[it.name]) for it in features}) for record in records]

    return Model("symbolic", features, random_rows(rng, features, 30), given, list(given.classes), predict)
