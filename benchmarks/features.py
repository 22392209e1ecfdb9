"""Every feature of the API and the main commands, on small and large models that nothing was tuned to."""

import gc
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from itertools import islice
from math import ceil
from pathlib import Path
from statistics import median

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import logicxai as lx
from benchmarks.common import arguments, figure, frames, print_header, print_row, timed

TIME_LIMIT, LISTED, NEAR, TERMS = 2, 20, 0.05, 12
COMMANDED = ["credit_approval, LightGBM", "compas, one-hot forest"]


@dataclass
class Case:
    """A fitted model, and what its questions are about."""

    model: object
    train: pd.DataFrame
    test: pd.DataFrame
    summed: dict = field(default_factory=dict)
    """The options for the questions under a sum, if the data have a sum of their own."""

    def __post_init__(self):
        self.explainer = self.set_up()
        self.rows = [row for _, row in self.test.head(100).iterrows()]
        self.numbers = list(self.train.select_dtypes("number"))

    def set_up(self, **options):
        return lx.Explainer(self.model, self.train, time_limit=TIME_LIMIT, **options)


def encoding(model, numbers="passthrough"):
    categories = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer(categories, remainder=numbers), model)


def generated(table, labels, **summed):
    model = XGBClassifier(n_estimators=50, max_depth=4, n_jobs=1).fit(table[:2000], labels[:2000])
    return Case(model, table[:2000], table[2000:], summed)


def shares():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.multinomial(100, random.dirichlet([2] * TERMS, 2100))).add_prefix("x")
    merit = table @ random.normal(size=TERMS) + random.normal(0, 3, len(table))
    space, total = dict.fromkeys(table, lx.Integer(0, 100)), " + ".join(table)
    return generated(table, merit > merit.median(), space=space, constraints=f"{total} = 100")


def cases(folder):
    def fitted(model, name):
        train, test, labels = frames(folder, name)
        if isinstance(model, LGBMClassifier):
            train = train.astype(dict.fromkeys(train.select_dtypes(exclude="number"), "category"))
        return Case(model.fit(train, labels), train, test)

    def lightgbm():
        return LGBMClassifier(n_jobs=1, verbose=-1)

    numbers, labels = make_classification(2100, 500, n_informative=20, random_state=0)
    return {
        "credit_approval, LightGBM": fitted(lightgbm(), "credit_approval"),
        "german_credit, one-hot logistic": fitted(
            encoding(LogisticRegression(), StandardScaler()), "german_credit"
        ),
        "german_credit, one-hot XGBoost": fitted(encoding(XGBClassifier(n_jobs=1)), "german_credit"),
        "compas, one-hot forest": fitted(encoding(RandomForestClassifier(random_state=0)), "compas"),
        "pendigits, LightGBM": fitted(lightgbm(), "pendigits"),
        f"{TERMS} shares, XGBoost": shares(),
        "500 features, XGBoost": generated(pd.DataFrame(numbers.round(2)).add_prefix("x"), labels),
    }


def cut_short(answer):
    """Whether the time limit kept an answer, or one of a list, from being all that was asked for."""
    return any(map(cut_short, answer)) if isinstance(answer, list) else getattr(answer, "timed_out", False)


def cell(call, inputs):
    """The median milliseconds of all calls but the first, which warms up."""
    times = []
    for each in inputs:
        try:
            answer, ms = timed(call, each)
        except lx.TimeLimitError:
            return "time limit"
        if cut_short(answer):
            return "time limit"
        times.append(ms)
    return figure(median(times[1:]))


