"""Readers of linear models and neural networks. Each yields a `NetworkModel` over the estimator's columns."""

from dataclasses import replace
from importlib.metadata import entry_points
from typing import Any

from logicxai.models.readers.networks import sklearn
from logicxai.models.readers.networks.form import NetworkModel
from logicxai.models.readers.recognition import kind_of
from logicxai.models.readers.wrappers import Layers

__all__ = ["NetworkModel", "read_network"]

_OWN = ("logicxai", "sklearn", "xgboost", "lightgbm", "catboost")


def read_network(layers: Layers, shape: tuple[int, ...] | None) -> tuple[Layers, NetworkModel] | None:
    """A linear model or a network, with what is left around it; None for any other estimator.

    `shape` is that of one input, where `data` or `space` shows it. A package can add a library by an entry
    point in the group `logicxai.readers` that bears the library's name and has `read(model, shape)`.
    """
    estimator, kept, projections = layers.estimator, list(layers.transformers), list[Any]()
    if kind := kind_of(estimator, sklearn.KINDS):
        while kept and kind_of(kept[-1], sklearn.PROJECTIONS):
            projections.insert(0, kept.pop())
        return replace(layers, transformers=tuple(kept)), sklearn.read(estimator, kind, projections)
    if kind_of(estimator, ["logicxai.OnnxFile", "onnx.ModelProto"]):
        from logicxai.models.readers.networks.onnx import read

        return layers, read(estimator, shape)
    libraries = {base.__module__.partition(".")[0] for base in type(estimator).__mro__}
    for plugin in entry_points(group="logicxai.readers") if libraries.isdisjoint(_OWN) else ():
        if plugin.name in libraries:
            return layers, plugin.load().read(estimator, shape)
    return None
