"""An explained alert, and all those of a log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

from logicxai.results.display import Card, Result, counted, shortfall
from logicxai_neural.logs.events.log import Malformed


@dataclass(frozen=True, eq=False, repr=False)
class Alert(Result):
    """An event whose loss is over the threshold, and why. Losses are in nats."""

    row: int
    """Counted from 0 below the header."""
    line: int
    """In the file, counted from 1."""
    event: dict[str, str]
    losses: dict[str, float]
    threshold: float
    unseen: tuple[str, ...]
    """The fields whose values training never saw in them."""
    field: str
    """The blamed one: that with the largest loss, or an earlier one whose surprise led to it."""
    norm: str
    """The known value of that field which makes the whole event's loss least."""
    losses_after: dict[str, float]
    """With the norm in its place."""
    sufficient: tuple[str, ...]
    """With these fields as they are, the event is an alert whatever known values the others take."""
    contrastive: dict[str, str]
    """Fields that can be changed so as to clear the alert, with values that do. Empty if none was found."""
    minimal: bool
    """Whether it is proved that neither of those two can do without any of its fields."""
    timed_out: bool
    sentence: str

    @property
    def loss(self) -> float:
        return sum(self.losses.values())

    @property
    def loss_after(self) -> float:
        return sum(self.losses_after.values())

    @property
    def cleared(self) -> bool:
        """Whether the norm alone clears the alert."""
        return self.loss_after <= self.threshold

    def card(self) -> Card:
        rows = [
            (name, value, f"{self.losses[name]:5.1f}", "<- blamed" * (name == self.field))
            for name, value in self.event.items()
        ]
        outcome = "clears the alert" if self.cleared else "is still an alert"
        changes = ", ".join(f"{name} = {value}" for name, value in self.contrastive.items())
        worst = max(self.losses, key=self.losses.__getitem__)
        passed = f"The loss of {worst} is larger, but follows values that were never seen together."
        notes = [
            self.sentence,
            *[passed] * (worst != self.field),
            f"With {self.field} = {self.norm} the loss is {self.loss_after:.1f}, which {outcome}.",
            f"Sufficient for the alert: {', '.join(self.sufficient) or 'no field'}.",
            f"Cleared by: {changes or 'no change that was found'}.",
            "Both are proved minimal, over the values seen in training."
            if self.minimal
            else shortfall("Fewer fields may do", self.timed_out),
        ]
        headline = f"Row {self.row} (line {self.line}): loss {self.loss:.1f}, over {self.threshold:.1f}"
        return Card(headline, rows, notes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "row": self.row,
            "line": self.line,
            "loss": self.loss,
            "threshold": self.threshold,
            "event": dict(self.event),
            "losses": dict(self.losses),
            "unseen": list(self.unseen),
            "field": self.field,
            "norm": self.norm,
            "loss_after": self.loss_after,
            "losses_after": dict(self.losses_after),
            "cleared": self.cleared,
            "sufficient": list(self.sufficient),
            "contrastive": list(self.contrastive),
            "counterfactual": {**self.event, **self.contrastive} if self.contrastive else None,
            "minimal": self.minimal,
            "timed_out": self.timed_out,
            "sentence": self.sentence,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Alerts(Sequence[Alert]):
    """The worst alerts of a log, worst first. Each is explained when it is first looked at."""

    events: int
    """How many were scored."""
    total: int
    """How many of them are alerts, listed here or not."""
    malformed: Malformed
    _listed: Sequence[Callable[[], Alert]]

    def __len__(self) -> int:
        return len(self._listed)

    @overload
    def __getitem__(self, at: int) -> Alert: ...
    @overload
    def __getitem__(self, at: slice) -> list[Alert]: ...
    def __getitem__(self, at: int | slice) -> Alert | list[Alert]:
        return [each() for each in self._listed[at]] if isinstance(at, slice) else self._listed[at]()

    def __iter__(self) -> Iterator[Alert]:
        return (each() for each in self._listed)

    def __str__(self) -> str:
        listed = f", listing the worst {len(self):,}" * (len(self) < self.total)
        return f"{counted(self.total, 'alert')} among {counted(self.events, 'event')}{listed}."

    def __repr__(self) -> str:
        return f"<Alerts: {self}>"
