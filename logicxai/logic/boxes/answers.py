"""Whether a formula holds, with the rows and the classifier that show it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from logicxai.arrays import Floats
from logicxai.errors import UndecidedError
from logicxai.logic.engines.checker import Checker, CircuitQuestion, with_findings
from logicxai.logic.language.operators import Box, Closest, Operator, Surely, operators
from logicxai.results import Scope, Verdict
from logicxai.results.display import Card, shown
from logicxai_solvers.circuits import Node, negation

Row = dict[str, Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class FamilyScope(Scope):
    """A space, and the classifiers on it that a result speaks of."""

    family: str

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"family": self.family}

    def __str__(self) -> str:
        return f"{self.family}, on {super().__str__()}"


class DetailedVerdict(Verdict):
    """A verdict whose `detail` also says why it is undecided."""

    def card(self) -> Card:
        return replace(super().card(), notes=[*filter(None, [self.detail]), f"Scope: {self.scope}."])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answer(DetailedVerdict):
    """A verdict on a formula. `holds` is None if it is undecided, or if it is `unknown`."""

    trail: tuple[Row, ...] = ()
    """A row for each operator on the way into the formula that one row settles."""
    outcomes: tuple[Hashable, ...] = ()
    """The class of `compared_with`, if there is such a row, and of each row of the trail. None if unknown."""
    unknown: bool = False
    """Whether it is proved that the formula holds for some admissible classifiers and fails for others."""
    classifier: Any = None
    """An explainer for the admissible classifier that settles a `surely` or a `maybe`."""

    @property
    def witness(self) -> Row | None:
        """The row that refutes a box or a counterfactual, or that shows a `dia` or a counterfactual true."""
        return self.trail[0] if self.trail else None

    def card(self) -> Card:
        card = super().card()
        return replace(card, headline=f"Unknown: {self.claim}.") if self.unknown else card

    def _rows(self) -> list[tuple[str, ...]]:
        if not self.trail:
            return []
        rows = [*filter(None, [self.compared_with]), *self.trail]
        lines = [
            along(name, values)
            for name in rows[0]
            if len(set(values := [row[name] for row in rows])) > 1 or self.compared_with is None
        ]
        if any(outcome is not None for outcome in self.outcomes):
            lines.append(along("class", ["?" if it is None else it for it in self.outcomes]))
        return lines

    def to_dict(self) -> dict[str, Any]:
        more = {"unknown": self.unknown, "trail": list(self.trail), "outcomes": list(self.outcomes)}
        return super().to_dict() | more


def along(name: str, values: Sequence[object]) -> tuple[str, ...]:
    """The cells of a value that changes from row to row."""
    steps = [("->", shown(new)) if new != old else ("", "") for old, new in pairwise(values)]
    return (name, shown(values[0]), *(cell for step in steps for cell in step))


@dataclass
class Evidence:
    """What settles a circuit at a point. Out of time it stops early, since the truth is known already."""

    points: list[Floats] = field(default_factory=list)
    outcomes: list[Hashable] = field(default_factory=list)
    classifier: Any = None
    hypothetical: bool = False
    """Whether the classes are those of some admissible classifier, which need not be the actual one."""
    vacuous: bool = False

    @classmethod
    def of(cls, checker: Checker, node: Node, point: Floats) -> "Evidence":
        evidence = cls()
        with suppress(UndecidedError):
            evidence._follow(checker, node, point)
        return evidence

    def _follow(self, checker: Checker, node: Node, point: Floats) -> None:
        for operator in _decisive(checker, node, point):
            assert isinstance(operator, Box | Closest | Surely)
            finding = checker.finding(operator, point)
            self.hypothetical |= isinstance(operator, Surely) and not finding.holds
            if finding.under:
                under = finding.under()
                self.classifier = under.member and under.member.explainer
                return self._follow(under, operator.body, point)
            if finding.point is not None and finding.label is not None:
                self.outcomes.append(checker.vocabulary.classes[finding.label])
                return self.points.append(finding.point)
            if finding.point is not None:
                witness = _pared(checker, operator, finding.point, point)
                self.points.append(witness)
                self.outcomes.append(outcome_of(checker, witness))
                return self._follow(checker, operator.body, witness)
            self.vacuous |= isinstance(operator, Closest)
        return None


def outcome_of(checker: Checker, point: Floats) -> Hashable:
    """A point's class, confirmed by the user's own model; None if the classifier is unknown."""
    return checker.member.subject.confirmed(point) if checker.member else None


def _decisive(checker: Checker, node: Node, point: Floats) -> Iterator[Operator]:
    """The operators without whose truth the others would not settle the circuit, the last first."""
    findings, node = checker.decide(node, point)[1], checker.at_row(node, point)
    for operator in reversed(findings):
        others = {other: finding for other, finding in findings.items() if other is not operator}
        if not isinstance(with_findings(node, others), bool):
            yield operator


def _pared(checker: Checker, operator: Operator, witness: Floats, anchor: Floats) -> Floats:
    """A box's counterexample without needless changes, where that takes only plain searches."""
    if isinstance(operator, Box) and not operators(operator.body):
        with suppress(UndecidedError):
            search = CircuitQuestion(checker, negation(operator.body), anchor)
            order = checker.member.subject.order if checker.member else range(len(anchor))
            return search.grow(checker.region.fixing(operator.features, anchor), order, witness).point
    return witness
