"""LIME (Ribeiro, Singh and Guestrin, 2016): a readable model, fitted to the scores near an input."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from logicxai.arrays import Array
from logicxai.baselines import options
from logicxai.baselines.blackbox import Scores
from logicxai.baselines.groups import Groups
from logicxai.baselines.images import Image
from logicxai.baselines.neighbours import Sampler
from logicxai.baselines.results import Attribution, HeatMap
from logicxai.baselines.sampled import Sampled, by_name, coin_flips, facts_of, part_names
from logicxai.baselines.surrogates import Sample, Surrogate, checked_surrogate, choose
from logicxai.errors import InputError
from logicxai.space import Domain

_MOST_BINS = 1000
_SQUARED_WIDTH_A_FEATURE = 2 * 0.75**2  # which gives the samples the weights that the `lime` package does


class Lime(Sampled):
    """Estimates which features a score rests on. It proves nothing: see `audit`.

    Args:
        model: A fitted estimator, a torch module, or a function from a batch to scores or labels.
        data: The table to draw values from. Images and parts need none.
        bins: Into how many quantiles to cut numbers. None adds noise to them instead, and fits slopes.
        width: A sample at distance d counts exp(-d²/width²). By default 1.06 times the root of the
            number of features.
        space: Domains for some columns, such as a Category for one that holds codes.
        constraints: Formulas that every sample must satisfy.
        groups: The columns of each one-hot group, by its name. By default they are found in `data`.
        classes: The labels of the model's outputs, if it does not record them.
        batch_size: The most inputs that the model gets at once.
    """

    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        bins: int | None = 4,
        width: float | None = None,
        space: Mapping[str, Domain] | None = None,
        constraints: str | Iterable[str] = (),
        groups: Groups | None = None,
        classes: Iterable[Hashable] | None = None,
        batch_size: int | None = None,
    ) -> None:
        super().__init__(
            model,
            data,
            space=space,
            constraints=constraints,
            groups=groups,
            classes=classes,
            batch_size=batch_size,
        )
        self._width = None if width is None else options.between("width", width)
        bins = None if bins is None else options.whole("bins", bins, least=2, most=_MOST_BINS)
        if self._table:
            self._sampler = Sampler(self._table, bins)

    def explain(
        self,
        row: Any,
        *,
        samples: int = 5000,
        surrogate: str = "linear",
        label: Hashable = None,
        random_state: int | None = None,
    ) -> Attribution:
        """Weigh the features of a row.

        Args:
            row: A mapping, a Series, a one-row frame or an array.
            samples: How many altered copies to score.
            surrogate: "linear", "logistic", "tree", "svm", or "auto" for the least held-out loss.
            label: The class to explain. By default the one with the highest score.
            random_state: A seed. By default a fresh one, which the result records.
        """
        rows, seed, name = self._rows, options.seed(random_state), checked_surrogate(surrogate)
        point, count = rows.point(row), options.sample_count(samples, len(rows.space))
        near = self._sampler.around(point, count, np.random.default_rng(seed))
        scores = rows.scores(self.box, point, near.points, label)
        fitted, facts = self._fit(name, near.features, scores, seed)
        about = {"conditions": near.conditions, "columns": rows.columns, "slopes": near.slopes}
        return _attribution(list(rows.features), fitted, facts | about)

    def explain_image(
        self,
        image: Any,
        *,
        segments: Any = 50,
        blank: Any = None,
        channel_axis: int | None = None,
        samples: int = 1000,
        surrogate: str = "linear",
        label: Hashable = None,
        random_state: int | None = None,
    ) -> HeatMap:
        """Weigh the super-pixels of an image, by hiding a random half of them at a time.

        Args:
            image: An array or a tensor, by height and width, with any channels first or last.
            segments: About how many super-pixels to find, or an array that labels each pixel.
            blank: What hides a super-pixel: a number, a colour or an image. By default its mean colour.
            channel_axis: 0 or -1, if the shape does not make that clear.
        """
        seed, name = options.seed(random_state), checked_surrogate(surrogate)
        picture = Image(image, channel_axis)
        labels = picture.segments(segments)
        hidden = picture.averaged(labels) if blank is None else picture.filled(blank)
        parts = int(labels.max()) + 1
        masks = coin_flips(options.sample_count(samples, parts), parts, 0.5, np.random.default_rng(seed))
        scores = picture.scores(self.box, lambda part: masks[part].take(labels, 1), len(masks), hidden, label)
        fitted, facts = self._fit(name, masks, scores, seed)
        errors = None if (own := fitted.errors()) is None else own[labels]
        return HeatMap(
            weights=fitted.weights[labels], errors=errors, segments=labels, image=picture.pixels, **facts
        )

    def explain_parts(
        self,
        parts: Iterable[str],
        *,
        keep: float = 0.5,
        samples: int = 1000,
        surrogate: str = "linear",
        label: Hashable = None,
        random_state: int | None = None,
    ) -> Attribution:
        """Weigh anything that can be switched off, such as words or moves.

        The model gets Boolean masks, one a row, which keep each of the `parts` with probability `keep`.
        """
        names, seed, name = part_names(parts), options.seed(random_state), checked_surrogate(surrogate)
        masks, scores = self._masked(names, samples, keep, label, seed)
        return _attribution(names, *self._fit(name, masks, scores, seed))

    def _fit(self, name: str, features: Array, scores: Scores, seed: int) -> tuple[Surrogate, dict[str, Any]]:
        """The surrogate, and what every result says of it. The original has 1 for each feature."""
        count, original = len(features), np.ones(features.shape[1])
        if features.dtype == bool:
            distances = (~features).sum(axis=1, dtype=np.int32)
        else:
            distances = ((features - original) ** 2).sum(axis=1)
        squared_width = self._width**2 if self._width else _SQUARED_WIDTH_A_FEATURE * len(original)
        nearness = np.exp(np.maximum((distances.min() - distances) / squared_width, -500))
        if (effective := nearness.sum() ** 2 / (nearness @ nearness)) <= len(original) + 2:
            raise InputError(
                f"{count:,} samples count for only {effective:,.0f} at this `width`, which is too few to "
                f"weigh {len(original):,} features. Raise `samples` or `width`."
            )
        sample = Sample(features.astype(float, copy=False), scores.altered, nearness / nearness.mean())
        choice = choose(name, sample, original)
        fit = {"surrogate": choice.name, "fit": choice.fit, "losses": choice.losses}
        return choice.surrogate, facts_of("LIME", scores, choice.surrogate.base, seed) | fit


def _attribution(names: list[str], fitted: Surrogate, facts: dict[str, Any]) -> Attribution:
    errors = None if (own := fitted.errors()) is None else by_name(names, own)
    return Attribution(weights=by_name(names, fitted.weights), errors=errors, **facts)
