"""Constraints, kinds and checks on the command line."""

import json
from itertools import product

import pandas as pd
import pytest
from xgboost import XGBClassifier

from logicxai.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command on a model of "employed and (owner or guarantor)". Tenure implies employment."""
    table = pd.DataFrame(product([1, 0], repeat=4), columns=["employed", "owner", "guarantor", "tenured"])
    model = XGBClassifier(n_estimators=10, min_child_weight=0, reg_lambda=0, n_jobs=1)
    monkeypatch.chdir(tmp_path)
    model.fit(table, table.employed & (table.owner | table.guarantor)).save_model("model.json")
    table.to_csv("rows.csv", index=False)
    (tmp_path / "rules.txt").write_text("# Agreed with HR\r\ntenured = 1 -> employed = 1\r\n", "utf-8-sig")

    def run(command, words):
        files = ["model.json", "rows.csv", "--constraints", "rules.txt", "--format", "json"]
        return main([command, *files, *words.split()]), json.loads(capsys.readouterr().out)

    return run


def initials(results):
    return sorted("".join(name[0] for name in result["features"]) for result in results)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["eg", "eo", "gt", "ot"]),
        ("--kind mcpi", ["eg", "eo"]),
        ("--kind smallest --costs employed=3,owner=2", ["gt"]),
    ],
)
def test_all_reasons_of_a_kind(run, options, expected):
    status, row = run("explain", f"--rows 0 --all {options}")
    assert (status, initials(row["reasons"]), initials(row["contrasts"])) == (0, expected, ["et", "og"])


def test_an_infeasible_row_names_its_constraint(run):
    status, row = run("explain", "--rows 8")
    assert status == 1
    assert row["error"].endswith("breaks the constraint: tenured = 1 -> employed = 1")


@pytest.mark.parametrize(
    ("features", "kind", "holds"),
    [
        ("owner,tenured", "waxp", True),
        ("owner", "waxp", False),
        ("owner,tenured", "mcpi", False),
        ("owner,guarantor", "cxp", True),
    ],
)
def test_check(run, features, kind, holds):
    status, verdict = run("check", f"--row 0 --features {features} --kind {kind}")
    assert (status, verdict["holds"]) == (0 if holds else 1, holds)
