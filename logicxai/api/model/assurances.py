"""An explainer's verdicts on the whole model, and its certificates."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from logicxai.api.model.subject import Subject
from logicxai.errors import InputError, listing
from logicxai.explain.question import LeftOpenError
from logicxai.explain.whole import Pair, Survey, overturned_by, tied_to
from logicxai.formulas.parser import parse_condition
from logicxai.oracles.interface import Deadline
from logicxai.results import Certificate, Reason, Rule, Scope, Verdict
from logicxai.results.display import shown
from logicxai.space import Boolean


class Assurances:
    """The part of `Explainer` that proves a claim about every row, or gives rows that refute it."""

    subject: Subject

    def guarantees(self, rule: str | Reason | Rule, label: Hashable) -> Verdict:
        """Whether every feasible row that meets a rule gets this class.

        Args:
            rule: A formula, such as `"income > 50000 & !missing(job)"`, or a reason or rule, which may be
                another model's.
            label: The class.
        """
        subject = self.subject
        text = rule.rule if isinstance(rule, Reason) else rule.formula if isinstance(rule, Rule) else rule
        formula, position = parse_condition(text, subject.model.accepted), subject.label(label)
        claim = f"{str(text).strip()} guarantees {shown(subject.model.classes[position])}"
        verdict = Verdict(claim, True, Scope(subject.space, subject.constraints))
        rivals = frozenset(range(len(subject.model.classes))) - {position}
        try:
            survey = self._survey()
            point = survey.point_of(rivals, subject.space.region, formula)
            if point is None and survey.point_of(None, subject.space.region, formula) is None:
                return replace(verdict, detail="But only because no feasible row meets the rule.")
        except LeftOpenError as error:
            return replace(verdict, holds=None, timed_out=error.doubt.timed_out)
        if point is None:
            return verdict
        detail = f"This row meets the rule, and its class is {shown(subject.confirmed(point))}."
        return replace(verdict, holds=False, detail=detail, counterexample=subject.space.row(point))

    def ignores(self, features: str | Iterable[str] | None = None, *, row: Any = None) -> Verdict:
        """Whether no change to only these features can change a decision: this row's, or any feasible row's.

        Features that constraints tie to them may move too, since otherwise a constraint could hide bias.

        Args:
            features: By default, the protected ones.
            row: The one row to ask about.
        """
        subject = self.subject
        asked = frozenset(subject.protected if features is None else subject.space.positions(features))
        if not asked:
            raise InputError("Name the features to ask about, or give the explainer `protected` ones.")
        tied = tied_to(asked, subject.constraints)
        along = f" (with {listing(subject.names(tied), len(tied))}, tied by constraints)" * bool(tied)
        decision = "a decision" if row is None else "this decision"
        claim = f"changing only {listing(subject.names(asked), len(asked))}{along} never changes {decision}"
        verdict = Verdict(claim, True, Scope(subject.space, subject.constraints), tied=subject.names(tied))
        try:
            if row is None:
                return self._judged(replace(verdict, invented=True), self._survey().biased_pair(asked, tied))
            question, scope = subject.question(row)
            verdict = replace(verdict, scope=scope)
            point = overturned_by(question, asked, tied)
            return self._judged(verdict, None if point is None else (question.point, point))
        except LeftOpenError as error:
            return replace(verdict, holds=None, timed_out=error.doubt.timed_out)

    def is_monotone(self, feature: str, *, increasing: bool = True) -> Verdict:
        """Whether raising only this feature never gives an earlier class, in the order of `classes`.

        With `increasing=False`, never a later one. Rows that lack the feature are left out.
        """
        subject = self.subject
        if not isinstance(feature, str):
            raise InputError(f"Monotonicity is asked of one feature, by name, not of {feature!r}.")
        if increasing not in (True, False):
            raise InputError(f"`increasing` is True or False, not {increasing!r}.")
        [position] = subject.space.positions(feature)
        if subject.space.categorical[position] and not isinstance(subject.space[feature], Boolean):
            raise InputError(f"{feature!r} is a category, which has no order to be monotone in.")
        order = [shown(label) for label in subject.model.classes[:: -1 if increasing else 1]]
        towards = f"from {order[0]} to {order[1]}" if len(order) == 2 else f"along {' -> '.join(order)}"
        claim = f"raising only {feature!r} never moves a decision {towards}"
        verdict = Verdict(claim, True, Scope(subject.space, subject.constraints), invented=True)
        if tied := subject.names(tied_to(frozenset([position]), subject.constraints)):
            left_out = f"Rises that the constraints allow only if {listing(tied, len(tied))} can move too"
            verdict = replace(verdict, detail=f"{left_out} are not covered.")
        try:
            return self._judged(verdict, self._survey().contrary_pair(position, increasing))
        except LeftOpenError as error:
            return replace(verdict, holds=None, timed_out=error.doubt.timed_out)

    def certify(self, reason: Reason) -> Certificate:
        """A proof of a reason, which `lx.verify` checks against the model without any search."""
        from logicxai.api.certificates.certification import certify

        return certify(self.subject, reason)

    def _survey(self) -> Survey:
        it = self.subject
        survey = Survey(it.model, it.oracle, it.constraints, it.profile, Deadline(it.time_limit))
        if (
            it.constraints
            and not len(it.profile.sample[0])
            and survey.point_of(None, it.space.region) is None
        ):
            raise InputError("No row satisfies the constraints, so any claim would hold. Correct them.")
        return survey

    def _judged(self, verdict: Verdict, pair: Pair | None) -> Verdict:
        if pair is None:
            return verdict
        before, after = (shown(self.subject.confirmed(point)) for point in pair)
        first, second = map(self.subject.space.row, pair)
        detail = f"The class changes from {before} to {after}."
        return replace(verdict, holds=False, detail=detail, counterexample=second, compared_with=first)
