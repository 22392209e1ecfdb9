"""The explainer's replies in a dialogue."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from logicxai.logic.boxes.answers import Row, along
from logicxai.results import Reason, Scope
from logicxai.results.display import Card, Result, counted, shown

_EXAMPLES_SHOWN = 3
_STANCES = {
    "believed": "The listener already believed that this suffices.",
    "open": "The listener had no view on whether this suffices.",
    "contested": "The listener believed that this does not suffice.",
    "undecided": "The time limit passed before the listener's view of this was worked out.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Because(Result):
    """The reply to `why` or `convince`."""

    reason: Reason
    stance: str
    """Whether the listener "believed" that the reason suffices, "contested" that, or left it "open".

    It is "undecided" if the time ran out.
    """
    best: bool
    """Whether every reason was compared, so that none would suit the listener better."""
    exact: bool
    """Whether the stance takes in every earlier announcement."""
    examples: tuple[Row, ...] = ()
    convinced: bool = True
    """Whether the listener now believes that the reason suffices."""

    @property
    def features(self) -> tuple[str, ...]:
        """The reason's features, in column order."""
        return self.reason.features

    def card(self) -> Card:
        card = self.reason.card()
        notes = [_STANCES[self.stance] + " That is approximate." * (not self.exact)]
        notes += ["Not every reason was compared: another may suit better."] * (not self.best)
        for row in self.examples[:_EXAMPLES_SHOWN]:
            rest = (f"{name} = {shown(value)}" for name, value in row.items() if name not in self.features)
            notes.append(f"Also {shown(self.reason.prediction)} with {', '.join(rest)}.")
        if self.examples or not self.convinced:
            mood = "convinced" if self.convinced else "not yet convinced"
            notes.append(f"After {counted(len(self.examples), 'example')}, the listener is {mood}.")
        return replace(card, notes=[card.notes[0], *notes, *card.notes[1:]])

    def to_dict(self) -> dict[str, Any]:
        return {
            "reason": self.reason.to_dict(),
            "stance": self.stance,
            "best": self.best,
            "exact": self.exact,
            "examples": list(self.examples),
            "convinced": self.convinced,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Alternative(Result):
    """The reply to `why_not`."""

    prediction: Hashable
    outcome: Hashable
    row: Row
    counterfactual: Row | None
    """None if it is proved that no allowed change gives the outcome."""
    scope: Scope

    @property
    def changes(self) -> Row:
        """The new values."""
        return {name: value for name, value in (self.counterfactual or {}).items() if value != self.row[name]}

    def card(self) -> Card:
        if self.counterfactual is None:
            return Card(f"No allowed change gives {shown(self.outcome)}.", [], [f"Scope: {self.scope}."])
        rows = [along(name, [self.row[name], value]) for name, value in self.changes.items()]
        note = "Proved minimal: no change to only some of these would do."
        return Card(f"Would be {shown(self.outcome)} instead of {shown(self.prediction)} with", rows, [note])

    def to_dict(self) -> dict[str, Any]:
        return {
            "prediction": self.prediction,
            "outcome": self.outcome,
            "changes": self.changes,
            "counterfactual": self.counterfactual,
            "scope": self.scope.to_dict(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Supposition(Result):
    """The reply to `what_if`."""

    condition: str
    prediction: Hashable
    row: Row
    examples: Mapping[Hashable, Row]
    """For each class that a closest row has, one such row."""
    scope: Scope

    @property
    def classes(self) -> list[Hashable]:
        """The classes of the closest rows that meet the condition; empty if no feasible row does."""
        return list(self.examples)

    def card(self) -> Card:
        if not self.examples:
            return Card(f"No feasible row has {self.condition}.", [], [f"Scope: {self.scope}."])
        rows = []
        for label, example in self.examples.items():
            changed = [name for name in example if example[name] != self.row[name]]
            for name in changed:
                lead = f"{shown(label)} with" * (name == changed[0])
                rows.append((lead, *along(name, [self.row[name], example[name]])))
        mood = (
            "could"
            if len(self.examples) > 1
            else "would still"
            if self.prediction in self.examples
            else "would"
        )
        headline = f"If {self.condition}, the class {mood} be {' or '.join(map(shown, self.examples))}."
        return Card(headline, rows, ["Proved for every row that meets this with the fewest changes."])

    def to_dict(self) -> dict[str, Any]:
        return {
            "condition": self.condition,
            "prediction": self.prediction,
            "classes": self.classes,
            "examples": list(self.examples.values()),
            "scope": self.scope.to_dict(),
        }
