"""Checking a certificate against a model."""

import os
from typing import Any

import numpy as np

from logicxai.api.certificates.assumptions import Columns, assumed, stated
from logicxai.api.model.subject import Subject
from logicxai.api.options import seconds
from logicxai.checker.claim import Claim, covers, require, typed
from logicxai.checker.clock import limited_to
from logicxai.checker.verify import check, digest
from logicxai.errors import InputError, TimeLimitError, listing
from logicxai.models.model import Model
from logicxai.models.readers import Reading, expected_columns, load_model, read_model
from logicxai.results import Certificate, Scope, Verdict
from logicxai.space import Space, Table

Given = Certificate | dict[str, Any] | str | os.PathLike[str]
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_COLUMN_TYPES = {np.dtype(code).name: np.dtype(code) for code in "?bBhHiIqQefd"}
_CLAIMED = {"prediction", "classes", "conditions", "minimal", "maximal", "threshold", "model"}
_SCOPE = {"space", "neighbourhood", "constraints"}
_OTHER_SPACE = "Its features are not the model's."


def verify(
    certificate: Given,
    model: Any,
    *,
    time_limit: float | None = 60.0,
    trust_pickle: bool = False,
) -> Verdict:
    """Whether a certificate proves its claim about this model. The verdict states that claim.

    Args:
        certificate: A `Certificate`, its plain values, or its file.
        model: A fitted estimator, a `Classifier`, the path of a model file, or an `Explainer`.
        time_limit: Seconds, after which the verdict is undecided, or None for no limit.
        trust_pickle: Whether to load a pickle or joblib file, which can run any code.

    Raises:
        ModelError: If the model cannot be read. A bad certificate gives a false verdict instead.
    """
    return Verifier(model, trust_pickle, time_limit).verdict(certificate)


class Verifier:
    """Checks certificates against one model, which it reads again only when their settings change."""

    def __init__(self, model: Any, trust_pickle: bool = False, time_limit: float | None = 60.0) -> None:
        self._seconds = seconds(time_limit)
        is_path = isinstance(model, str | os.PathLike)
        self._given = load_model(model, trust_pickle=trust_pickle) if is_path else model
        self._settings: tuple[object, object] = None, None
        self._takes_missing = self._given.space.region.missing if isinstance(self._given, Model) else False
        if isinstance(subject := getattr(model, "subject", None), Subject):
            self._given, self._settings = subject.model, (subject.threshold, subject.reading.marker)
            self._takes_missing = subject.reading.takes_missing
        self._columns: Columns = (
            self._given.space if isinstance(self._given, Model) else expected_columns(self._given)
        )
        self._last: tuple[object, Reading] | None = None

    def verdict(self, certificate: Given) -> Verdict:
        with limited_to(self._seconds):
            return self._judged(certificate)

    def _judged(self, certificate: Given) -> Verdict:
        text, scope = "the certificate proves its claim", Scope(Space({}))
        try:
            if isinstance(certificate, str | os.PathLike):
                certificate = Certificate.load(certificate)
            elif not isinstance(certificate, Certificate):
                certificate = Certificate.from_dict(certificate)
            unknown = sorted(certificate.claim.keys() - _CLAIMED - _SCOPE)
            require(not unknown, f"Its claim has {listing(unknown, 3)}, which nothing would check.")
            claim = Claim.from_dict(certificate.claim)
            example = claim.point(certificate.proof["example"])
            text, scope = stated(claim, example), claim.scope
            model = self._model(claim, certificate.claim)
            require(digest(model) == certificate.claim["model"]["digest"], "It was made for another model.")
            require(_may_rename(model, claim), "Its classes are not the model's.")
            text, notes = stated(claim, example, model), assumed(claim, certificate.claim, self._columns)
            check(model, claim, certificate.proof)
        except TimeLimitError:
            return Verdict(text, None, scope, timed_out=True)
        except InputError as error:
            return Verdict(text, False, scope, str(error))
        except _MALFORMED as error:
            return Verdict(text, False, scope, f"It is malformed: {error!r:.200}.")
        return Verdict(text, True, scope, notes)

    def _model(self, claim: Claim, plain: dict[str, Any]) -> Model:
        """The model, read for the claim's space. What the claim says of it is compared, not believed."""
        threshold, marker, types = (
            plain["threshold"],
            plain["model"]["missing"],
            plain["model"]["column_types"],
        )
        if isinstance(self._given, Model):
            require((threshold, marker) == self._settings, "Its threshold or marker is not the model's.")
            model, takes_missing = self._given, self._takes_missing
        else:
            if not self._last or self._last[0] != (plain["space"], threshold, marker, types):
                empty = {
                    name: np.empty(0, _COLUMN_TYPES.get(types.get(name), object)) for name in claim.space
                }
                data = Table(empty) if typed(types, dict) else None
                reading = read_model(
                    self._given, data, space=claim.space, threshold=threshold, missing=marker
                )
                self._last = (plain["space"], threshold, marker, types), reading
            model, takes_missing = self._last[1].model, self._last[1].takes_missing
        require(covers(model.accepted, claim.space), _OTHER_SPACE)
        require(np.all(claim.space.region.missing <= takes_missing), _OTHER_SPACE)
        return model


def _may_rename(model: Model, claim: Claim) -> bool:
    """A file forgets its labels, and `classes=` replaces them. But the model's own keep their order."""
    own, claimed = ([*map(str, each.classes)] for each in (model, claim))
    return own == claimed or (len(own) == len(claimed) and {*own} != {*claimed})
