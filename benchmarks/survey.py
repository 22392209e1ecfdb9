"""Each library's default model on every data set, and some very large models."""

from statistics import median

from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import logicxai as lx
from benchmarks.common import arguments, arrays, figure, frames, print_header, print_row, timed

DEFAULTS = {
    "Forest": lambda: RandomForestClassifier(random_state=0),
    "XGBoost": lambda: XGBClassifier(n_jobs=1),
    "LightGBM": lambda: LGBMClassifier(n_jobs=1, verbose=-1),
    "ExtraTrees": lambda: ExtraTreesClassifier(random_state=0),
    "CatBoost": lambda: CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False),
}
LARGE_ROWS = 10


def fitted(model, train, labels):
    """The model, behind a one-hot encoder of the table's categories."""
    categories = list(train.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, categories), remainder="passthrough")
    return make_pipeline(columns, model).fit(train, labels)


def answered(call, row):
    """Whether the answer is proved: minimal, or that there is none."""
    try:
        answer = call(row)
    except lx.UndecidedError:
        return False
    return answer is None or answer.minimal


def trial(call, rows):
    """A table cell, and how many answers were not proved."""
    proved, times = zip(*(timed(answered, call, row) for row in rows), strict=True)
    short = proved.count(False)
    return f"{figure(median(times))} / {figure(max(times))}" + f" (**{short}**)" * (short > 0), short


def defaults(folder, count):
    names, tables = sorted(path.stem for path in folder.glob("*.csv")), {"why": [], "why_not": []}
    for name in names:
        train, test, labels = frames(folder, name, count)
        rows = [row for _, row in test[:count].iterrows()]
        for table in tables.values():
            table.append([])
        for make in DEFAULTS.values():
            explainer = lx.Explainer(fitted(make(), train, labels), train)
            for call, table in tables.items():
                table[-1].append(trial(getattr(explainer, call), rows))
    for call, table in tables.items():
        print_header(f"`{call}`", *DEFAULTS)
        for name, trials in zip(names, table, strict=True):
            print_row(name, *(cell for cell, _ in trials))
        shorts = (sum(short for _, short in column) for column in zip(*table, strict=True))
        print_row("Proved minimal", *(f"{1 - short / (count * len(names)):.1%}" for short in shorts))


def large_models(folder):
    def split(rows, labels):
        return train_test_split(rows, labels, test_size=0.2, random_state=0)[:3]

    spambase, digits = arrays(folder, "spambase"), split(*load_digits(return_X_y=True))
    wide = split(*make_classification(2500, 500, n_informative=20, random_state=0))
    yield (
        "XGBoost, 1,000 trees of depth 8",
        "spambase",
        XGBClassifier(n_estimators=1000, max_depth=8, n_jobs=1),
        spambase,
    )
    yield (
        "LightGBM, 1,000 trees",
        "spambase",
        LGBMClassifier(n_estimators=1000, n_jobs=1, verbose=-1),
        spambase,
    )
    yield "Forest, defaults", "8 by 8 digits", DEFAULTS["Forest"](), digits
    for title in ("Forest", "XGBoost"):
        yield f"{title}, defaults", "500 generated features", DEFAULTS[title](), wide


def main():
    options = arguments(__doc__, rows=50)
    print("## Default and large models\n")
    print(
        f"The median and the greatest CPU milliseconds over {options.rows} held-out rows, for each library's "
        "default model behind a one-hot Pipeline. In brackets, the rows that were not proved minimal within "
        "the default limit of 10 s. `why_not` includes one `predict` of the Pipeline."
    )
    defaults(options.data, options.rows)
    print(f"\nThe same for large models, on {LARGE_ROWS} rows.")
    print_header("Model", "Data", "Building", "`why`", "`why_not`")
    for title, name, model, (train, test, labels) in large_models(options.data):
        explainer, build_ms = timed(lx.Explainer, model.fit(train, labels), train)
        cells = (trial(call, test[:LARGE_ROWS])[0] for call in (explainer.why, explainer.why_not))
        print_row(title, name, build_ms, *cells)


if __name__ == "__main__":
    main()
