"""How the kernels are compiled and cached."""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import event
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Setting a field writes to the array."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need none of numba's reference counting, which would dominate small calls.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# A call would copy every array of the tuples that kernels pass around.
_INNER: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    # numba notices a change only in the function's own file, so its cache is named after the folder.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent):08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can hold the cache
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


@cache
def _digest(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


class _Notice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("logicxai"):
            self.given = True
            logging.getLogger("logicxai").warning("Compiling the search. Later runs load it from the cache.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
