"""What LIME and RISE share: the model, the table, and the passage from masks to scores."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from logicxai.arrays import Bools, Floats
from logicxai.baselines import options
from logicxai.baselines.blackbox import BlackBox, Scores
from logicxai.baselines.groups import Groups
from logicxai.baselines.tables import Rows
from logicxai.errors import InputError
from logicxai.space import Domain


class Sampled:
    """An explainer that calls a model on altered copies of an input."""

    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        space: Mapping[str, Domain] | None = None,
        constraints: str | Iterable[str] = (),
        groups: Groups | None = None,
        classes: Iterable[Hashable] | None = None,
        batch_size: int | None = None,
    ) -> None:
        if data is None and (space or constraints or groups):
            raise InputError("`space`, `constraints` and `groups` speak of a table, so they need `data`.")
        self.box = BlackBox(model, classes, batch_size)
        self._table = None if data is None else Rows(data, space, constraints, groups)

    @property
    def _rows(self) -> Rows:
        if self._table is None:
            raise InputError(
                "Explaining a row needs `data` to draw from. For an image, call `explain_image`."
            )
        return self._table

    def _masked(
        self, names: list[str], samples: int, keep: float, label: Hashable, seed: int
    ) -> tuple[Bools, Scores]:
        """Random masks over named parts, and the scores that the model gives to the masks themselves."""
        masks = coin_flips(
            options.sample_count(samples, len(names)), len(names), keep, np.random.default_rng(seed)
        )
        every = np.concatenate([np.ones((1, len(names)), bool), masks])
        return masks, self.box.scores((every[part].copy() for part in self.box.batches(*every.shape)), label)


def coin_flips(samples: int, parts: int, keep: float, random: np.random.Generator) -> Bools:
    """Masks that keep each part with probability `keep`."""
    return options.between("keep", keep, 0, 1) > random.random((parts, samples), np.float32).T


def part_names(parts: Iterable[str]) -> list[str]:
    names = list(map(str, parts)) if isinstance(parts, Iterable) and not isinstance(parts, str) else []
    if not names or len(set(names)) < len(names):
        raise InputError(f"`parts` lists at least one name, and none twice, not {parts!r}.")
    return names


def facts_of(method: str, scores: Scores, base: float, seed: int) -> dict[str, Any]:
    """The fields that every estimate has."""
    facts = {"method": method, "label": scores.label, "score": scores.original, "base": base}
    return facts | {"samples": len(scores.altered), "random_state": seed}


def by_name(names: Iterable[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))
