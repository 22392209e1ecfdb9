"""A wide Pipeline is slow to run, so reading one runs it only a few times."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from logicxai.models.readers import read_model
from logicxai.models.readers.inputs import Inputs
from logicxai.space import Table


@pytest.mark.parametrize("unknown", ["error", "ignore"])
def test_the_categories_are_not_blanked_one_by_one(unknown):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["a", "b"], (50, 32))).add_prefix("c").assign(x=rng.normal(size=50))
    table.loc[0, "c7"] = np.nan
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown=unknown), list(table)[:-1]), remainder="passthrough"
    )
    model = make_pipeline(encoder, LogisticRegression()).fit(table, table["x"] > 0)
    with patch.object(Inputs, "table", autospec=True, side_effect=Inputs.table) as runs:
        reading = read_model(model, Table.of(table))
    assert reading.takes_missing.tolist() == [unknown == "ignore" or at == 7 for at in range(32)] + [False]
    assert 0 < runs.call_count < 32
