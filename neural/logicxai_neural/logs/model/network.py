"""Training the GRU that reads a window and predicts the next field."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logicxai.api.batches.progress import with_progress
from logicxai.arrays import Array, Bools, Ints
from logicxai.errors import LogicXAIError
from logicxai_neural.logs.model.contexts import repeating
from logicxai_neural.logs.model.counts import Counts
from logicxai_neural.logs.model.recurrent import REPEAT, Recurrent, log_sums_of, outputs_of, shares_of

try:
    import torch
    from torch import Tensor, nn
except ImportError as error:
    raise LogicXAIError("The recurrent model needs torch: pip install 'logicxai[neural]'") from error

HIDDEN, MOST_OUTPUTS, DROPOUT = 32, 1024, 0.3
BATCH, EPOCHS, STEPS = 128, 20, (100, 1500)
RATE, DECAY = 0.02, 0.01
DAMPING = 0.5
"""A run is drawn in proportion to this power of its count, since events come in bursts."""
_STATES_AT_ONCE = 1 << 14


class _Lesson(NamedTuple):
    """Some of one field's runs."""

    windows: Ints
    repeats: Bools
    outputs: Ints
    repeated: Bools
    """Whether the field has the value of the one before."""
    shares: Array


class _Syllabus:
    """Draws one field's runs. A window is cut short as often as the counts expect it to be new."""

    def __init__(self, counts: Counts) -> None:
        self.counts, tokens = counts, counts.runs.tokens
        self.outputs = outputs_of(counts, MOST_OUTPUTS)
        self.shares = shares_of(counts, self.outputs)
        self._states, self._codes = counts.contexts.states_after(tokens[:, :-1]), counts.codes(tokens[:, -1])
        self._repeated = repeating(tokens)
        self._odds = np.cumsum(counts.runs.counts**DAMPING)

    def draw(self, random: np.random.Generator) -> _Lesson:
        contexts = self.counts.contexts
        runs = np.searchsorted(self._odds, random.uniform(0, self._odds[-1], BATCH))
        states, codes, cutting = self._states[runs], self._codes[runs], np.ones(BATCH, bool)
        for depth in reversed(range(contexts.width)):
            cutting &= random.random(BATCH) < self.counts.escape[states]
            states = np.where(cutting, contexts.endings(states, depth), states)
        windows, shares = contexts.windows(states), self.shares[codes].astype(np.float32)
        return _Lesson(windows, contexts.repeated[states], self.outputs[codes], self._repeated[runs], shares)


class _Network(nn.Module):
    """All fields share the embeddings and the GRU. Each has its own first hidden vectors and its outputs."""

    def __init__(self, tokens: int, outputs: Sequence[int]) -> None:
        super().__init__()
        self.embedding = nn.Parameter(0.1 * torch.randn(tokens, HIDDEN))
        self.starts = nn.Parameter(0.5 * torch.randn(len(outputs), 2, HIDDEN))
        self.cell = nn.GRUCell(HIDDEN, HIDDEN)
        self.heads = nn.ParameterList(0.05 * torch.randn(count, HIDDEN + 1) for count in outputs)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, fields: Ints, windows: Ints, repeats: Bools) -> Tensor:
        hidden = self.starts[torch.from_numpy(fields), torch.from_numpy(repeats).long()]
        tokens = torch.from_numpy(windows)
        inputs = self.dropout(nn.functional.embedding(tokens.clamp(min=0), self.embedding))
        for step in range(windows.shape[1]):
            hidden = torch.where(tokens[:, step, None] < 0, hidden, self.cell(inputs[:, step], hidden))
        return nn.functional.pad(self.dropout(hidden), (0, 1), value=1.0)

    def loss(self, lessons: Sequence[_Lesson]) -> Tensor:
        width = lessons[-1].windows.shape[1]
        windows = np.full((len(lessons), BATCH, width), -1)
        for padded, lesson in zip(windows, lessons, strict=True):
            padded[:, width - lesson.windows.shape[1] :] = lesson.windows
        fields, repeats = (
            np.arange(len(lessons)).repeat(BATCH),
            np.concatenate([it.repeats for it in lessons]),
        )
        hidden = self(fields, np.concatenate(windows), repeats).split(BATCH)
        ways = [
            (vectors @ head.T).log_softmax(1).gather(1, _ways(lesson))
            for vectors, head, lesson in zip(hidden, self.heads, lessons, strict=True)
        ]
        shares = np.concatenate([np.column_stack([it.shares, it.repeated]) for it in lessons])
        return -(torch.cat(ways) + torch.from_numpy(shares).log()).logsumexp(1).mean()


def _ways(lesson: _Lesson) -> Tensor:
    """The two outputs that can yield each value."""
    return torch.from_numpy(np.column_stack([lesson.outputs, np.full(BATCH, REPEAT)]))


def fit_network(fields: Sequence[Counts], random_state: int) -> list[Recurrent]:
    """Train on the counted runs, for a number of steps that grows with their variety up to a limit."""
    syllabi, random = [_Syllabus(counts) for counts in fields], np.random.default_rng(random_state)
    steps = int(np.clip(EPOCHS * max(len(counts.runs.counts) for counts in fields) // BATCH, *STEPS))
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.manual_seed(random_state)
        tokens = 1 + max(int(counts.known[-1]) for counts in fields)
        network = _Network(tokens, [int(syllabus.outputs.max()) + 1 for syllabus in syllabi])
        optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
        for step in with_progress(range(steps), "Training"):
            optimiser.param_groups[0]["lr"] = RATE * min(1, 2 * (1 - step / steps))
            optimiser.zero_grad()
            torch.autograd.backward(network.loss([syllabus.draw(random) for syllabus in syllabi]))
            optimiser.step()
    with torch.no_grad():
        return [_tabulated(network.eval(), field, syllabus) for field, syllabus in enumerate(syllabi)]


def _tabulated(network: _Network, field: int, syllabus: _Syllabus) -> Recurrent:
    contexts, parts = syllabus.counts.contexts, []
    for states in np.array_split(np.arange(len(contexts)), 1 + len(contexts) // _STATES_AT_ONCE):
        windows, repeats = contexts.windows(states), contexts.repeated[states]
        parts.append(network(np.full(len(states), field), windows, repeats).numpy())
    hidden, weights = np.concatenate(parts), network.heads[field].detach().numpy()
    return Recurrent(hidden, weights, log_sums_of(hidden, weights), syllabus.outputs, syllabus.shares)
