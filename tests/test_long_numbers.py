"""Whole numbers that no float holds are never rounded in silence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import logicxai as lx
from tests.readers import kit

START = 1_700_000_000 * 10**9
TIMES = START + np.arange(40) * 10**15
"""Whole seconds in nanoseconds, which floats hold. The floats here are 256 apart."""
TABLE = pd.DataFrame({"time": TIMES, "size": np.arange(40) % 3})
LATE = (np.arange(40) >= 20).astype(int)
ODD = TABLE.assign(time=TIMES + 1)
REFUSAL = r"'time': -?\d+ has more digits than a 64-bit float"


@pytest.fixture(scope="module")
def model():
    return kit.tree().fit(TABLE, LATE)


@pytest.fixture(scope="module")
def explainer(model):
    return lx.Explainer(model, TABLE, time_limit=60)


@pytest.mark.parametrize(
    "row",
    [ODD.iloc[0], ODD[:1], ODD.to_numpy()[0], ODD.to_numpy(np.uint64)[0], {"time": -START - 1, "size": 0}],
)
def test_a_row_is_refused(explainer, row):
    with pytest.raises(lx.LogicXAIError, match=REFUSAL):
        explainer.why(row)


def test_a_table_is_refused(model, explainer):
    """A tree takes such a number straight to 32 bits, which can end on the other side of a threshold."""
    rule = explainer.why(TABLE.iloc[0], widen=True)
    for use in (
        explainer.predict,
        rule.covers,
        lambda table: explainer.predict(table.astype(object)),
        lambda table: lx.Explainer(model, table).why(TABLE.iloc[0], widen=True),
        lambda table: lx.SampleExplainer(table, LATE),
    ):
        with pytest.raises(lx.LogicXAIError, match=REFUSAL):
            use(ODD)


@pytest.mark.parametrize("table", [TABLE, ODD.astype({"time": float})], ids=["whole", "converted"])
def test_numbers_that_floats_hold_are_explained(model, table):
    explainer, row = lx.Explainer(model, table, time_limit=60), table[:1]
    assert [it.value for it in explainer.why(row).conditions] == [START]
    remedy = explainer.why_not(row, nearest=True)
    assert model.predict(pd.DataFrame([remedy.counterfactual])).tolist() == [1]
    assert explainer.why(remedy.counterfactual).prediction == 1


def test_a_counterfactual_keeps_to_ends_between_floats(model, explainer):
    least, row = int(TIMES[30]) + 1, TABLE.iloc[0]
    rule = f"time = {START} | time >= {least}"
    constrained = lx.Explainer(model, TABLE[:1], constraints=[rule], time_limit=60)
    for remedy in (
        explainer.why_not(row, nearest=True, ranges={"time": (least, None)}),
        constrained.why_not(row, nearest=True),
    ):
        assert int(remedy.counterfactual["time"]) == least + 255
    assert lx.Integer(-least - 200, least + 200).bounds == (1 - least, least - 1)


def test_long_ids_that_the_pipeline_drops_are_no_feature():
    columns = ColumnTransformer([("kept", "passthrough", ["size"])])
    model = make_pipeline(columns, kit.tree()).fit(ODD, ODD["size"] > 0)
    assert lx.Explainer(model, ODD, time_limit=60).why_not(ODD.iloc[0]).row == {"size": 0}


def test_long_ids_as_categories_stay_apart():
    table = pd.DataFrame({"id": START + np.arange(12) % 3, "size": np.arange(12) % 2})
    columns = ColumnTransformer([("id", OneHotEncoder(), ["id"])], remainder="passthrough")
    model = make_pipeline(columns, kit.tree()).fit(table, table["id"] == START + 1)
    remedy = lx.Explainer(model, table, time_limit=60).why_not(table.iloc[2])
    assert (remedy.row["id"], remedy.counterfactual["id"]) == (START + 2, START + 1)
