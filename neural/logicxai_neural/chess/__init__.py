"""A chess adviser that explains itself. It needs `pip install 'logicxai[chess]'`.

Names load on first use, because every run of `logicxai` imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from logicxai.errors import LogicXAIError

if TYPE_CHECKING:
    from logicxai_neural.chess.advice import Advice
    from logicxai_neural.chess.adviser import Adviser
    from logicxai_neural.chess.boards import board_in
    from logicxai_neural.chess.training.run import train

__all__ = ["Advice", "Adviser", "board_in", "train"]

_HOMES = {"Advice": "advice", "Adviser": "adviser", "board_in": "boards", "train": "training.run"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise LogicXAIError(f"The chess adviser needs {error.name}: pip install 'logicxai[chess]'") from None
