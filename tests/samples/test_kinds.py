"""Every kind of explanation of a sample is what its definition says."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logicxai as lx
from logicxai.axioms.strategies import LabelledRows, samples, spaces
from tests.explain.brute import listed
from tests.samples.brute import Truth, briefly, names_in, subsets, term_of

pytestmark = pytest.mark.filterwarnings("ignore:.*(cannot be told|No other row)")
KINDS = ["waxp", "axp", "cpi", "mcpi", "pcpi"]
with_gaps = spaces(missing=True).flatmap(lambda space: samples(space, contradictions=True))


@briefly
@given(sample=with_gaps)
def test_finding_listing_and_checking(sample):
    explainer, whole = sample.explainer(), Truth(sample)
    for row, label in whole.explained[:2]:
        truth = whole.definitions(row, label)
        truth.smallest = truth.cheapest({})
        for kind in [*KINDS, "smallest"]:
            assert listed(explainer.reasons(row, kind=kind)) == getattr(truth, kind)
            reason = explainer.why(row, kind=kind)
            assert frozenset(reason.features) in getattr(truth, kind)
            assert (reason.prediction, reason.scope.kind) == (label, "sample")
            assert (
                reason.support
                == len(truth.coverage[frozenset(reason.features)])
                == reason.covers(sample.rows).sum()
            )
        for features in truth.subsets[::3]:
            for kind in [*KINDS, "cxp"]:
                assert explainer.check(row, features, kind=kind).holds == (features in getattr(truth, kind))


@briefly
@given(sample=with_gaps)
def test_contrasts_are_rows_of_the_sample(sample):
    explainer, whole = sample.explainer(), Truth(sample)
    for row, label in whole.explained[:3]:
        contrasts, one = list(explainer.contrasts(row, blank=True)), explainer.why_not(row, blank=True)
        assert listed(contrasts) == whole.definitions(row, label).cxp
        assert frozenset(one.features) in listed(contrasts) if contrasts else one is None
        for contrast in [*contrasts, *explainer.contrasts(row)]:
            assert contrast.counterfactual == sample.rows[contrast.position]
            assert contrast.outcome == sample.labels[contrast.position] != label
            assert set(contrast.features) == {
                name for name in row if row[name] != contrast.counterfactual[name]
            }
        for contrast in explainer.contrasts(row, frozen="a"):
            assert "a" not in contrast.features
            assert all(contrast.counterfactual[name] is not None for name in contrast.features)


@given(sample=with_gaps)
def test_irrefutable_reasons(sample):
    explainer, truth = sample.explainer(), Truth(sample)
    for row, label in truth.explained[:3]:
        expected = truth.irrefutable(row, label)
        assert set(map(term_of, explainer.reasons(row, kind="irrefutable"))) == expected
        assert term_of(explainer.why(row, kind="irrefutable")) in expected
        for features in subsets(sample.space.names)[::5]:
            verdict = explainer.check(row, features, kind="irrefutable")
            assert verdict.holds == (features in names_in(expected))
            if verdict.counterexample:
                point = frozenset(verdict.counterexample.items())
                assert point in truth.feasible
                assert all(verdict.counterexample[name] == row[name] for name in features)
                assert any(term <= point for term, other in truth.arguments | truth.rows if other != label)


@pytest.mark.parametrize("kind", ["surrogate", "greedy"])
@briefly
@given(sample=samples())
def test_the_other_coherent_kinds_explain_every_row_and_never_clash(kind, sample):
    explainer, truth, claims = sample.explainer(), Truth(sample), []
    for row, label in truth.explained:
        terms = set(map(term_of, explainer.reasons(row, kind=kind)))
        assert term_of(explainer.why(row, kind=kind)) in terms
        assert terms <= truth.weak(row, label)
        assert not any(one < other for one in terms for other in terms)
        claims += [(term, label) for term in terms]
        for features in {*subsets(sample.space.names)[::3], *names_in(terms)}:
            assert explainer.check(row, features, kind=kind).holds == (features in names_in(terms))
    assert truth.coherent(claims)


@briefly
@given(sample=samples(), kind=st.sampled_from([*KINDS, "irrefutable", "surrogate", "greedy"]))
def test_a_row_outside_the_sample_counts_as_one_of_it(sample, kind):
    row, label = sample.rows[-1], sample.labels[-1]
    others = [(other, its) for other, its in zip(sample.rows, sample.labels, strict=True) if other != row]
    if others:
        rest = LabelledRows(
            sample.space, *map(list, zip(*others, strict=True)), sample.constraints
        ).explainer()
        found = set(map(term_of, rest.reasons(row, kind=kind, label=label)))
        if kind in ("surrogate", "greedy"):
            assert found
            assert found <= Truth(sample).weak(row, label)
        else:
            assert found == set(map(term_of, sample.explainer().reasons(row, kind=kind)))
        with pytest.raises(lx.InputError, match="not in the sample"):
            rest.why(row)


@briefly
@given(seed=st.integers(0, 10**6), kind=st.sampled_from(["axp", "mcpi", "irrefutable"]))
def test_bins_behave_as_the_categories_that_they_stand_for(seed, kind):
    rng = np.random.default_rng(seed)
    numbers = rng.uniform(0, 3, (12, 3))
    codes = np.ceil(numbers).astype(int)
    labels = (codes @ rng.integers(1, 4, 3)) % 2
    binned, plain = lx.SampleExplainer(numbers, labels, bins=[1, 2]), lx.SampleExplainer(codes, labels)
    reasons = list(binned.reasons(numbers[0], kind=kind))
    assert listed(reasons) == listed(plain.reasons(codes[0], kind=kind))
    for reason in reasons:
        at = binned.space.positions(reason.features)
        assert (reason.covers(numbers) == (codes[:, at] == codes[0, at]).all(axis=1)).all()


def test_a_contrast_keeps_the_very_value_of_a_frozen_or_protected_number():
    rows = [{"age": age, "pay": pay} for age, pay in [(22, 1), (23, 6), (22, 9), (24, 1)]]
    options = {"labels": [0, 1, 1, 0], "bins": {"age": [50], "pay": [5]}}
    free, guarded = lx.SampleExplainer(rows, **options), lx.SampleExplainer(rows, protected="age", **options)
    assert "within their bins" in str(free.why_not(rows[3]))
    assert free.why_not(rows[0], frozen="age").counterfactual == rows[2]
    assert [contrast.counterfactual for contrast in guarded.contrasts(rows[0])] == [rows[2]]
    assert guarded.why_not(rows[3]) is None
    assert guarded.why_not({"age": 23, "pay": 2}, label=0).counterfactual == rows[1]
