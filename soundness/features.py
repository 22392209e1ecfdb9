"""Random features with few values each, and training tables over them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import logicxai as lx
from tests.symbolic.formulas import pick


@dataclass(frozen=True)
class Feature:
    """A column. Rows hold its values as plain Python ones, and None for a missing one."""

    name: str
    kind: str
    """One of "boolean", "category", "integer" and "real"."""
    values: tuple
    """Those in the training table. Numbers are evenly spaced."""
    missing: bool
    bounded: bool
    """Whether the space ends where the values do."""
    digits: int = 0

    @property
    def numeric(self):
        return self.kind in ("integer", "real")

    @property
    def text(self):
        return isinstance(self.values[0], str)

    @property
    def finite(self):
        return self.bounded and self.kind != "real"

    @property
    def step(self):
        return 10**-self.digits

    @property
    def landmark(self):
        """The one number that formulas compare a real feature with."""
        return self.values[len(self.values) // 2]

    @cached_property
    def domain(self):
        if self.kind == "boolean":
            return lx.Boolean(missing=self.missing)
        if self.kind == "category":
            return lx.Category(self.values, missing=self.missing)
        ends = (self.values[0], self.values[-1]) if self.bounded else ()
        if self.kind == "integer":
            return lx.Integer(*ends, missing=self.missing)
        return lx.Real(*ends, missing=self.missing, resolution=self.step)

    def holds(self, value):
        """Whether a value is in the space, and of the right type."""
        if value is None:
            return self.missing
        if type(value) is not type(self.values[0]):
            return False
        if not self.numeric:
            return value in self.values
        return not self.bounded or self.values[0] <= value <= self.values[-1]

    def typed(self, value):
        return None if value is None else type(self.values[0])(value)

    def on_step(self, value):
        return value is None or self.kind != "real" or round(value, self.digits) == value

    def axis(self, thresholds):
        """Every value, or for a number, both ends of each stretch between thresholds. None comes last."""
        values = list(self.values)
        if self.numeric:
            below = [math.floor(cut / self.step) * self.step for cut in thresholds]
            beside = [
                *below,
                *(it + self.step for it in below),
                values[0] - self.step,
                values[-1] + self.step,
            ]
            values += [self.typed(round(float(value), self.digits)) for value in beside]
            if self.kind == "integer":  # past 2**53, the next whole float is more than a step away
                values += [math.ceil(math.nextafter(cut, math.inf)) for cut in thresholds]
            else:
                cuts = [*thresholds, self.landmark, math.nextafter(self.landmark, -math.inf)]
                values += cuts + [math.nextafter(cut, math.inf) for cut in cuts]
            values = sorted(set(filter(self.holds, values)))
        return values + [None] * self.missing

    def column(self, values):
        """Values as a data frame has them. Only text can be missing without turning into floats."""
        if self.text:
            return np.array([math.nan if value is None else value for value in values], object)
        return np.array(values, float if self.missing else None)


def random_features(rng, count, kinds, *, gaps, bounded, points, base=10):
    """Features whose grid will have about so many points at most. In base 2, reals are exact in 32 bits."""
    features, room = [], points
    for position in range(count):
        # Each feature that is still to come needs two values.
        most = room / 2 ** (count - position - 1)
        kind = pick(rng, [it for it in kinds if most >= {"boolean": 0, "real": 16}.get(it, 3)] or ["boolean"])
        missing = bool(gaps and most >= 5 and rng.random() < 0.4)
        size, digits = int(rng.integers(2, min(5, max(most, 2)) + 1)), 0
        if kind == "boolean":
            values = False, True
        elif kind == "category":
            values = pick(rng, ["abcde", "abcde", [0, 1, 2, 3, 4], [1, 3, 4, 7, 20]])[:size]
        elif kind == "integer":
            first = pick(rng, [-1, -1, 0, 0, 1, 40] + [2**24 - 2] * (not bounded))
            values = range(first, first + size)
        else:
            digits, first = pick(rng, [1, 2]), pick(rng, [-2, -1, 0, 1, 36, 10_001])
            values = [round((first + at) / base**digits, digits) for at in range(min(size, 4))]
        open_ended = kind in ("integer", "real") and not bounded and most >= 8 and rng.random() < 0.5
        feature = Feature(f"x{position}", kind, tuple(values), missing, not open_ended, digits)
        features.append(feature)
        room /= len(feature.axis([])) + (2 * len(values) if kind == "real" else 0)
    return features


def random_rows(rng, features, count):
    """Columns that show every value. Sometimes the first determines the second."""
    columns = {}
    for feature in features:
        values = [*feature.values, *[None] * feature.missing]
        drawn = rng.choice(len(values), count - len(values), p=rng.dirichlet([3] * len(values)))
        columns[feature.name] = [values[at] for at in rng.permutation([*range(len(values)), *drawn])]
    cause, effect = features[:2]
    if len(cause.values) >= len(effect.values) and not effect.missing and rng.random() < 0.3:
        follows = {value: effect.values[at % len(effect.values)] for at, value in enumerate(cause.values)}
        columns[effect.name] = [follows.get(value, effect.values[0]) for value in columns[cause.name]]
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def random_targets(rng, features, rows, classes):
    """Classes of equal size, from effects, interactions and noise. Like rows may differ, which makes ties."""

    def effect(feature):
        drawn = rng.normal(size=len(feature.values) + 1)
        by_value = dict(
            zip([None, *feature.values], np.sort(drawn) if rng.random() < 0.5 else drawn, strict=True)
        )
        return np.array([by_value[row[feature.name]] for row in rows])

    level = sum(effect(each) + effect(each) * effect(pick(rng, features)) for each in features)
    level += rng.normal(scale=pick(rng, [0.01, 0.3, 1, 3]) * level.std() + 1e-9, size=len(rows))
    return level.argsort().argsort() * classes // len(rows)


def tangled_targets(rng, features, rows, classes):
    """Classes from a few parities and much noise, which leave the trees little to agree on."""
    codes = np.array([[(*it.values, None).index(row[it.name]) for it in features] for row in rows])
    level = sum(codes[:, rng.permutation(len(features))[:3]].sum(axis=1) % 2 for _ in range(3))
    level = level + rng.normal(scale=pick(rng, [0.5, 2, 10]), size=len(rows))
    return level.argsort().argsort() * classes // len(rows)


def frame_of(features, rows):
    return pd.DataFrame({it.name: it.column([row[it.name] for row in rows]) for it in features})
