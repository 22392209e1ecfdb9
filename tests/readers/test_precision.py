import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import logicxai as lx


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32, np.float64])
def test_the_type_of_a_column_of_truth_values_sets_its_neighbours_precision(dtype):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"flag": rng.integers(2, size=200), "size": rng.integers(0, 400, size=200) * 2})
    data = data.astype({"flag": dtype, "size": np.float32})
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0))
    model.fit(data, rng.integers(2, size=200))
    explainer = lx.Explainer(model, data, space={"flag": lx.Boolean(), "size": lx.Real()})
    on_thresholds = pd.DataFrame({"flag": np.arange(1600) % 2, "size": np.arange(1600) // 2}).astype(
        data.dtypes
    )
    assert (explainer.predict(on_thresholds) == model.predict(on_thresholds)).all()
