"""From a seed to a case: a model, constraints on it, and a row. Neighbouring seeds share the costly parts."""

from functools import cached_property, lru_cache

import numpy as np
from catboost import CatBoostError

import logicxai as lx
from logicxai.models.readers import read_model
from soundness import formulas
from soundness.features import frame_of
from soundness.grid import Grid, within_box
from soundness.models import DEEP, FAMILIES, SINGLE, VARIANTS, random_model
from tests.explain.brute import Definitions
from tests.readers import kit
from tests.symbolic.formulas import pick

PER_MODEL, PER_SETTING, PER_ROW = 180, 60, 3
_CONSTRAINTS = (
    [formulas.clause],
    [formulas.comparison],
    [formulas.clause, formulas.nested, formulas.comparison],
)
_ROUNDS = (None, SINGLE, None, None, None, DEEP, None, SINGLE, None, None, None, None)
"""The variant in each round through the families."""
_MOST_POINTS, _SECONDS, _ATTEMPTS = 40_000, 2, 50


class WrongAnswerError(Exception):
    """Brute force, or the model itself, contradicts an answer."""


def require(truth, otherwise):
    if not truth:
        raise WrongAnswerError(otherwise)


def family_of(seed):
    return FAMILIES[seed // PER_MODEL % len(FAMILIES)]


def variant_of(seed):
    variant = _ROUNDS[seed // PER_MODEL // len(FAMILIES) % len(_ROUNDS)]
    return variant if family_of(seed) in VARIANTS.get(variant, ()) else None


class World:
    """A model, a grid over its space, and the label that the original gives each point."""

    def __init__(self, rng, model):
        self.model, self.features = model, {feature.name: feature for feature in model.features}
        self.data = model.as_data(frame_of(model.features, model.rows))
        self.options = model.options | {"space": self._declared(rng)} if model.family != "symbolic" else {}
        thresholds, real = self._thresholds(), any(feature.kind == "real" for feature in model.features)
        self.exhaustive = not real or model.family in (*kit.FAMILIES, "symbolic")
        """Whether every point of the space is decided as some point of the grid is."""
        while (grid := self._grid(thresholds)).size > _MOST_POINTS and any(thresholds.values()):
            most = max(thresholds, key=lambda name: len(thresholds[name]))
            thresholds[most], self.exhaustive = thresholds[most][1::2], False
        self.grid, self.labels = grid, self.decide(grid.frame(model.features, np.arange(grid.size)))

    def _grid(self, thresholds):
        return Grid({name: feature.axis(thresholds[name]) for name, feature in self.features.items()})

    def decide(self, table):
        """The original's decisions, as positions among the classes."""
        labels = np.ravel(np.asarray(self.model.predict(table)))
        return np.argmax(labels[:, None] == np.array(self.model.classes), axis=1)

    def _declared(self, rng):
        """Domains that `data` would not give, and a few that it would."""
        is_tree = self.model.family in kit.FAMILIES
        return {
            name: it.domain
            for name, it in self.features.items()
            if (it.numeric and it.bounded and is_tree)
            or (it.missing and it.kind != "real" and not it.text)
            or rng.random() < 0.2
        }

    def _thresholds(self):
        """Our copy only says where to look. A wrong or lost threshold shows in the labels on either side."""
        if self.model.family not in kit.FAMILIES or all(feature.finite for feature in self.model.features):
            return {name: [] for name in self.features}
        splits = read_model(self.model.given, self.data, **self.options).model.splits
        columns = splits.column[splits.owner]
        return {
            name: np.unique(splits.flips[columns == at]).tolist() for at, name in enumerate(self.features)
        }


@lru_cache(maxsize=1)
def world_of(number):
    """Models that their library cannot fit, and those that always decide alike, are drawn again."""
    rng = np.random.default_rng([0, number])
    for _ in range(_ATTEMPTS):
        try:
            model = random_model(rng, family_of(number * PER_MODEL), variant_of(number * PER_MODEL))
        except lx.LogicXAIError:
            raise
        except (ValueError, IndexError, CatBoostError):
            continue
        if np.ptp((world := World(rng, model)).labels):
            return world
    raise RuntimeError(f"No model could be fitted in {_ATTEMPTS} attempts.")


class Setting:
    """A world under constraints, and an explainer that has been told of them."""

    def __init__(self, rng, world, constrained):
        model = world.model
        self.world, self.constraints, self.feasible = world, [], np.ones(world.grid.size, bool)
        makers = pick(rng, _CONSTRAINTS)
        drawn = [pick(rng, makers)(rng, model.features) for _ in range(rng.integers(1, 5))]
        drawn += [formulas.dependency(model.features, model.rows)] * (rng.random() < 0.5)
        for constraint in map(formulas.as_constraint, filter(None, drawn if constrained else [])):
            if (feasible := self.feasible & world.grid.satisfying(constraint)).mean() > 0.02:
                self.constraints, self.feasible = [*self.constraints, constraint], feasible
        self.exhaustive = world.exhaustive and all(it.exhaustive for it in self.constraints)
        self.protected = [name for name in world.features if rng.random() < 0.1]
        backends = [None, "sat", "bdd"] if model.family in ("tree", "extra tree", "symbolic") else [None]
        self.options = world.options | {
            "constraints": [constraint.text for constraint in self.constraints],
            "protected": self.protected,
            "backend": pick(rng, backends),
        }
        self.explainer = lx.Explainer(model.given, world.data, time_limit=_SECONDS, **self.options)

    def allows(self, row):
        return all(constraint.holds(row) for constraint in self.constraints)

    @cached_property
    def rows(self):
        """The feasible rows of the training table."""
        return list(filter(self.allows, self.world.model.rows))

    def seen(self, name):
        return [row[name] for row in self.rows if row[name] is not None]

    def width(self, name):
        """A number's range in the space, or else in the data."""
        feature = self.world.features[name]
        values = feature.values if feature.bounded else self.seen(name)
        return max(values) - min(values) if values else None

    def label_of(self, row):
        """The original's class for a row that an answer offers, which must be a real one."""
        world = self.world
        require(list(row) == list(world.features), f"{row} has other features than the model")
        require(all(it.holds(row[it.name]) for it in world.model.features), f"{row} is outside the space")
        require(self.allows(row), f"{row} is not feasible")
        index = world.grid.index(row)
        if index is None:
            return world.decide(frame_of(world.model.features, [row]))[0]
        return world.labels[index]


@lru_cache(maxsize=1)
def setting_of(number):
    model, turn = divmod(number, PER_MODEL // PER_SETTING)
    return Setting(np.random.default_rng([1, number]), world_of(model), constrained=turn > 0)


class Decision:
    """A feasible row, and what brute force knows of it."""

    def __init__(self, rng, setting):
        self.setting, self.world, self.grid = setting, setting.world, setting.world.grid
        self.names, labels = list(self.world.features), self.world.labels
        self.label = pick(rng, np.flatnonzero(np.bincount(labels[setting.feasible])))
        self.row = self.grid.row(rng.choice(np.flatnonzero(setting.feasible & (labels == self.label))))
        self.prediction = self.world.model.classes[self.label]
        self.rivals = setting.feasible & (labels != self.label)

    def bits(self, names):
        return sum(1 << self.names.index(name) for name in names)

    @cached_property
    def changed(self):
        """For each point, the bits of the features in which it differs from the row."""
        return self.grid.total(lambda name, value: self.bits([name]) * (value != self.row[name]))

    def changes_in(self, row):
        return frozenset(name for name in self.names if row[name] != self.row[name])

    def _is_outermost(self, name):
        numbers = [value for value in self.grid.axes[name] if value is not None]
        return not self.world.features[name].bounded and self.row[name] in (numbers[0], numbers[-1])

    def definitions(self, among):
        """The explanations relative to some points. Those that differ alike and agree in class count once."""
        kinds = np.flatnonzero(np.bincount(2 * self.changed[among] + self.rivals[among], minlength=1))
        for name in filter(self._is_outermost, self.names):  # the values beyond it fare as it does
            kinds = np.union1d(kinds, kinds | 2 * self.bits([name]))
        differences = (kinds[:, None] >> (1 + np.arange(len(self.names)))) & 1
        return Definitions(self.names, differences, kinds & 1, np.zeros(len(self.names)), 0)

    @cached_property
    def truth(self):
        return self.definitions(self.setting.feasible)

    def require_rival(self, row, box):
        """The class of a row that is offered as one of another class, in a box."""
        label = self.setting.label_of(row)
        require(label != self.label, f"{row} has the same class")
        require(within_box(row, box), f"{row} changes what it may not")
        return label


@lru_cache(maxsize=1)
def decision_of(number):
    return Decision(np.random.default_rng([2, number]), setting_of(number * PER_ROW // PER_SETTING))


class Case:
    """One question about a decision. It remembers what was asked, for the counts and for reports."""

    def __init__(self, seed):
        self.rng, self.decision = np.random.default_rng([3, seed]), decision_of(seed // PER_ROW)
        self.setting, self.world = self.decision.setting, self.decision.world
        self.calls, self.traits = [], set()

    def ask(self, method, *arguments, **options):
        self.calls.append((method, arguments, options))
        return getattr(self.setting.explainer, method)(*arguments, **options)

    def chance(self, share):
        return bool(self.rng.random() < share)

    def some_names(self, share):
        return [name for name in self.decision.names if self.chance(share)]
