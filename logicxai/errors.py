"""Every error that logicxai raises on purpose."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class LogicXAIError(Exception):
    """The base of all logicxai's errors."""

    def __str__(self) -> str:
        return abridged(super().__str__())


class InputError(LogicXAIError, ValueError):
    """A row, table, file or argument that cannot be used."""


class ModelError(InputError):
    """A model that is unfitted or damaged, or whose decisions cannot be reproduced exactly."""


class UndecidedError(LogicXAIError):
    """A question was left open, and there is no sound partial answer to give."""


class TimeLimitError(UndecidedError):
    """The time limit passed before there was a sound answer to give."""


def abridged(text: str, most: int = 1_200) -> str:
    """A message without its middle, if the input that it quotes has made it too long to read."""
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 3 :]}"


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a terminal shows them and obeys none."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values, for a message."""
    quoted = [repr(value) for value in values]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known value, or else lists them."""
    values = list(known)
    by_text = {str(value).casefold(): value for value in values}
    for match in get_close_matches(str(wrong).casefold(), by_text, n=1):
        return f"Did you mean {by_text[match]!r}?"
    return f"Choose from {listing(values)}."


def class_position(label: object, classes: Sequence[object], owner: str = "model") -> int:
    """Where one of the user's classes stands."""
    if label not in classes:
        raise InputError(f"The {owner} has no class {label!r}. {suggestion(label, classes)}")
    return classes.index(label)
