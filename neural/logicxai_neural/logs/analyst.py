"""A trained model of a log, which scores events and explains alerts."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from logicxai.api.options import seconds
from logicxai.arrays import Floats
from logicxai.errors import InputError, suggestion
from logicxai.results.display import Card, Result, counted
from logicxai.space.files import created
from logicxai_neural.logs.alerts import Alert, Alerts
from logicxai_neural.logs.events.log import Batch, Log, Source
from logicxai_neural.logs.explain.findings import alert_for, with_norm
from logicxai_neural.logs.model.events import EventModel
from logicxai_neural.logs.model.storage import as_bytes, load_model


class Analyst(Result):
    """Made by `train` or `Analyst.load`. A log is a file, a data frame or an iterable of mappings."""

    def __init__(self, model: EventModel) -> None:
        self.model = model

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Analyst":
        """Open a saved model. The file runs no code, and needs no torch."""
        return cls(load_model(Path(path)))

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model, which lists every value that training saw, to a safetensors file."""
        content = as_bytes(self.model)
        with created(Path(path), "w" if overwrite else "x") as file:
            file.buffer.write(content)

    @property
    def fields(self) -> tuple[str, ...]:
        """In the order in which they are predicted."""
        return self.model.names

    @property
    def threshold(self) -> float:
        """An event with more loss than this is an alert."""
        return self.model.threshold

    def losses(self, log: Source) -> Floats:
        """A row for each event that is not malformed, and a column for each field, in nats."""
        parts = [losses for _, losses in self._scored(self._open(log))]
        return np.concatenate([np.empty((0, len(self.fields))), *parts])

    def norm(self, event: Mapping[str, Any], field: str) -> str:
        """The known value of a field that makes this event's whole loss least."""
        if field not in self.fields:
            raise InputError(f"The model has no field {field!r}. {suggestion(field, self.fields)}")
        (batch,), at = self._open([event]).batches(self.fields), self.fields.index(field)
        return str(
            self.model.vocabulary.values[with_norm(self.model, self.model.encode(batch.columns)[0], at)[at]]
        )

    def explain(self, log: Source, *, top: int | None = 1000, time_limit: float | None = 10.0) -> Alerts:
        """Score a log in one pass, and rank its alerts. Among equal losses, the earlier event comes first.

        Args:
            log: The events.
            top: How many of the worst alerts to keep. None keeps all, in memory that grows with them.
            time_limit: Seconds for each alert's sufficient fields, and again for its contrastive ones.
        """
        if top is not None and (not isinstance(top, Integral) or top < 1):
            raise InputError(f"The number of alerts to list is a whole number, at least 1, not {top!r}.")
        limit, source = seconds(time_limit), self._open(log)
        worst: list[tuple[float, int, int, tuple[str, ...]]] = []
        events = total = 0
        for batch, losses in self._scored(source):
            sums = losses.sum(axis=1)
            flagged = np.flatnonzero(sums > self.threshold)
            events, total = events + len(sums), total + len(flagged)
            for at in flagged[np.argsort(-sums[flagged], kind="stable")[:top]].tolist():
                cells = tuple(column[at] for column in batch.columns)
                worst.append((-sums[at], batch.rows[at], batch.lines[at], cells))
            worst = worst if top is None else heapq.nsmallest(top, worst)

        explained = cache(partial(alert_for, self.model, seconds=limit, row=0, line=0))

        def alert(row: int, line: int, cells: tuple[str, ...]) -> Alert:
            return replace(explained(cells), row=row, line=line)

        return Alerts(events, total, source.malformed, [partial(alert, *it[1:]) for it in sorted(worst)])

    def _open(self, log: Source) -> Log:
        return Log(log, self.fields, self.model.optional)

    def _scored(self, log: Log) -> Iterator[tuple[Batch, Floats]]:
        for batch in log.batches(self.fields):
            yield batch, self.model.losses(self.model.encode(batch.columns))

    def card(self) -> Card:
        about, training = self.to_dict(), self.model.training
        rows = [
            (it["name"], counted(it["values"], "range" if it["measure"] else "value"))
            for it in about["fields"]
        ]
        note = (
            f"An alert has a loss over {self.threshold:.1f}, the threshold for "
            f"{100 * training.false_alarms:g}% false alarms on {training.held_out:,} held-out events."
        )
        headline = (
            f"A model of {counted(training.events, 'event')} ({training.method}, window {training.window})"
        )
        return Card(headline, rows, [note])

    def to_dict(self) -> dict[str, Any]:
        fields = [
            {
                "name": field.name,
                "values": len(predictor.counts.known),
                "measure": field.exact is not None,
                "recurrent_share": predictor.trust.tolist(),
            }
            for field, predictor in zip(self.model.fields, self.model.predictors, strict=True)
        ]
        return {**vars(self.model.training), "threshold": self.threshold, "fields": fields}
