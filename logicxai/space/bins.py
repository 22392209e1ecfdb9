"""Cutting a sample's numbers into bins, since rows hardly ever share an exact value."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np

from logicxai.arrays import Array, Floats, Ints, as_float
from logicxai.errors import InputError
from logicxai.space.grid import Grid
from logicxai.space.space import Space

Binning: TypeAlias = str | int | Sequence[float] | None
"""For one feature: "auto", a number of equally full bins, the bins' upper ends, or None for exact values."""
Bins: TypeAlias = Binning | Mapping[str, Binning]

MOST_BINS = 10
"""A column with no more values than this keeps them, and "auto" rarely makes more bins of the others."""
_MOST_FIRST_BINS = 5
_FEW_CLASHES, _MOST_LAST_BINS = 0.01, 30  # where so small a share of rows clashes, it is not noise
_BLOCKS, _BLOCK_ROWS = 100, 100  # cuts are scored on this many runs of this many rows


def binned(space: Space, points: Floats, labels: Ints, bins: Bins, exact: Collection[int] = ()) -> Grid:
    """The cells of a sample. The `exact` features keep their values, whatever `bins` says."""
    cuts: dict[int, Floats] = {}
    automatic = []
    for feature, binning in _by_feature(space, bins).items():
        values = np.sort(points[:, feature])
        values = values[: np.searchsorted(values, np.nan)]
        distinct = values[np.diff(values, prepend=-np.inf) > 0]
        chosen = isinstance(binning, str) and binning == "auto"
        if feature in exact or binning is None or (chosen and len(distinct) <= MOST_BINS):
            cuts[feature] = _around(distinct)
        elif chosen:
            automatic.append(feature)
            cuts[feature] = _telling_cuts(points[:, feature], labels)
        else:
            cuts[feature] = _given_cuts(space.names[feature], binning, values, distinct)
    if automatic:
        groups = groups_of(cells_in(_grid(space, cuts), points))
        _separate_classes(points, labels, groups, cuts, automatic)
    return _grid(space, cuts)


def cells_in(grid: Grid, points: Floats) -> Array:
    """Like `Grid.cells` for a long table: a row for each feature, in the smallest type that serves."""
    cells = np.empty(points.shape[::-1], np.min_scalar_type(len(grid)))
    for feature, (first, end) in enumerate(zip(grid.first, grid.first[1:], strict=False)):
        cells[feature] = first + grid.high[first:end].searchsorted(np.fmax(points[:, feature], -np.inf))
    return cells


def groups_of(cells: Iterable[Array]) -> Ints:
    """A number for each row, which it shares with just the rows that agree in all these columns."""
    keys: Array = np.zeros(1, np.int64)
    for column in cells:
        least = column.min()
        size = int(column.max() - least) + 1
        if int(keys.max()) * size >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + (column - least)
    return np.unique(keys, return_inverse=True)[1]


def mixed(groups: Ints, labels: Ints) -> Array:
    """Which rows share their group with a row of another label."""
    some_label = np.zeros(groups.max(initial=0) + 1, labels.dtype)
    some_label[groups] = labels
    return np.bincount(groups, labels != some_label[groups])[groups] > 0


def _by_feature(space: Space, bins: Bins) -> dict[int, Binning]:
    numeric = np.flatnonzero(~space.categorical).tolist()
    if not isinstance(bins, Mapping):
        return dict.fromkeys(numeric, bins)
    for feature in space.positions(bins):
        if feature not in numeric:
            raise InputError(f"Only numbers can be binned, and {space.names[feature]!r} is a category.")
    return {feature: bins.get(space.names[feature], "auto") for feature in numeric}


def _grid(space: Space, cuts: Mapping[int, Floats]) -> Grid:
    features = np.repeat(np.array(list(cuts), np.intp), np.array(list(map(len, cuts.values())), np.intp))
    return Grid(space, features, np.concatenate([np.zeros(0), *cuts.values()]))


def _around(distinct: Floats) -> Floats:
    """Cuts that give each value a bin of its own."""
    return np.concatenate([np.nextafter(distinct, -np.inf), distinct])


