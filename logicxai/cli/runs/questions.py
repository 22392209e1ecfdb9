"""From the command line and the project file to what is asked of each row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from logicxai.api.batches.job import Request
from logicxai.api.batches.reporting import RELEVANCE_ROWS, spread
from logicxai.cli.inputs import words
from logicxai.cli.inputs.project import Project
from logicxai.cli.options import Questions
from logicxai.errors import InputError


def request_of(
    explainer: Any, project: Project, asked: Questions, positions: Sequence[int], report: bool
) -> Request:
    """The command line wins over the project file. A report widens its rules and samples relevance."""
    has_model = project.decisions is None
    given = {
        "kind": asked.kind,
        "widen": asked.widen,
        "within": words.within(explainer, asked.within),
        "prefer": words.features(explainer, asked.prefer) or None,
        "costs": words.numbers(explainer, asked.costs) or None,
        "nearest": asked.nearest,
        "target": asked.target,
        "frozen": words.features(explainer, asked.frozen) or None,
        "change_protected": asked.change_protected or None,
        "blank": asked.blank or None,
    }
    options = {
        **({"widen": True} if report and has_model else {}),
        **project.why,
        **(project.why_not if asked.contrast else {}),
        **{name: value for name, value in given.items() if value is not None},
    }
    if asked.nearest is False:  # an option that is overridden takes its own settings with it
        options = {name: value for name, value in options.items() if name not in ("distance", "weights")}
    if asked.kind not in (None, "smallest") and not asked.costs:
        options.pop("costs", None)
    if "target" in options:
        options["target"] = words.label(explainer, str(options["target"]))
    for switch in ("widen", "nearest"):
        if options.get(switch) is False:
            del options[switch]
    count = asked.relevance if asked.relevance is not None else RELEVANCE_ROWS * (report and has_model)
    if count and not has_model:
        raise InputError("--relevance needs a model, so it does not go with --decisions.")
    request = Request.of(explainer, options, asked.contrast, asked.all)
    return replace(request, relevance=spread(positions, count))
