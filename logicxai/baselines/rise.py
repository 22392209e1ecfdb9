"""RISE (Petsiuk, Das and Saenko, 2018): the mean score of the random masks that show a part."""

from collections.abc import Callable, Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from logicxai.arrays import Array, Bools, Floats
from logicxai.baselines import options
from logicxai.baselines.blackbox import Scores
from logicxai.baselines.images import Image, SmoothMasks
from logicxai.baselines.neighbours import conditions
from logicxai.baselines.results import Attribution, HeatMap
from logicxai.baselines.sampled import Sampled, by_name, coin_flips, facts_of, part_names
from logicxai.baselines.scratch import scratch
from logicxai.errors import InputError

_CELLS_AT_ONCE = 2**20


class Rise(Sampled):
    """Estimates how much showing each feature raises a score. It proves nothing: see `audit`.

    It takes the arguments of `Lime`, but for `bins` and `width`. A weight is the mean score of the samples
    that show the feature, less the mean of all, which is `base`.
    """

    def explain(
        self,
        row: Any,
        *,
        samples: int = 5000,
        keep: float = 0.5,
        blank: Any = None,
        label: Hashable = None,
        random_state: int | None = None,
    ) -> Attribution:
        """Weigh the features of a row.

        Args:
            row: A mapping, a Series, a one-row frame or an array.
            samples: How many masked copies to score.
            keep: The probability that a feature keeps the row's value.
            blank: What a hidden feature becomes: a number or a row. By default a value drawn from `data`.
            label: The class to explain. By default the one with the highest score.
            random_state: A seed. By default a fresh one, which the result records.
        """
        rows, seed = self._rows, options.seed(random_state)
        point, random = rows.point(row), np.random.default_rng(seed)
        fixed = None if blank is None else self._blank_point(blank)

        def draw(count: int) -> tuple[Floats, Bools]:
            kept = rows.by_column(coin_flips(count, len(rows.features), keep, random))
            if fixed is not None:
                return np.where(kept, point, fixed), kept
            points = rows.drawn(count, random)
            for column, own, code in zip(points.T, kept.T, point, strict=True):  # no second table
                column[:] = np.where(own, code, column)
            return points, kept

        points, kept = rows.feasible(draw, options.sample_count(samples, len(point)) + 1)
        about = {"conditions": conditions(rows, point, point, point), "columns": rows.columns}
        scores = rows.scores(self.box, point, points, label)
        return _attribution(list(rows.features), rows.by_feature(kept[1:]), scores, seed, **about)

    def explain_image(
        self,
        image: Any,
        *,
        grid: int = 7,
        keep: float = 0.5,
        blank: Any = 0,
        channel_axis: int | None = None,
        samples: int = 4000,
        label: Hashable = None,
        random_state: int | None = None,
    ) -> HeatMap:
        """Weigh the pixels of an image.

        Args:
            image: An array or a tensor, by height and width, with any channels first or last.
            grid: How many cells of a mask span the image.
            keep: The probability that a cell shows the image.
            blank: What the image fades to: a number, a colour or an image.
            channel_axis: 0 or -1, if the shape does not make that clear.
        """
        picture, seed = Image(image, channel_axis), options.seed(random_state)
        grid, keep = options.whole("grid", grid), options.between("keep", keep, 0, 1)
        count, size = options.sample_count(samples, (grid + 1) ** 2), picture.shape[0] * picture.shape[1]
        masks = SmoothMasks(picture.shape, grid, keep, count, np.random.default_rng(seed))
        scores = picture.scores(self.box, masks, count, picture.filled(blank), label)
        weights, errors = (each.reshape(picture.shape) for each in saliency(masks, size, scores.altered))
        pixels = np.arange(size).reshape(picture.shape)
        return HeatMap(
            weights=weights, errors=errors, segments=pixels, image=picture.pixels, **_facts(scores, seed)
        )

    def explain_parts(
        self,
        parts: Iterable[str],
        *,
        keep: float = 0.5,
        samples: int = 1000,
        label: Hashable = None,
        random_state: int | None = None,
    ) -> Attribution:
        """Weigh anything that can be switched off, as `Lime.explain_parts` does."""
        names, seed = part_names(parts), options.seed(random_state)
        return _attribution(names, *self._masked(names, samples, keep, label, seed), seed)

    def _blank_point(self, blank: Any) -> Floats:
        space = self._rows.space
        return space.point([blank] * len(space) if isinstance(blank, Real) else blank)


def saliency(masks: Callable[[slice], Array], size: int, scores: Floats) -> tuple[Floats, Floats]:
    """How far the masks that show each of `size` parts score above the mean, and the standard error."""
    count, step = len(scores), max(_CELLS_AT_ONCE // size, 1)
    gains = scores - scores.mean()
    powers = np.stack([np.ones(count), gains, gains**2])
    plain, squared = np.zeros((2, 3, size))  # each power of the gains, summed over masks and squared masks
    for start in range(0, count, step):
        part = slice(start, start + step)
        given = masks(part).reshape(-1, size)
        shown = scratch(given.shape, "F" if given.strides[0] < given.strides[1] else "C")
        shown[:] = given
        plain += powers[:, part] @ shown
        squared += powers[:, part] @ np.square(shown, out=shown)
    if not plain[0].all():
        raise InputError("Some feature was hidden in every sample. Raise `samples` or `keep`.")
    share, weights = plain[0] / count, plain[1] / plain[0]
    # A sample sways a weight by mask * (gain - weight) / share - gain. Sum the squares of that.
    spread = (squared[2] - 2 * weights * squared[1] + weights**2 * squared[0]) / share**2
    spread += gains @ gains - 2 * (plain[2] - weights * plain[1]) / share
    return weights, np.sqrt(np.maximum(spread, 0)) / count


def _facts(scores: Scores, seed: int) -> dict[str, Any]:
    return facts_of("RISE", scores, float(scores.altered.mean()), seed)


def _attribution(names: list[str], masks: Bools, scores: Scores, seed: int, **about: Any) -> Attribution:
    weights, errors = saliency(masks.__getitem__, len(names), scores.altered)
    return Attribution(
        weights=by_name(names, weights), errors=by_name(names, errors), **_facts(scores, seed), **about
    )
