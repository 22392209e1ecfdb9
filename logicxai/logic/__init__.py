"""Ask a classifier anything: modal, counterfactual, causal and epistemic logic. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from logicxai.logic.boxes.answers import Answer
    from logicxai.logic.boxes.black import BlackBox
    from logicxai.logic.boxes.families import InconsistentError
    from logicxai.logic.boxes.white import WhiteBox
    from logicxai.logic.causal import CausalModel, CausalReason, Cause, Responsibility
    from logicxai.logic.dialogues.dialogue import Agent, Dialogue
    from logicxai.logic.validity.derivations import check_derivation
    from logicxai.logic.validity.search import satisfiable, valid

_HOMES = {
    "boxes.answers": ["Answer"],
    "boxes.black": ["BlackBox"],
    "causal": ["CausalModel", "CausalReason", "Cause", "Responsibility"],
    "dialogues.dialogue": ["Agent", "Dialogue"],
    "boxes.families": ["InconsistentError"],
    "validity.derivations": ["check_derivation"],
    "validity.search": ["satisfiable", "valid"],
    "boxes.white": ["WhiteBox"],
}

__all__ = [
    "Agent",
    "Answer",
    "BlackBox",
    "CausalModel",
    "CausalReason",
    "Cause",
    "Dialogue",
    "InconsistentError",
    "Responsibility",
    "WhiteBox",
    "check_derivation",
    "satisfiable",
    "valid",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
