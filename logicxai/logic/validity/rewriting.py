"""Formulas without macros, `assign` or `learn`, as the proof rules need them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

from logicxai.errors import InputError
from logicxai.formulas import modal
from logicxai.formulas.tree import And, Decision, Formula, Implies, Item, Not, Or, chain
from logicxai.logic.language.macros import expansion
from logicxai.space import Space

MOST_NODES = 20_000
MOST_LEVELS = 120


def spelt_out(formula: Formula, space: Space) -> Formula:
    """Expand the macros, and remove the updates from the innermost outwards."""

    def step(part: Formula) -> Formula:
        match part:
            case modal.Macro():
                return expansion(part, space)
            case modal.Assign(body, label, content):
                return _bounded(_rewritten(body, lambda it: _assigned(it, label, content)))
            case modal.Update(body, "learn", content):
                learnt = modal.Box(content, modal.Features())
                return _bounded(Implies(learnt, _rewritten(body, lambda it: _guarded(it, learnt))))
        return part

    return _bounded(_rewritten(formula, step))


def _assigned(part: Formula, label: object, content: Formula) -> Formula:
    if not isinstance(part, Decision):
        return part
    return chain(Or, [content, part]) if label in part.labels else chain(And, [Not(content), part])


def _guarded(part: Formula, learnt: Formula) -> Formula:
    return modal.Surely(Implies(learnt, part.body)) if isinstance(part, modal.Surely) else part


def _bounded(formula: Formula) -> Formula:
    if next(islice(formula.walk(), MOST_NODES, None), None) or formula.depth > MOST_LEVELS:
        raise InputError(
            f"Without its updates, this formula has more than {MOST_NODES:,} parts or {MOST_LEVELS} levels."
        )
    return formula


def _rewritten(formula: Formula, step: Callable[[Formula], Formula]) -> Formula:
    """Apply a step to each part, after the parts inside it."""

    def inside(value: Any) -> Any:
        if isinstance(value, Formula):
            return _rewritten(value, step)
        if isinstance(value, Item):
            return Item(value.number, inside(value.times))
        return tuple(map(inside, value)) if isinstance(value, tuple) else value

    if isinstance(formula, And | Or):
        return step(chain(type(formula), list(map(inside, formula.operands))))
    node: Any = formula
    changed = {name: inside(value) for name, value in vars(node).items()} if formula.parts else {}
    return step(replace(node, **changed))
