"""Proofs about symbolic classifiers: a refutation of the circuit that a counterexample would satisfy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from logicxai.arrays import Bools, Floats
from logicxai.checker import refutations
from logicxai.checker.claim import Claim
from logicxai.models.classifier import Classifier
from logicxai.models.definitions import Rules
from logicxai_solvers.circuits import Node, all_of, negation

METHOD = "drup"


def contents(model: Classifier) -> Iterator[Any]:
    """All that the model's decisions depend on."""
    yield model.definition.labels
    if isinstance(model.definition, Rules):
        yield from map(str, model.definition.conditions)


def overturns(model: Classifier, points: Floats, label: int) -> Bools:
    """Whether each point has another class."""
    return np.not_equal(model.classify(points), label)


def counterexample(model: Classifier, claim: Claim) -> Node:
    """Holds at the feasible points that lack the claimed class."""
    return all_of([claim.feasible(), negation(model.circuits()[claim.label])])


def check(model: Classifier, claim: Claim, proof: dict[str, Any]) -> None:
    """Raise unless the proof shows that the region holds no counterexample."""
    refutations.check(claim, counterexample(model, claim), proof)
