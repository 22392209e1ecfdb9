"""Each library's default model on every data set, as a Pipeline on the file's own columns."""


from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

DEFAULTS = {
    "Forest": lambda: RandomForestClassifier(random_state=0),
    "XGBoost": lambda: XGBClassifier(n_jobs=1),
    "LightGBM": lambda: LGBMClassifier(n_jobs=1, verbose=-1),
    "ExtraTrees": lambda: ExtraTreesClassifier(random_state=0),
    "CatBoost": lambda: CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False),
}


def fitted(model, train, labels):
    """The model, behind a one-hot encoder of the table's categories."""
    categories = list(train.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, categories), remainder="passthrough")
    return make_pipeline(columns, model).fit(train, labels)