def questions(case, count):
    """Each feature's title, its call, and the inputs to call it on."""
    it, rows, numbers = case.explainer, case.rows[: count + 1], case.numbers[: count + 1]
    reasons = [it.why(row) for row in rows]
    total = " + ".join(f"`{name}`" for name in case.numbers[:TERMS])
    most = ceil(case.test.head(count + 1).eval(total).max())
    bounded = case.set_up(**case.summed or {"constraints": f"{total} <= {most}"})
    labels = it.predict(case.train)
    sample = lx.SampleExplainer(case.train, labels, bins=None, time_limit=TIME_LIMIT)
    known = [row for _, row in case.train.head(count + 1).iterrows()]
    yield "`Explainer(model, data)`", lambda _: case.set_up(), range(2)
    yield "`why`", it.why, rows
    yield "`why(widen=True)`", lambda row: it.why(row, widen=True), rows
    yield f"`why(within={NEAR})`", lambda row: it.why(row, within=NEAR), rows
    yield '`why(kind="smallest")`', lambda row: it.why(row, kind="smallest"), rows
    yield "`why_not`", it.why_not, rows
    yield "`why_not(nearest=True)`", lambda row: it.why_not(row, nearest=True), rows
    yield "`why`, under a sum", bounded.why, rows
    yield '`why(kind="mcpi")`, under a sum', lambda row: bounded.why(row, kind="mcpi"), rows
    yield "`why_not`, under a sum", bounded.why_not, rows
    yield f"The first {LISTED} `reasons`", lambda row: list(islice(it.reasons(row), LISTED)), rows
    yield f"The first {LISTED} `contrasts`", lambda row: list(islice(it.contrasts(row), LISTED)), rows
    yield "`relevance`", it.relevance, rows
    yield "`check`", lambda pair: it.check(pair[0], pair[1].features), zip(rows, reasons, strict=True)
    yield "`guarantees`", lambda reason: it.guarantees(reason, reason.prediction), reasons
    yield "`ignores`", it.ignores, case.train.columns[: count + 1]
    yield "`is_monotone`", it.is_monotone, numbers
    yield "`certify`", it.certify, reasons
    yield "`verify`", lambda proof: lx.verify(proof, case.model), map(it.certify, reasons)
    yield "`audit` of LIME", lambda at: audit(case, at), range(count + 1)
    yield "`SampleExplainer(rows, labels)`", lambda _: lx.SampleExplainer(case.train, labels), range(2)
    yield "Its `why`, with `bins=None`", sample.why, known
    yield "Its `why_not`, with `bins=None`", sample.why_not, known


def audit(case, position):
    return list(lx.baselines.audit(case.explainer, "lime", case.test.iloc[[position]]).findings)


def command_seconds(case):
    """Each command's wall time, in a new process."""
    name, reason = case.numbers[0], case.explainer.why(case.rows[0])
    given = ["model.joblib", "rows.csv", "--data", "train.csv", "--trust-pickle"]
    commands = {
        "`explain`, one row": ["explain", *given, "--rows", "0", "--certificates", "proofs"],
        "`explain`, 100 rows": ["explain", *given, "--format", "json"],
        "`check`": ["check", *given, "--row", "0", "--features", ",".join(reason.features)],
        "`verify`": ["verify", "proofs", "model.joblib", "--trust-pickle"],
        "`ask`": ["ask", *given[:2], f"{name} > 0", *given[2:], "--row", "0"],
        "`audit`, 5 rows": ["audit", *given, "--rows", "0-4"],
    }
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(case.model, Path(folder, "model.joblib"))
        case.train.to_csv(Path(folder, "train.csv"), index=False)
        case.test.head(100).to_csv(Path(folder, "rows.csv"), index=False)
        for title, words in commands.items():
            started = time.perf_counter()
            ran = subprocess.run(
                [sys.executable, "-m", "logicxai.cli", *words], cwd=folder, capture_output=True
            )
            if not ran.stdout or ran.returncode > (words[0] in ("ask", "audit")):  # 1 is their refutation
                raise SystemExit(ran.stderr.decode())
            yield title, time.perf_counter() - started


def main():
    options = arguments(__doc__, rows=3)
    warnings.filterwarnings("ignore", "The constraints fail|.* cannot be told from")
    models = cases(options.data)
    gc.freeze()  # or a collection of all that the libraries import lands in some short timing
    print("## Every feature\n")
    print(
        f"Median CPU milliseconds for one call, on {options.rows} held-out rows or features after one that "
        f"warms up. A cell says *time limit* if an answer took more than {TIME_LIMIT} s. The last two models "
        "have 50 trees of depth 4 on generated data, and the others their library's defaults. Under a sum, "
        f"the shares add up to 100; for the other models, up to {TERMS} numbers may not pass their "
        "greatest sum in those rows."
    )
    print_header("Call", *models)
    for calls in zip(*(questions(case, options.rows) for case in models.values()), strict=True):
        print_row(calls[0][0], *(cell(call, inputs) for _, call, inputs in calls))
    print("\nWall-clock seconds for a command, with starting Python and reading the model and the tables.")
    print_header("Command", *COMMANDED)
    for timings in zip(*(command_seconds(models[title]) for title in COMMANDED), strict=True):
        print_row(timings[0][0], *(seconds for _, seconds in timings))


if __name__ == "__main__":
    main()
