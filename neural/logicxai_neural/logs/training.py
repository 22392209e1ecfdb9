"""Learning a model from a stream of normal events."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike

import numpy as np

from logicxai.api.options import Names
from logicxai.arrays import Ints
from logicxai.baselines.options import between, whole
from logicxai.errors import InputError, suggestion
from logicxai_neural.logs.analyst import Analyst
from logicxai_neural.logs.events.fields import Field, candidates, fields_of
from logicxai_neural.logs.events.log import Batch, Log, Source
from logicxai_neural.logs.model.counts import Counts
from logicxai_neural.logs.model.events import EventModel, Training, field_losses
from logicxai_neural.logs.model.predictor import Predictor
from logicxai_neural.logs.model.tally import Tally, Vocabulary

METHODS = ("mixture", "recurrent", "counts")
LEAST_EVENTS, MOST_HELD_OUT = 20, 100_000
_MARGIN = 1e-6
"""Keeps the threshold clear of the loss that set it, which rounding could put on either side."""


def train(
    log: Source,
    *more: Source,
    fields: Names = (),
    ignore: Names = (),
    categories: Names = (),
    window: int = 2,
    false_alarms: float = 0.01,
    method: str = "mixture",
    random_state: int = 0,
) -> Analyst:
    """Learn what is normal from one pass over a log.

    Args:
        log: A file, a data frame or an iterable of mappings, with the events in the order of time.
        more: Later logs with the same fields.
        fields: Which to model, in the order in which they are predicted. By default all but clocks and
            identifiers.
        ignore: Fields to leave out, such as labels.
        categories: Fields whose numbers are names, such as account numbers, and must not become ranges.
        window: How many fields before each one predict it.
        false_alarms: The share of the latest events, held out, that may be alerts. It sets the threshold.
        method: "recurrent", "counts", or their "mixture".
        random_state: Seeds the network's training.
    """
    window, false_alarms = whole("window", window), between("false_alarms", false_alarms, 0, 1)
    seed = whole("random_state", random_state, 0, 2**63)
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    chosen, values = _read([log, *more], _listed(fields), _listed(ignore), _listed(categories))
    vocabulary, tally = Vocabulary(), Tally(len(chosen), window)
    events, held_out = _hold_out(map(vocabulary.learn, values), tally)
    if (len(held_out) + 1) * false_alarms < 1:
        notice = "%d held-out events cannot show a false-alarm rate below %.2g. Train on a longer log."
        logging.getLogger("logicxai").warning(notice, len(held_out), 1 / (len(held_out) + 1))

    trial = _fit(tally, method, seed)
    if method == "mixture":
        trial = [each.mixed_for(held_out[:, : field + 1]) for field, each in enumerate(trial)]
    tally.add(held_out)
    final = [
        Predictor(each.counts, each.recurrent, tried.trust)
        for each, tried in zip(_fit(tally, method, seed), trial, strict=True)
    ]
    # The final model has seen those events, but may still rate a few of them worse than the trial did.
    threshold = max(_threshold(predictors, held_out, false_alarms) for predictors in (trial, final))
    training = Training(method, window, events, len(held_out), false_alarms)
    return Analyst(EventModel(chosen, vocabulary, final, threshold, training))


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _read(
    sources: Sequence[Source], chosen: list[str], ignored: list[str], categories: list[str]
) -> tuple[list[Field], Iterator[list[list[str]]]]:
    """The fields, and their values a batch at a time."""
    first = Log(sources[0], chosen)
    names = candidates(first, chosen, ignored)
    for later in sources[1:]:  # so that a wrong one is not found only after hours
        if isinstance(later, str | PathLike):
            Log(later, names, names).own_names(names)
    batches: Iterator[Batch] = chain(
        first.batches(names), chain.from_iterable(Log(it, names, names).batches(names) for it in sources[1:])
    )
    if (opening := next(batches, None)) is None:
        raise InputError(f"{first.title} has no events.")
    if 2 * sum(name in cells for name, cells in zip(names, opening.columns, strict=True)) > len(names):
        raise InputError(f"{first.title} seems to begin with an event. Add a line that names its fields.")
    fields = fields_of(names, opening.columns, first.own_names(categories), keep_all=bool(chosen))
    places = [(field, names.index(field.name)) for field in fields]
    return fields, (
        [it.values(batch.columns[at]) for it, at in places] for batch in chain([opening], batches)
    )


def _hold_out(batches: Iterable[Ints], tally: Tally) -> tuple[int, Ints]:
    """Count all but the latest tenth, or up to a quarter of a short log. Gives the length and the rest."""
    waiting: deque[Ints] = deque()
    events = 0
    for batch in batches:
        waiting.append(batch)
        events += len(batch)
        while sum(map(len, waiting)) - len(waiting[0]) >= MOST_HELD_OUT:
            tally.add(waiting.popleft())
    if events < LEAST_EVENTS:
        raise InputError(f"Training needs at least {LEAST_EVENTS} events, but there are {events}.")
    latest, held = np.concatenate(waiting), min(MOST_HELD_OUT, max(events // 10, min(events // 4, 1000)))
    tally.add(latest[:-held])
    return events, latest[-held:]


def _fit(tally: Tally, method: str, random_state: int) -> list[Predictor]:
    fields = [Counts(runs) for runs in tally.runs()]
    if method == "counts":
        return [Predictor(counts, None, np.zeros(counts.contexts.width + 1)) for counts in fields]
    from logicxai_neural.logs.model.network import fit_network

    networks = zip(fields, fit_network(fields, random_state), strict=True)
    return [Predictor(counts, network, np.ones(counts.contexts.width + 1)) for counts, network in networks]


def _threshold(predictors: Sequence[Predictor], held_out: Ints, false_alarms: float) -> float:
    """The conformal quantile: another event like these exceeds it with at most the stated chance."""
    losses = np.sort(field_losses(predictors, held_out).sum(axis=1))
    rank = math.ceil((len(losses) + 1) * (1 - false_alarms))
    return float(losses[min(rank, len(losses)) - 1]) + _MARGIN
