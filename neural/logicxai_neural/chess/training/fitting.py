"""Fitting the network to the labels, with a checkpoint after every epoch."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from logicxai.api.batches.progress import with_progress
from logicxai.errors import InputError
from logicxai.space.files import created
from logicxai_neural.chess.network import WIDTH, Network, bags
from logicxai_neural.chess.training.examples import Batch, Examples

_RATE, _WARM_UP, _DECAY = 0.004, 0.03, 0.05
_MOVE_DROPOUT, _PATH_DROPOUT = 0.2, 0.3
_MARGIN_WEIGHT, _VARIANCE_WEIGHT, _RANKING_WEIGHT = 0.03, 0.002, 0.02
_RUNNER_UP_WEIGHT = 0.5
_SHARPNESS = 10.0  # turns a move's direct weight into its log odds of being the best
_CLEAR_GAP = 0.25  # a best move with a smaller lead counts for less in the ranking


def fit(examples: Examples, recipe: dict[str, Any], device: torch.device, checkpoint: Path) -> Network:
    """Train by the recipe, going on from a checkpoint that the same recipe left."""
    epochs, size, seed = recipe["epochs"], recipe["batch_size"], recipe["random_state"]
    torch.manual_seed(seed)
    network = Network().to(device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    steps = examples.steps(size)
    for epoch in range(_restore(checkpoint, recipe, network, optimiser), epochs):
        torch.manual_seed(seed + epoch + 1)
        total = torch.zeros((), device=device)
        batches = with_progress(examples.batches(size), f"Epoch {epoch + 1} of {epochs}", steps)
        for step, batch in enumerate(batches, epoch * steps):
            done = (step + 0.5) / (epochs * steps)
            optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, 1 - done)
            optimiser.zero_grad()
            torch.autograd.backward(loss := _loss(network, batch))
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            total += loss.detach()
        logging.getLogger("logicxai").warning(f"Epoch {epoch + 1} of {epochs}: loss {total / steps:.4f}.")
        _keep(checkpoint, recipe, epoch + 1, network, optimiser)
    return network.eval()


def measure(network: Network, examples: Examples) -> dict[str, float]:
    """R² of the expected result, and how often a label lies in the learned variance's central 95%."""
    with torch.no_grad():
        pairs = []
        for batch in examples.batches(4096):
            _, whole = _first_layer(network, batch, torch.repeat_interleave(batch.move_counts))
            pairs.append(torch.cat([network.head(whole), batch.targets], dim=1))
    score, log_variance, target, _ = torch.cat(pairs).unbind(1)
    unexplained = (score.sigmoid() - target.sigmoid()).square().mean() / target.sigmoid().var(correction=0)
    covered = (score - target).abs() < 1.96 * (log_variance / 2).exp()
    figures = {"r2": 1 - unexplained.item(), "coverage": covered.float().mean().item()}
    return {name: round(figure, 3) for name, figure in figures.items() if math.isfinite(figure)}


def _first_layer(network: Network, batch: Batch, owners: Tensor) -> tuple[Tensor, Tensor]:
    """Each position's sum without its best move, and with it.

    In training, half of the positions also lose some other moves, as they will under LIME.
    """
    rows, shares = network.rows(), torch.ones_like(batch.move_rows, dtype=torch.float32)
    if network.training:
        loses = torch.rand_like(batch.targets[:, 0]) < 0.5
        shares[:, 0] = functional.dropout(shares[:, 0], _PATH_DROPOUT)
        shares *= (batch.is_best | (torch.rand_like(shares[:, 0]) >= _MOVE_DROPOUT * loses[owners]))[:, None]
    others = bags(
        rows, batch.move_rows.ravel(), 3 * batch.move_counts, (shares * ~batch.is_best[:, None]).ravel()
    )
    best = functional.embedding_bag(
        batch.move_rows[batch.is_best], rows, mode="sum", per_sample_weights=shares[batch.is_best]
    )
    without = bags(rows, batch.state, batch.state_counts) + others
    return without, without + best


def _loss(network: Network, batch: Batch) -> Tensor:
    """Fits the score, the score without the best move, the variance, and which move is best."""
    owners = torch.repeat_interleave(batch.move_counts)
    (score, runner_up), (without, whole) = batch.targets.unbind(1), _first_layer(network, batch, owners)
    outputs, lessened = network.head(torch.cat([whole, without])).chunk(2)
    ours, log_variance = outputs.unbind(1)
    misfit = _misfit(ours, score)
    misfit += _RUNNER_UP_WEIGHT * ~runner_up.isnan() * _misfit(lessened[:, 0], runner_up.nan_to_num())
    surprise = (ours.detach() - score).square() * torch.exp(-log_variance) + log_variance
    clarity = ((score - runner_up).nan_to_num() / _CLEAR_GAP).clamp(0, 1)
    ranking = clarity * _ranking(network, batch, owners)
    return torch.mean(misfit + _VARIANCE_WEIGHT * surprise + _RANKING_WEIGHT * ranking)


def _ranking(network: Network, batch: Batch, owners: Tensor) -> Tensor:
    """Each position's cross-entropy for its best move, among the moves' weights on the direct path."""
    direct = network.rows()[:, WIDTH].index_select(0, batch.move_rows.ravel()).view(-1, 3).sum(1)
    logits = (_SHARPNESS * direct).clamp(-60, 60)
    totals = torch.zeros_like(batch.targets[:, 0]).index_add(0, owners, logits.exp())
    return totals.log() - logits[batch.is_best]


def _misfit(scores: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on the expected result. The margin counts too, or a won game would never be finished."""
    entropy = functional.binary_cross_entropy_with_logits(scores, targets.sigmoid(), reduction="none")
    return entropy + _MARGIN_WEIGHT * functional.huber_loss(scores, targets, reduction="none")


def _keep(
    path: Path, recipe: dict[str, Any], epochs: int, network: Network, optimiser: torch.optim.AdamW
) -> None:
    tensors = dict(network.state_dict())
    for at, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{at}/{name}": moment for name, moment in moments.items()}
    draft = path.with_suffix(".part")
    with created(draft, "w") as file:
        file.buffer.write(
            safetensors.torch.save(tensors, {"recipe": json.dumps(recipe), "epochs": str(epochs)})
        )
    draft.replace(path)


def _restore(path: Path, recipe: dict[str, Any], network: Network, optimiser: torch.optim.AdamW) -> int:
    """How many epochs are done."""
    if not path.exists():
        return 0
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts, tensors = file.metadata() or {}, file.get_tensors()
    except safetensors.SafetensorError:
        raise InputError(f"{path} is damaged. Delete it to train from the start.") from None
    if facts.get("recipe") != json.dumps(recipe):
        return 0
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    moments: dict[int, dict[str, Tensor]] = {}
    for key, moment in tensors.items():
        at, name = key.split("/")
        moments.setdefault(int(at), {})[name] = moment
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    logging.getLogger("logicxai").warning(f"Resuming after epoch {facts['epochs']}.")
    return int(facts["epochs"])
