"""Inputs of the kinds that have crashed, hung or exhausted memory."""

import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import skops.io
from catboost import Pool
from onnx.parser import parse_model
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

import logicxai as lx
from logicxai.cli import main
from tests.readers.kit import adaboost, agreeing, boosting, catboost, forest, histogram, lgbm, numbers, xgb

HUGE = 10**400
ROWS, LABELS = numbers(count=60)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    path, three = tmp_path_factory.mktemp("models") / "model.json", numbers(3, 60)[1]
    coded = np.column_stack([ROWS[:, :3], three])
    writers = {
        "xgboost": xgb(enable_categorical=True, feature_types=list("qqqc")).fit(coded, three).save_model,
        "lightgbm": lgbm().fit(ROWS, LABELS).booster_.save_model,
        "lightgbm of three": lgbm().fit(ROWS, three).booster_.save_model,
        "catboost": lambda path: catboost().fit(ROWS, LABELS).save_model(path, format="json"),
    }
    written = {}
    for name, write in writers.items():
        write(str(path))
        written[name] = path.read_text()
    return written


@pytest.mark.parametrize(
    ("name", "before", "number", "message"),
    [
        ("xgboost", '"num_feature":"', 2**32, "4,294,967,296 columns, and the limit is 100,000"),
        ("xgboost", '"num_class":"', 10**9, "the limit is 2,000"),
        ("xgboost", r'"categories_sizes":\[', 10**12, "miscounts its categories"),
        ("xgboost", r'"base_score":"\[', 3e38, "about to overflow"),
        ("lightgbm", "max_feature_idx=", 10**9, "the limit is 100,000"),
        ("lightgbm", "leaf_value=", 1.7e308, "about to overflow"),
        ("lightgbm", "binary sigmoid:", "nan", "not a positive number"),
        ("lightgbm of three", "num_tree_per_iteration=", 10**9, "the limit is 2,000"),
        ("lightgbm of three", "num_tree_per_iteration=", 5, "do not match its trees"),
        ("catboost", r'"leaf_values":\s*\[\s*', 1.7e308, "about to overflow"),
        ("catboost", r'"scale_and_bias":\s*\[\s*', "NaN", "not a finite number"),
    ],
)
def test_an_extreme_number_in_a_file(name, before, number, message, texts, tmp_path):
    (tmp_path / "model").write_text(re.sub(rf"({before})-?\d[\d.eE+-]*", rf"\g<1>{number}", texts[name]))
    with pytest.raises(lx.ModelError, match=message):
        lx.Explainer(tmp_path / "model")


def test_a_catboost_file_saved_with_a_pool_of_numbers(tmp_path):
    model = catboost().fit(ROWS, LABELS)
    model.save_model(str(tmp_path / "model.json"), format="json", pool=Pool(ROWS, LABELS))
    agreeing(tmp_path / "model.json", ROWS, model.predict)


@pytest.mark.parametrize(
    ("model", "field", "value", "message"),
    [
        (forest(), "n_features_in_", 10**10, "the limit is 100,000"),
        (boosting(), "n_features_in_", 10**10, "the limit is 100,000"),
        (histogram(), "n_features_in_", 10**10, "the limit is 100,000"),
        (forest(), "classes_", np.array([1, 1]), "listed twice"),
        (adaboost(), "estimator_weights_", np.zeros(8), "no positive sum"),
        (SVC(kernel="linear"), "_n_support", np.int32([10**9, 1]), "miscounts its support vectors"),
        (SVC(kernel="linear"), "_intercept_", np.zeros(0), "differ in length"),
        (make_pipeline(OneHotEncoder(), forest()), "n_features_in_", 10**10, "the limit is 100,000"),
        (make_pipeline(OneHotEncoder(), forest()), "_n_features_outs", [10**10] * 4, "the limit is 100,000"),
    ],
)
def test_a_damaged_attribute(model, field, value, message):
    model.fit(ROWS.round(), LABELS)
    setattr(model[0] if hasattr(model, "steps") else model, field, value)
    with pytest.raises(lx.ModelError, match=message):
        lx.Explainer(model, ROWS.round())


