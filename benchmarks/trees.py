"""Minimal reasons and contrasts for tree ensembles, beside Veritas."""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import geometric_mean, mean

import joblib
import numpy as np

import logicxai as lx
from benchmarks.common import DATA_SETS, MODELS, arguments, arrays, figure, print_header, print_row, timed
from benchmarks.plot import plot_times
from benchmarks.veritas_peer import SECONDS_A_ROW, Veritas
from logicxai.models.readers import read_model


def race(explainer, peer, call, rows, labels):
    """Both sides' mean milliseconds, and how the peer's answers compare. Ours must all be proved minimal."""
    ours, theirs = getattr(explainer, call), getattr(peer, call)
    ours(rows[-1])
    own, other, outcomes = [], [], Counter()
    for row, label in zip(rows[:-1], labels, strict=False):
        own.append(timed(ours, row))
        other.append(timed(theirs, row, label))
    for row, label, (answer, _), (features, _) in zip(rows, labels, own, other, strict=False):
        if not answer.minimal:
            raise SystemExit("An answer was not proved minimal.")
        if features is None or features == {int(name[1:]) for name in answer.features}:
            outcomes["stopped" if features is None else "same"] += 1
        else:
            outcomes["refuted" if peer.errs(theirs, row, label) else "other"] += 1
    return mean(ms for _, ms in own), mean(min(ms, 1000 * SECONDS_A_ROW) for _, ms in other), outcomes


def peak_megabytes(model, train):
    """The peak memory of a fresh process that loads the model, builds an explainer and explains a row."""
    program = (
        "import sys, joblib, logicxai; m, X = joblib.load(sys.argv[1]); logicxai.Explainer(m, X).why(X[0])"
    )
    report = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump((model, train), path := Path(folder) / "model.joblib")
        return int(subprocess.check_output([sys.executable, "-c", program + report, path])) / 1024


def main():
    options = arguments(__doc__, rows=20)
    ratios, builds, totals, bars = {"why": [], "why_not": []}, [], Counter(), {}
    print("## Tree ensembles\n")
    print(
        f"Mean CPU milliseconds for one proved-minimal answer, on {options.rows} held-out rows. Veritas is "
        "the oracle of a deletion loop in the same order of features, and is stopped and counted at "
        f"{SECONDS_A_ROW} s a row. For `why_not`, both sides pay for one confirming `predict`."
    )
    print_header("Model", "Data", "`why`", "Veritas", "Ratio", "`why_not`", "Veritas", "Ratio")
    for title, make in MODELS.items():
        for name in DATA_SETS:
            train, test, labels = arrays(options.data, name)
            model, rows = make().fit(train, labels), test[: options.rows + 1]
            explainer, build_ms = timed(lx.Explainer, model, train)
            ensemble = read_model(model).model
            builds.append((len(ensemble.trees.left), f"{title}, on {name}", build_ms, model, train))
            peer, cells = Veritas(model, np.argsort(ensemble.usage(), kind="stable").tolist()), []
            for call, found in ratios.items():
                ours, theirs, outcomes = race(explainer, peer, call, rows, model.predict(rows))
                found.append(theirs / ours)
                totals, stopped = totals + outcomes, outcomes["stopped"]
                bars.setdefault(call, {})[f"{title}: {name}"] = ours, theirs
                cells += [ours, figure(theirs) + f" ({stopped} stopped)" * (stopped > 0), theirs / ours]
            print_row(title, name, *cells)
    print()
    for call, found in ratios.items():
        print(f"`{call}`: least ratio {figure(min(found))}, geometric mean {figure(geometric_mean(found))}.")
    print(
        f"Where Veritas finished, both gave the same features for {totals['same']} answers and differed on "
        f"{totals['refuted'] + totals['other']}. For {totals['refuted']} of those, the model's `predict` "
        "refutes a counterexample that Veritas relied on."
    )
    print(f"\n![Each model's time for one answer, beside Veritas]({plot_times(bars).name})")
    print_header("Model", "Nodes", "Building, ms", "Peak memory, MB")
    for nodes, title, build_ms, model, train in sorted(builds, key=lambda build: build[0])[-2:]:
        print_row(title, nodes, build_ms, peak_megabytes(model, train))


if __name__ == "__main__":
    main()
