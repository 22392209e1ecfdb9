"""Bias, monotonicity and guarantees."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import logicxai as lx
from tests.answers.effort import halved
from tests.explain.settings import random_constraint, settings
from tests.small import same


def explainers(setting):
    """On the ensemble, with and without data, and on the same function as a table."""
    labels = [setting.world.model.classes[label] for label in setting.world.labels]
    data = [setting.space.row(point) for point in setting.world.points[setting.feasible][::3]]
    yield setting.explainer()
    yield setting.explainer(data=data, backend="sat")
    if tuple(sorted(set(labels))) == setting.world.model.classes:
        yield lx.Explainer(lx.Classifier.from_table(setting.space, labels), constraints=setting.constraints)


def feasible_pairs(setting):
    points, labels = setting.world.points[setting.feasible], setting.world.labels[setting.feasible]
    return points, labels, same(points[:, None], points[None])


def place_of(setting, points, row):
    [place] = np.flatnonzero(same(points, setting.space.point(row)).all(axis=1))
    return place


@halved
@given(setting=settings())
def test_ignores_agrees_with_brute_force(setting):
    points, labels, agree = feasible_pairs(setting)
    asked = setting.some_names(0.3) or ["f0"]
    moving = set(asked)
    for text in setting.constraints * len(setting.space):
        moving |= names if (names := set(re.findall(r"f\d", text))) & moving else set()
    biased = agree[..., [name not in moving for name in setting.space]].all(axis=2)
    biased &= ~agree[..., setting.space.positions(asked)].all(axis=2) & (labels[:, None] != labels)
    for explainer in explainers(setting):
        for row, among in [(None, biased), (setting.row, biased[place_of(setting, points, setting.row)])]:
            verdict = explainer.ignores(asked, row=row)
            assert verdict.holds == (not among.any())
            assert set(verdict.tied) == moving - set(asked)
            assert all(name in str(verdict) for name in moving)
            if not verdict:
                pair = (verdict.compared_with, verdict.counterexample)
                assert biased[tuple(place_of(setting, points, each) for each in pair)]


@halved
@given(setting=settings())
def test_is_monotone_agrees_with_brute_force(setting):
    points, labels, agree = feasible_pairs(setting)
    ordered = [at for at, domain in enumerate(setting.space.domains) if type(domain) is not lx.Category]
    for at in ordered[:2]:
        raised = np.delete(agree, at, axis=2).all(axis=2) & (points[:, None, at] < points[:, at])
        for explainer in explainers(setting):
            for sign in (1, -1):
                contrary = raised & (sign * labels[:, None] > sign * labels)
                verdict = explainer.is_monotone(setting.space.names[at], increasing=sign > 0)
                assert verdict.holds == (not contrary.any())
                if not verdict:
                    pair = (verdict.compared_with, verdict.counterexample)
                    assert contrary[tuple(place_of(setting, points, each) for each in pair)]


@halved
@given(setting=settings())
def test_guarantees_agrees_with_brute_force(setting):
    held = [f"{name} = {value!r}" for name, value in setting.row.items() if value is not None][1:]
    rule = " & ".join([f"({random_constraint(setting.world.rng, setting.space)[0]})", *held])
    rows = [setting.space.row(point) for point in setting.world.points]
    meets = lx.Explainer(lx.Classifier.from_formula(setting.space, rule)).predict(rows) & setting.feasible
    wrong = meets & (setting.world.labels != setting.label)
    for explainer in explainers(setting):
        verdict = explainer.guarantees(rule, setting.world.model.classes[setting.label])
        assert verdict.holds == (not wrong.any())
        assert ("no feasible row" in verdict.detail) == (not meets.any())
        assert verdict or wrong[place_of(setting, setting.world.points, verdict.counterexample)]


@pytest.mark.parametrize(
    "make",
    [
        lambda signs: XGBClassifier(monotone_constraints=tuple(signs), n_jobs=1),
        lambda signs: HistGradientBoostingClassifier(monotonic_cst=signs, max_iter=30),
        lambda signs: RandomForestClassifier(30, monotonic_cst=signs, random_state=0),
    ],
)
def test_a_model_trained_to_be_monotone_is_proved_so(make):
    rows, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    model = make([-(name == "worst texture") for name in rows]).fit(rows, labels)
    explainer = lx.Explainer(model)
    assert explainer.is_monotone("worst texture", increasing=False).holds
    verdict = explainer.is_monotone("worst texture")
    assert model.predict(pd.DataFrame([verdict.compared_with, verdict.counterexample])).tolist() == [1, 0]


def test_a_constraint_does_not_hide_a_proxy():
    space = lx.Space({"sex": lx.Category(["f", "m"]), "role": lx.Category(["wife", "husband"])})
    model = lx.Classifier.from_formula(space, "role = 'husband'")
    assert lx.Explainer(model, protected="sex").ignores()
    verdict = lx.Explainer(model, protected="sex", constraints="sex = 'f' <-> role = 'wife'").ignores()
    assert (verdict.holds, verdict.tied) == (False, ("role",))


def test_out_of_time_a_verdict_is_undecided():
    rows, labels = load_breast_cancer(return_X_y=True)
    explainer = lx.Explainer(RandomForestClassifier(5, random_state=0).fit(rows, labels), time_limit=1e-9)
    for verdict in [
        explainer.ignores("x22"),
        explainer.is_monotone("x22"),
        explainer.guarantees("x0 > 1", 0),
    ]:
        assert (verdict.holds, verdict.timed_out) == (None, True)


def test_a_question_that_means_nothing_is_refused():
    explainer = lx.Explainer(lx.Classifier.from_formula({"c": lx.Category(["a", "b"])}, "c = 'a'"))
    with pytest.raises(lx.InputError, match="no order"):
        explainer.is_monotone("c")
    with pytest.raises(lx.InputError, match="Name the features"):
        explainer.ignores()
    with pytest.raises(lx.InputError, match="no class"):
        explainer.guarantees("c = 'a'", "yes")


def test_constraints_that_no_row_satisfies_prove_nothing():
    model = lx.Classifier.from_formula({"age": lx.Integer(18, 99), "male": lx.Boolean()}, "male")
    explainer = lx.Explainer(model, constraints=["age > 65", "age < 25"], protected="male")
    for ask in (
        explainer.ignores,
        lambda: explainer.is_monotone("age"),
        lambda: explainer.guarantees("male", 0),
    ):
        with pytest.raises(lx.InputError, match="No row satisfies the constraints"):
            ask()


def test_a_counterexample_never_comes_from_data_outside_the_space():
    rows = pd.DataFrame({"sex": [0, 1] * 20, "debt": [np.nan, np.nan, 1.0, 1.0] * 10})
    model = DecisionTreeClassifier().fit(rows, rows.debt.isna() & (rows.sex == 0))
    assert lx.Explainer(model, rows).ignores("sex").holds is False
    explainer = lx.Explainer(model, rows, space={"debt": lx.Real(0, 5)})
    assert explainer.ignores("sex").holds
    assert explainer.is_monotone("sex").holds
    rule = explainer.why(rows.iloc[2], widen=True)
    assert rule.support == rule.covers(rows).sum() == 20


def test_monotonicity_says_when_constraints_leave_rises_out():
    model = lx.Classifier.from_formula(dict.fromkeys(["years", "grade"], lx.Integer(0, 9)), "years < 5")
    verdict = lx.Explainer(model, constraints="years = grade").is_monotone("years")
    assert verdict.holds
    assert "only if 'grade' can move too are not covered" in str(verdict)


def test_options_that_would_mislead_or_overflow_are_refused():
    explainer = lx.Explainer(lx.Classifier.from_formula({"a": lx.Real()}, "a > 1"))
    with pytest.raises(lx.InputError, match="True or False"):
        explainer.is_monotone("a", increasing="down")
    with pytest.raises(lx.InputError, match="at most"):
        explainer.why_not([0], nearest=True, weights={"a": 1e308})