def test_a_skops_file_that_unpacks_past_the_limit(monkeypatch, tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("schema.json", " " * 10**6)
    monkeypatch.setattr("logicxai.models.readers.files.MOST_BYTES", 10**5)
    with pytest.raises(lx.ModelError, match="larger than the limit"):
        lx.Explainer(tmp_path / "model")


def test_a_skops_array_that_claims_petabytes(tmp_path):
    source = zipfile.ZipFile(io.BytesIO(skops.io.dumps(LogisticRegression().fit(ROWS, LABELS))))
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        for name in source.namelist():
            archive.writestr(
                name, source.read(name).replace(b"(1, 4), }" + b" " * 15, b"(1, 4" + b"0" * 15 + b"), }")
            )
    with pytest.raises(lx.ModelError, match="more memory than there is"):
        lx.Explainer(tmp_path / "model", ROWS)


@pytest.mark.parametrize(
    "nodes",
    [
        "z = Pad(x, pads)",
        "z = MaxPool<kernel_shape = [1, 1], pads = [0, 0, 900000, 900000], strides = [900000, 900000]>(x)",
        "c0 = Identity(x)"
        + "".join(f" c{n + 1} = Concat<axis = 3>(c{n}, c{n})" for n in range(40))
        + " z = Neg(c40)",
    ],
    ids=["padding", "a window's padding", "doubling"],
)
def test_a_small_onnx_file_with_huge_tensors(nodes):
    model = parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> model (float[1, 1, 2, 2] x) => (float[1, 1, 1, 1] y)'
        f"<int64[8] pads = {{0, 0, 0, 0, 0, 9999, 9999, 9999}}> {{ {nodes} y = ReduceMean(z) }}"
    )
    with pytest.raises(lx.ModelError, match="too large"):
        lx.Explainer(model, ROWS)


def test_a_message_stays_short_and_keeps_both_ends():
    with pytest.raises(lx.InputError, match=r"(?s)^There is no feature.*Choose from 'p'.*\^$") as caught:
        lx.Classifier.from_formula({"p": lx.Boolean()}, "x" * 50_000)
    assert len(str(caught.value)) < 1_200


@pytest.fixture(scope="module")
def explainer():
    space = {"a": lx.Real(0, 9), "b": lx.Real(0, 9)}
    return lx.Explainer(lx.Classifier.from_formula(space, "a > 4"), time_limit=HUGE)


def test_a_number_too_large_for_a_float(explainer):
    assert explainer.why([5, 5], within={"a": HUGE}).features == ("a",)
    assert lx.Integer(-HUGE, HUGE).bounds == lx.Integer().bounds
    assert explainer.why_not([5, 5], ranges={"a": (-HUGE, HUGE)}).features == ("a",)
    with pytest.raises(lx.InputError, match="cost of 'a'"):
        explainer.why([5, 5], kind="smallest", costs={"a": HUGE})
    with pytest.raises(lx.InputError, match="`threshold`"):
        lx.Explainer(forest().fit(ROWS, LABELS), threshold=HUGE)


@pytest.mark.parametrize(
    ("part", "field", "item"),
    [("claim", "constraints", " | ".join(["a >= 0"] * 500)), ("proof", "witnesses", [1.0, 5.0])],
    ids=["constraints", "witnesses"],
)
def test_verify_stops_at_its_time_limit(part, field, item, explainer):
    plain = explainer.certify(explainer.why([5, 5])).to_dict()
    assert lx.verify(plain, explainer).holds
    plain[part][field] = [item] * (10**4 if field == "constraints" else 10**7)  # minutes of work
    verdict = lx.verify(plain, explainer, time_limit=0.1)
    assert (verdict.holds, verdict.timed_out) == (None, True)
    with pytest.raises(lx.TimeLimitError):
        bool(verdict)


def test_a_row_of_a_proof_is_a_flat_list(explainer):
    plain = json.loads(explainer.certify(explainer.why([5, 5])).to_json())
    plain["proof"]["example"] = [plain["proof"]["example"]]
    assert "malformed" in lx.verify(plain, explainer).detail


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lx.Category, {"values": 3}),
        (lx.Category, {"values": [[1]]}),
        (lx.Real, {"resolution": "x"}),
        (lx.Real, {"resolution": 5e-324}),
        (lx.Integer, {"missing": "no"}),
    ],
)
def test_an_ill_typed_domain(make, options):
    with pytest.raises(lx.InputError):
        make(**options)


def test_a_dimacs_header_with_a_million_variables():
    with pytest.raises(lx.InputError, match="1 to 100,000 variables"):
        lx.Classifier.from_dimacs("p cnf 1000000 0\n")


def test_an_overlong_number_in_a_project_file(tmp_path, capsys):
    (tmp_path / "it.toml").write_text("threshold = " + "9" * 5_000)
    assert main(["explain", str(tmp_path / "it.toml")]) == 2
    assert "not valid TOML" in capsys.readouterr().err


def test_the_command_exits_with_3_when_verify_is_out_of_time():
    stored = Path(__file__).parents[1] / "checker" / "format-1"
    assert main(["verify", str(stored / "trees"), str(stored / "xgboost.json"), "--time-limit", "1e-9"]) == 3
