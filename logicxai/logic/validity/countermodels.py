"""A solver's structure as a model that a user can read, and can put questions to."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from logicxai.api.model.explainer import Explainer
from logicxai.arrays import Floats
from logicxai.formulas.meaning import formula_of
from logicxai.formulas.tree import And, Formula, Missing, Not, Or, Truth, chain
from logicxai.logic.boxes.answers import Row
from logicxai.logic.boxes.black import BlackBox
from logicxai.logic.boxes.white import WhiteBox
from logicxai.logic.language.vocabulary import Vocabulary
from logicxai.logic.validity.sketches import Structure
from logicxai.models.classifier import Classifier
from logicxai.models.definitions import Rules
from logicxai.results.display import shown
from logicxai.space import Boolean, Literal, Space

_ROWS_SHOWN = 16


@dataclass(frozen=True, eq=False)
class Example:
    """A model: its rows, and the classes that its classifiers give them. The first of each is actual."""

    rows: tuple[Row, ...]
    classifiers: tuple[tuple[Hashable, ...], ...]
    box: WhiteBox | BlackBox
    """The same model, ready for `check`."""

    @property
    def at(self) -> Row:
        """The actual row."""
        return self.rows[0]

    def table(self) -> list[tuple[str, ...]]:
        """A line of names, and one for each of the first rows."""
        titles = ["class", *(f"class {number}" for number in range(2, len(self.classifiers) + 1))]
        lines = [("", *self.at, *titles)]
        for at, row in enumerate(self.rows[:_ROWS_SHOWN]):
            classes = (labels[at] for labels in self.classifiers)
            lines.append(("*" * (at == 0), *map(shown, (*row.values(), *classes))))
        return lines + [("", "...", *[""] * (len(lines[0]) - 2))] * (len(self.rows) > _ROWS_SHOWN)


def hidden_names(space: Space) -> Iterator[str]:
    """Names that the space does not use."""
    return (name for number in count(1) if (name := f"hidden{number}") not in space)


def example_of(structure: Structure, vocabulary: Vocabulary, whole: bool, seconds: float) -> Example:
    """With `whole`, the structure has every row that the constraints allow."""
    space, points = vocabulary.space, structure.points
    if structure.padded:
        space, points = _unpadded(space, points)
    distinct = list({point.tobytes(): at for at, point in reversed(list(enumerate(points + 0.0)))}.values())
    distinct.sort()
    terms = [_term(points[at], space) for at in distinct]
    tables = list(dict.fromkeys(tuple(labels[at] for at in distinct) for labels in structure.labels))
    constraints = vocabulary.constraints.texts if whole else [str(chain(Or, terms))]
    explainers = [
        Explainer(
            Classifier(space, vocabulary.classes, Rules(space, (*terms, Truth(True)), (*labels, 0))),
            constraints=constraints,
            time_limit=seconds,
        )
        for labels in tables
    ]
    return Example(
        tuple(space.row(points[at]) for at in distinct),
        tuple(tuple(vocabulary.classes[label] for label in labels) for labels in tables),
        WhiteBox(explainers[0]) if len(tables) == 1 else BlackBox.from_classifiers(explainers, actual=0),
    )


def _unpadded(space: Space, points: Floats) -> tuple[Space, Floats]:
    """In place of the last feature, so many Boolean ones for each row, true of it alone."""
    visible, pads = Space(dict(list(space.items())[:-1])), points[:, -1].astype(np.intp)
    hidden = dict.fromkeys(islice(hidden_names(visible), int(pads.sum())), Boolean())
    return Space({**visible, **hidden}), np.hstack([points[:, :-1], np.eye(len(points)).repeat(pads, axis=1)])


def _term(point: Floats, space: Space) -> Formula:
    """A constraint excuses a row that lacks a feature unless it tests for that, so this does."""
    known: list[Formula] = [
        Not(Missing(name))
        for name, code in zip(space, point, strict=True)
        if space[name].missing and code == code
    ]
    return chain(And, [formula_of(Literal.equal(*pair), space) for pair in enumerate(point.tolist())] + known)
