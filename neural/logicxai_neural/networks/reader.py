"""Reading a torch module, by running it once and following every operation that torch dispatches.

Each storage that depends on the input has a shadow that holds the number of a unit for each element. Views
and in-place operations then need no rules of their own.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from logicxai.arrays import Array, Ints
from logicxai.errors import InputError, LogicXAIError, ModelError
from logicxai.models.readers.networks.builder import PADDING, Builder
from logicxai.models.readers.networks.form import NetworkModel
from logicxai.models.readers.networks.tensors import Link, Traced, concluded, refuse_operation
from logicxai.models.readers.recognition import UnsupportedError, name_of
from logicxai_neural.networks.operations import COMPARISONS, Operations

_MOVES = (
    *("cat", "stack", "flip", "roll", "repeat", "index", "index_select", "constant_pad_nd"),
    *("reflection_pad1d", "reflection_pad2d", "replication_pad1d", "replication_pad2d"),
)
"""These only move values, so they are run on the units' numbers."""
_VIEWS = ("_unsafe_view", "unsafe_split")
_FLOATS = (torch.float32, torch.float64)


def read(module: Any, shape: tuple[int, ...] | None) -> NetworkModel:
    """Read a copy of a module in evaluation mode, for inputs of a shape."""
    if not isinstance(module, torch.nn.Module):
        raise UnsupportedError(f"{name_of(module)} is not a supported model. Pass the torch module itself.")
    module = _copied(module)
    dtypes = {each.dtype for each in (*module.parameters(), *module.buffers()) if each.is_floating_point()}
    if narrow := dtypes.difference(_FLOATS):
        raise UnsupportedError(f"This module computes in {narrow.pop()}. Proofs need float32 or float64.")
    dtype = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    shape = shape or _own_shape(module)
    run = partial(_run, module, shape, dtype)
    try:
        run(np.zeros((1, *shape)))
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        if isinstance(error, LogicXAIError):
            raise
        raise InputError(
            f"{name_of(module)} fails on a batch of inputs of shape {shape}, which is that of a row of "
            f"`data` or `space`: {str(error).strip().partition(chr(10))[0]}"
        ) from error
    sample = torch.zeros((1, *shape), dtype=dtype)
    with torch.no_grad(), _Tracer(sample) as tracer:
        output = module(sample)
    return concluded(tracer.builder, tracer.value(output), run, tracer.single)


def _copied(module: torch.nn.Module) -> torch.nn.Module:
    """On the CPU, and in evaluation mode."""
    if any(map(torch.nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
        raise ModelError(f"{name_of(module)} has lazy layers without weights yet. Train or load it first.")
    if any(getattr(part, "running_mean", True) is None for part in module.modules()):
        raise UnsupportedError("This module normalises without running statistics, which is not linear.")
    try:
        with _Detaching():
            return copy.deepcopy(module).cpu().eval()
    except TypeError as error:
        raise UnsupportedError(f"{name_of(module)} cannot be copied, as reading needs: {error}.") from error


class _Detaching(TorchFunctionMode):
    """Lets `deepcopy` take computed tensors, such as pruned weights or a kept activation."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def _own_shape(module: torch.nn.Module) -> tuple[int, ...]:
    first = next((part for part in module.modules() if [*part.parameters(recurse=False)]), None)
    if not isinstance(first, torch.nn.Linear):
        raise InputError(f"{name_of(module)} does not record the shape of its input. Pass `data`.")
    return (first.in_features,)


def _run(module: torch.nn.Module, shape: tuple[int, ...], dtype: torch.dtype, rows: Any) -> Array:
    inputs = torch.tensor(np.asarray(rows, float), dtype=dtype).reshape(-1, *shape)
    with torch.no_grad():
        output = module(inputs)
    if not isinstance(output, torch.Tensor):
        raise UnsupportedError(f"{name_of(module)} returns a {name_of(output)}, not one tensor of scores.")
    return output.reshape(len(inputs), -1).numpy()


class _Tracer(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.builder, self.single = Builder(sample.shape), sample.dtype == torch.float32
        self._operations = Operations(self.builder)
        self._table = self._operations.table()
        self._shadows: dict[int, tuple[Any, Ints]] = {}  # with the storage, so that its address stays taken
        self._links: dict[int, Link | None] = {}
        self._write(sample, Traced(self.builder.input))

    def value(self, tensor: torch.Tensor) -> Any:
        """A tensor as it is traced, or else its numbers."""
        if (address := _address(tensor)) in self._shadows:
            return Traced(self._view(tensor).copy(), self._links[address])
        return tensor.detach().numpy().astype(float)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__.removesuffix("_"), kwargs or {}
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise UnsupportedError(f"This module is random even in evaluation mode: it uses {name}.")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        traced = any(_address(each) in self._shadows for each in tensors)
        reshapes = func.is_view or name in _VIEWS or torch.Tag.inplace_view in func.tags
        if not traced or reshapes or name.endswith("_like") or name.startswith("new_"):
            return func(*args, **kwargs)
        value = self._moved(name, func, args, kwargs) if name in _MOVES else self._applied(name, args, kwargs)
        result = func(*args, **kwargs)
        first = result[0] if isinstance(result, tuple) else result
        if first.dtype not in _FLOATS and not (first.dtype == torch.bool and name in COMPARISONS):
            raise refuse_operation(f"{name} with a result of type {first.dtype}")
        self.single |= first.dtype == torch.float32
        self._write(first, value if isinstance(value, Traced) else Traced(value))
        return result

    def _applied(self, name: str, args: Any, kwargs: Any) -> Ints | Traced:
        if name == "_local_scalar_dense":
            raise UnsupportedError("This module reads a value out of a tensor, as an `if` on its input does.")
        if name not in self._table or "out" in kwargs:
            raise refuse_operation(name)
        args, kwargs = tree_map_only(torch.Tensor, self.value, (args, kwargs))
        return self._table[name](*args, **kwargs)

    def _moved(self, name: str, func: Callable[..., torch.Tensor], args: Any, kwargs: Any) -> Ints:
        data, *rest = args
        if any(
            isinstance(each, Traced) for each in tree_leaves(tree_map_only(torch.Tensor, self.value, rest))
        ):
            raise refuse_operation(f"{name} by values of its input")
        if name == "constant_pad_nd" and any(rest[1:]):
            raise refuse_operation("pad with a constant other than 0")

        def numbers(tensor: torch.Tensor) -> torch.Tensor:  # shifted, so that a padded 0 becomes PADDING
            return torch.tensor(self._operations.units(self.value(tensor)) - PADDING, dtype=torch.float64)

        moved = func(tree_map_only(torch.Tensor, numbers, data), *rest, **kwargs)
        return np.asarray(moved.numpy().astype(np.intp) + PADDING)

    def _write(self, tensor: torch.Tensor, value: Traced) -> None:
        if (address := _address(tensor)) not in self._shadows:
            size = tensor.untyped_storage().nbytes() // tensor.element_size()
            shadow = np.full(size, PADDING)
            if tensor.numel() < size:  # the rest of a constant that is being filled in
                shadow = self._operations.units(tensor.as_strided((size,), (1,), 0).numpy())
            self._shadows[address] = tensor.untyped_storage(), shadow
        self._view(tensor)[...], self._links[address] = value.raw, value.link

    def _view(self, tensor: torch.Tensor) -> Ints:
        shadow = self._shadows[_address(tensor)][1][tensor.storage_offset() :]
        return as_strided(shadow, tensor.shape, [step * shadow.itemsize for step in tensor.stride()])


def _address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()
