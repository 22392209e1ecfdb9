"""From what the user writes to variables, formulas and a base."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from logicxai.errors import InputError
from logicxai.formulas import modal
from logicxai.formulas.parser import parse, parse_condition
from logicxai.formulas.tree import Formula, Truth
from logicxai.logic.causal.base import Base, Equation, FreeRule
from logicxai.logic.language.vocabulary import Text, listed
from logicxai.space import Boolean, Space

Equations: TypeAlias = Mapping[str, Text | Sequence[tuple[Text, Hashable]]]

_QUOTED_OR_CLASS = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)|\bclass\b""")
_FOREIGN = (modal.Box, modal.Surely, modal.Attitude, modal.Assign, modal.Tell, modal.Macro)


def read_condition(text: Text, space: Space) -> Formula:
    """A propositional formula."""
    return parse_condition(_naming_class(text), space)


def read_formula(text: Text, space: Space) -> Formula:
    """A formula of the causal languages."""
    formula = parse(_naming_class(text), space, real_sums=True)
    for part in formula.walk():
        if _is_foreign(part):
            raise InputError(
                f"Cannot check {part}: the causal operators are nec, poss, rule, do, add, drop and ~>."
            )
    return formula


def read_base(space: Space, equations: Equations, rules: Text | Iterable[Text]) -> Base:
    if not isinstance(equations, Mapping):
        raise InputError("The equations map each variable to its right side, as in {'fire': 'match'}.")
    read, free = {}, []
    for name, right in equations.items():
        with _within(f"The equation for {name!r}"):
            [variable] = space.positions([name])
            read[variable] = _equation(space, variable, right)
    for position, text in enumerate(listed(rules)):
        with _within(f"Rule {position}"):
            free.append(FreeRule.of(space, read_condition(text, space)))
    return Base(space, read, tuple(free))


def _equation(space: Space, variable: int, right: Any) -> Equation:
    domain = space.domains[variable]
    if isinstance(domain, Boolean) and not isinstance(right, list | tuple):
        return Equation.boolean(space, variable, read_condition(right, space))
    pairs = isinstance(right, list | tuple) and all(
        isinstance(c, list | tuple) and len(c) == 2 for c in right
    )
    if not pairs or not right:
        raise InputError("Expected a list of (guard, value) pairs, such as [('a & b', 1), ('true', 0)].")
    guards = [read_condition(guard, space) for guard, _ in right]
    if guards[-1] != Truth(True):
        raise InputError("The last guard must be 'true', so that some value is always given.")
    codes = [domain.encode(value) for _, value in right]
    return Equation.guarded(space, variable, list(zip(guards, codes, strict=True)))


def _naming_class(text: Text) -> Text:
    """Here `class` is a variable like any other, so it gets the backticks that a keyword needs."""
    if isinstance(text, str | Formula) and "class" in str(text):
        return _QUOTED_OR_CLASS.sub(lambda match: match[1] or "`class`", str(text))
    return text


def _is_foreign(formula: Formula) -> bool:
    if isinstance(formula, modal.Update):
        return formula.verb not in ("add", "drop")
    return formula.arrow != "~>" if isinstance(formula, modal.Conditional) else isinstance(formula, _FOREIGN)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
