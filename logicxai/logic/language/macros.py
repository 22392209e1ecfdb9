"""What `pimp`, `axp`, `cxp` and `bias` stand for."""

from logicxai.formulas.modal import Box, Features, Macro
from logicxai.formulas.tree import And, Decision, Formula, Implies, Not, Truth, chain
from logicxai.space import Space


def expansion(macro: Macro, space: Space) -> Formula:
    """The formula that a macro abbreviates."""
    decided, subject = Decision((macro.label,)), macro.subject
    if isinstance(subject, Features):
        names = subject.among(space)
        free = frozenset(names)
        parts = [decided, _dia(Not(decided), Features(free, others=True))]
        if macro.verb == "cxp":
            parts += [Box(decided, Features(free - {name}, others=True)) for name in names]
        return chain(And, parts)

    terms = terms_of(subject)
    parts = [_dia(subject), Box(Implies(subject, decided), Features())]
    parts += [_dia(chain(And, [*terms[:at], *terms[at + 1 :], Not(decided)])) for at in range(len(terms))]
    return chain(And, parts if macro.verb == "pimp" else [subject, chain(And, parts)])


def terms_of(conjunction: Formula) -> list[Formula]:
    """Its conjuncts, however they are bracketed. `true` has none."""
    if isinstance(conjunction, And):
        return [term for operand in conjunction.operands for term in terms_of(operand)]
    return [] if conjunction == Truth(True) else [conjunction]


def _dia(body: Formula, held: Features | None = None) -> Formula:
    return Not(Box(Not(body), held or Features()))
