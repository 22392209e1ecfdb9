"""An alert in one plain sentence, which says "usually" only where the counts bear it out."""

from collections.abc import Sequence

import numpy as np

from logicxai.arrays import Array, Ints
from logicxai_neural.logs.events import lanl
from logicxai_neural.logs.model.events import EventModel

_HABITS = {
    "dst_user": ("src_user", "This account {} acts as {}"),
    "src_computer": ("dst_user", "This account {} logs on from {}"),
    "dst_computer": ("dst_user", "From this computer, this account {} reaches {}"),
}
"""For Los Alamos fields: the account that the window must reach, and what to say."""


def sentence(model: EventModel, cells: Sequence[str], event: Ints, field: int, norm: int, helps: bool) -> str:
    """`helps` says whether the norm lowers the event's loss."""
    names, counts = model.names, model.predictors[field].counts
    name, own, usual = names[field], _spelled(cells[field]), _spelled(model.vocabulary.values[norm])
    unseen = ", a value new to this field" * (event[field] not in counts.known)
    if norm == event[field]:
        return f"No other known {name} fits this event better than its own, {usual}."
    if not helps:
        return f"The {name} is {own}{unseen}, and no known one fits better: the best of them is {usual}."
    context = range(field - model.predictors[field].depths(event[None, :field])[0], field)
    seen, code = counts.seen_after(event[context.start : field]), counts.codes(np.array([norm]))[0]
    how = _how_often(seen, code)
    account, habit = _HABITS.get(name, ("", "")) if names == lanl.FIELDS else ("", "")
    if not context or not seen[code]:
        claim = f"The known {name} that fits this event best is {usual}"
    elif account in (names[at] for at in context):
        claim = habit.format(how, usual)
    else:
        given = " and ".join(f"{names[at]} {_spelled(model.vocabulary.values[event[at]])}" for at in context)
        claim = f"With {given}, the {name} is {how} {usual}"
    return f"{claim}; here it is {own}{unseen}."


def _how_often(seen: Array, code: int) -> str:
    if 2 * seen[code] > seen.sum():
        return "usually"
    return "most often" if seen[code] == seen.max() else "sometimes"


def _spelled(value: str) -> str:
    return value if any(map(str.isalnum, value)) else f'"{value}"' if value else "empty"