def _given_cuts(name: str, binning: object, values: Floats, distinct: Floats) -> Floats:
    if isinstance(binning, Integral) and not isinstance(binning, bool) and (count := int(binning)) > 0:
        if len(distinct) <= count:
            return _around(distinct)
        ends = distinct.searchsorted(values[np.arange(1, count) * len(values) // count - 1])
        ends = np.unique(np.minimum(ends, len(distinct) - 2))
        return np.array([_roundest(distinct[end], distinct[end + 1]) for end in ends])
    if isinstance(binning, Iterable) and not isinstance(binning, str):
        cuts = np.array([*map(as_float, binning)], float)
        if not np.isnan(cuts).any():
            return cuts
    raise InputError(
        f'The bins of {name!r} are "auto", a positive whole number, a list of cuts, '
        f"or None for exact values, not {binning!r}."
    )


def _telling_cuts(column: Floats, labels: Ints) -> Floats:
    """Cuts that tell enough about the label, by this feature alone, to pay for their description."""
    rows = np.flatnonzero(~np.isnan(column))
    rows = rows[:: math.ceil(len(rows) / (_BLOCKS * _BLOCK_ROWS))]
    values, labels = column[rows], labels[rows]
    price, cuts = math.log(len(rows)) + len(np.unique(labels)), np.zeros(0)
    while len(cuts) + 1 < _MOST_FIRST_BINS:
        gain, cut = _best_cut(values, cuts.searchsorted(values), labels)
        if gain < price:
            break
        cuts = np.sort(np.append(cuts, cut))
    return cuts


def _separate_classes(
    points: Floats, labels: Ints, groups: Ints, cuts: dict[int, Floats], features: list[int]
) -> None:
    """Add cuts to these features while rows of different labels share all their bins."""
    rows = np.arange(len(points))
    while len(clashing := np.flatnonzero(mixed(groups, labels[rows]))):
        clashing = clashing[np.argsort(groups[clashing], kind="stable")]
        rows, groups, scored = rows[clashing], groups[clashing], _spread(len(clashing))
        most = _MOST_LAST_BINS if len(rows) <= _FEW_CLASHES * len(points) else MOST_BINS
        options = [
            (_best_cut(points[rows[scored], each], groups[scored], labels[rows[scored]]), each)
            for each in features
            if len(cuts[each]) + 1 < most
        ]
        (gain, cut), feature = max(options, default=((-math.inf, math.nan), 0))
        if gain == -math.inf:
            return
        cuts[feature] = np.append(cuts[feature], cut)
        groups = np.cumsum(np.diff(groups, prepend=-1) > 0) * 2 + (points[rows, feature] > cut)


def _spread(count: int) -> Ints:
    """Positions in runs, so that rows which are sorted by group come with others of their group."""
    if count <= _BLOCKS * _BLOCK_ROWS:
        return np.arange(count)
    starts = np.linspace(0, count - _BLOCK_ROWS, _BLOCKS).astype(np.intp)
    return (starts[:, None] + np.arange(_BLOCK_ROWS)).ravel()


def _best_cut(values: Floats, groups: Ints, labels: Ints) -> tuple[float, float]:
    """The cut that removes most of the labels' entropy within the groups, after its gain in nats."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    values, groups, labels = values[order], groups[order], labels[order]
    by_group = _parting(groups)
    splits = np.flatnonzero((np.diff(values) > 0) & (by_group[:-1] < -0.5))
    if not len(splits):
        return -math.inf, math.nan
    gains = _parting(groups * (labels.max() + 1) + labels) - by_group
    best = splits[gains[splits].argmax()]
    return float(gains[best]), _roundest(values[best], values[best + 1])


def _parting(keys: Ints) -> Floats:
    """How the sum of n log n over the keys' counts changes, if the rows are parted after each position."""
    order = np.argsort(keys, kind="stable")
    ordered, position = keys[order], np.arange(len(keys))
    before, after = (
        position - ordered.searchsorted(ordered),
        ordered.searchsorted(ordered, "right") - position,
    )
    counts = np.arange(len(keys) + 1)
    step = np.diff(counts * np.log(np.maximum(counts, 1)))
    changes = np.empty(len(keys))
    changes[order] = step[before] - step[after - 1]
    return np.cumsum(changes)


def _roundest(low: float, high: float) -> float:
    """A short number from `low` up to, and not including, `high`."""
    middle = float(low / 2 + high / 2)
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    rounded = (round(middle, digits) + 0.0 for digits in range(coarsest, coarsest + 18))
    return next((number for number in rounded if low <= number < high), float(low))
