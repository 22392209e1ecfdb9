"""LIME's two ways to sample around a row, and to describe the samples in readable features."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from logicxai.arrays import Array, Bools, Floats
from logicxai.baselines.tables import Rows
from logicxai.results.display import shown

_OWN_SHARE = 0.25  # how often the row's value is drawn, if the data has none like it


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Altered copies of a row."""

    points: Floats
    """With one to spare at the start, whose place the row takes."""
    features: Array
    """Whether each copy is like the row; or, for a slope, 1 plus the change in standard deviations."""
    conditions: dict[str, str]
    """What each feature's weight is about."""
    slopes: tuple[str, ...]


class Sampler:
    """Draws from the data's columns, cut into `bins` quantiles; without bins, adds noise to numbers."""

    def __init__(self, rows: Rows, bins: int | None) -> None:
        self._rows = rows
        present = [column[~np.isnan(column)] for column in rows.donors.T]
        values = [np.unique(column) for column in present]
        self._gaps = np.isnan(rows.donors).any(axis=0)
        alone = np.bincount(rows.owner)[rows.owner] == 1
        numeric = alone & ~rows.space.categorical & [len(each) > (bins or 2) for each in values]
        self._binned = numeric & (bins is not None)
        levels = np.linspace(0, 1, (bins or 1) + 1)[1:-1]
        self._edges = np.full((len(values), len(levels) + 2), np.inf)
        """Each binned column's quantiles, between minus and plus infinity."""
        for at in np.flatnonzero(self._binned):
            quantiles = np.quantile(present[at], levels, method="lower")
            highest = values[at][-2]  # so the last bin is not empty
            self._edges[at, :-1] = -np.inf, *np.minimum(quantiles, highest)
        self._values = {int(at): set(values[at].tolist()) for at in np.flatnonzero(~numeric)}
        self._noisy = numeric & (bins is None)
        self._deviations = np.array([each.std() if len(each) else 0.0 for each in present])

    def around(self, point: Floats, count: int, random: np.random.Generator) -> Neighbours:
        rows, noisy = self._rows, self._noisy & ~np.isnan(point)
        (low, high), unseen = self._cell(point), self._unseen(point)

        def draw(count: int) -> tuple[Floats]:
            points = rows.drawn(count, random)
            if unseen.any():
                own = rows.by_column(random.random((count, len(rows.features))) < _OWN_SHARE)
                np.copyto(points, point, where=own & unseen)
            if noisy.any():
                points[:, noisy] = self._jittered(point, noisy, count, random)
            return (points,)

        [points] = rows.feasible(draw, count + 1)
        alike = (low <= points) & (points <= high)
        if np.isnan(point).any():
            alike |= np.isnan(points) & np.isnan(point)
        features: Array = rows.by_feature(alike)
        if noisy.any():
            features = features.astype(float)
            features[:, rows.owner[noisy]] = 1 + (points[:, noisy] - point[noisy]) / self._deviations[noisy]
        slopes = tuple(rows.space.names[at] for at in np.flatnonzero(noisy))
        return Neighbours(points, features[1:], conditions(rows, point, low, high), slopes)

    def _cell(self, point: Floats) -> tuple[Floats, Floats]:
        """The least and greatest values that count as like the row's."""
        columns, above = np.arange(len(point)), (self._edges < point[:, None]).sum(axis=1)
        low, high = np.nextafter(self._edges[columns, above - 1], np.inf), self._edges[columns, above]
        binned = self._binned & ~np.isnan(point)
        return np.where(binned, low, point), np.where(binned, high, point)

    def _unseen(self, point: Floats) -> Bools:
        """The columns of the features in which no row of the data is like this one."""
        unseen, owner = np.isnan(point) & ~self._gaps, self._rows.owner
        for column, values in self._values.items():
            unseen[column] |= not (point[column] in values or np.isnan(point[column]))
        return np.asarray(np.bincount(owner, unseen)[owner] > 0)

    def _jittered(self, point: Floats, noisy: Bools, count: int, random: np.random.Generator) -> Floats:
        space = self._rows.space
        numbers: Floats = (
            random.standard_normal((noisy.sum(), count)).T * self._deviations[noisy] + point[noisy]
        )
        np.rint(numbers, out=numbers, where=space.whole[noisy])
        return numbers.clip(space.region.low[noisy], space.region.high[noisy], out=numbers)


def conditions(rows: Rows, point: Floats, low: Floats, high: Floats) -> dict[str, str]:
    """What is said of each feature: its value, its range, or the columns of its group that are set."""
    said, lows, highs = {}, low.tolist(), high.tolist()
    for name, columns in rows.features.items():
        at = columns[0]
        if len(columns) > 1:
            said[name] = "= " + (", ".join(rows.space.names[at] for at in columns if point[at]) or "none")
        elif lows[at] < highs[at]:
            said[name] = _interval(lows[at], highs[at])
        else:
            value = rows.space.value(at, lows[at])
            said[name] = "is missing" if value is None else f"= {shown(value)}"
    return said


@lru_cache(4096)
def _interval(low: float, high: float) -> str:
    limits = {">": math.nextafter(low, -math.inf), "<=": high}
    return " and ".join(f"{sign} {end:.7g}" for sign, end in limits.items() if math.isfinite(end))
