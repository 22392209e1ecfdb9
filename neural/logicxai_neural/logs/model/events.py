"""The whole model: its fields, their predictors, and the loss above which an event is an alert."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logicxai.arrays import Floats, Ints
from logicxai_neural.logs.events.fields import Field
from logicxai_neural.logs.model.predictor import Predictor
from logicxai_neural.logs.model.tally import Vocabulary

_COMPARABLE = 1 / 3
"""The least share of a field's loss that an earlier one needs to take its blame."""


def field_losses(predictors: Sequence[Predictor], events: Ints) -> Floats:
    """A row for each event and a column for each field, in nats."""
    return np.column_stack([each.losses(events[:, : field + 1]) for field, each in enumerate(predictors)])


@dataclass(frozen=True)
class Training:
    """How a model came about."""

    method: str
    window: int
    events: int
    held_out: int
    false_alarms: float


@dataclass(frozen=True, eq=False)
class EventModel:
    fields: Sequence[Field]
    vocabulary: Vocabulary
    predictors: Sequence[Predictor]
    threshold: float
    training: Training

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @cached_property
    def optional(self) -> list[str]:
        """The fields that were empty in some training event."""
        (empty,) = self.vocabulary.encode([[""]])[0]
        return [
            it for it, each in zip(self.names, self.predictors, strict=True) if empty in each.counts.known
        ]

    def encode(self, columns: Sequence[list[str]]) -> Ints:
        return self.vocabulary.encode(
            [it.values(cells) for it, cells in zip(self.fields, columns, strict=True)]
        )

    def losses(self, events: Ints) -> Floats:
        return field_losses(self.predictors, events)

    def blamed(self, events: Ints, losses: Floats) -> Ints:
        """Each event's field with the largest loss, unless that only follows from an earlier surprise.

        After a window that training never saw, the blame passes back to the window's field with the largest
        loss, if that is comparable. The first field is spared, since its loss shows rarity and no misfit.
        """
        blamed = losses.argmax(axis=1)
        for field in range(len(self.predictors) - 1, 1, -1):
            predictor, rows = self.predictors[field], np.flatnonzero(blamed == field)
            width = predictor.counts.contexts.width
            first = max(1, field - width)
            earlier = first + losses[rows, first:field].argmax(axis=1)
            passes = predictor.depths(events[rows, :field]) < width
            passes &= losses[rows, earlier] >= _COMPARABLE * losses[rows, field]
            blamed[rows[passes]] = earlier[passes]
        return np.asarray(blamed)
