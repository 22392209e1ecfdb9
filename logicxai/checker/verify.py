"""From a certificate's parts to the checks for its kind of model."""

import hashlib
from types import ModuleType
from typing import Any

import numpy as np

from logicxai.checker import clauses, linear, trees, witnesses
from logicxai.checker.claim import Claim, each_of, require
from logicxai.errors import ModelError
from logicxai.models.classifier import Classifier
from logicxai.models.ensemble import Ensemble
from logicxai.models.model import Model
from logicxai.models.network import Network

_BLOCK = 256  # witnesses at a time, since each takes memory for every tree


def method_for(model: Model) -> ModuleType:
    """The module with the model's `METHOD`, `contents`, `overturns` and `check`."""
    if isinstance(model, Ensemble):
        return trees
    if isinstance(model, Classifier):
        return clauses
    if isinstance(model, Network) and not model.activations:
        return linear
    raise ModelError("There are no certificates yet for neural networks.")


def digest(model: Model) -> str:
    """The SHA-256 of the model as it was read, with its numbers as 64-bit floats."""
    sha = hashlib.sha256()
    for part in method_for(model).contents(model):
        data = part.encode() if isinstance(part, str) else (np.asarray(part, "<f8") + 0.0).tobytes()
        sha.update(len(data).to_bytes(8, "little") + data)
    return f"sha256:{sha.hexdigest()}"


def check(model: Model, claim: Claim, proof: dict[str, Any]) -> None:
    """Raise `RejectedError` unless the proof proves the claim of this model."""
    method = method_for(model)
    require(proof["method"] == method.METHOD, "Its proof is for another kind of model.")
    example = claim.point(proof["example"])[None]
    meets = claim.region.holds(example) & claim.scope.holds(example)
    require(meets.all(), "Its example is not a feasible row that meets the rule.")
    method.check(model, claim, proof)
    rows = [claim.point(row) for row in each_of(proof["witnesses"])]
    points = np.array(rows).reshape(len(rows), len(claim.space))
    witnesses.check(claim, points)
    for start in range(0, len(points), _BLOCK):
        overturned = method.overturns(model, points[start : start + _BLOCK], claim.label)
        require(overturned.all(), "A witness does not have another class.")
