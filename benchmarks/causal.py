"""Actual causes in Boolean models of 8,000 variables, and in opened ensembles."""

import random
from statistics import median

import logicxai as lx
from benchmarks import common
from benchmarks.common import arguments, arrays, figure, print_header, print_row, timed

SIZE = 8_191  # a full binary tree of height 12
NAMES = [f"x{k}" for k in range(SIZE)]
LIMIT = 10
RESPONSIBILITY_ROWS = 3
ENSEMBLES = [
    ("XGBoost, defaults", "adult"),
    ("Forest, defaults", "wdbc"),
    ("Forest, 100 trees of depth 6", "segment"),
]


def tree(symbols):
    """Variable 0 is the top, and each level joins pairs by the next of the symbols."""

    def equations(_):
        level = {k: symbols[((k + 1).bit_length() - 1) % len(symbols)] for k in range(SIZE // 2)}
        return {f"x{k}": f"x{2 * k + 1} {symbol} x{2 * k + 2}" for k, symbol in level.items()}

    return equations


def circuit(window=200, gates=("{} & {} | {}", "({} | {}) & {}")):
    """Each gate reads three of the `window` variables below it, and the lowest `window` are roots."""

    def equations(rng):
        def gate(k):
            reads = [rng.choice(["", "!"]) + f"x{it}" for it in rng.sample(range(k + 1, k + 1 + window), 3)]
            return rng.choice(gates).format(*reads)

        return {f"x{k}": gate(k) for k in range(SIZE - window)}

    return equations


def chain(_):
    """Each link has a backup, which fires if the link does not."""
    links = {f"x{k}": f"x{k + 1} | x{k + 2}" for k in range(0, SIZE - 1, 2)}
    return links | {f"x{k}": f"!x{k + 1}" for k in range(1, SIZE - 1, 2)}


MODELS = {
    "Binary tree of `or`": tree("|"),
    "Binary tree of `and`": tree("&"),
    "Binary tree of `and` and `or`": tree("&|"),
    "Random circuit": circuit(),
    "Chain of preemptions": chain,
}


CIRCUITS = {
    "Window 50": circuit(50),
    "Window 200": circuit(200),
    "Window 1,000": circuit(1000),
    "Window 200, with equivalences": circuit(200, ("{} & {} | {}", "({} | {}) & {}", "({} <-> {}) | {}")),
}
CONTEXTS = 6


def thrice(call, *args, **options):
    """The answer and the median time, since one call may also pay for a full garbage collection."""
    runs = [timed(call, *args, **options) for _ in range(3)]
    return runs[0][0], median(ms for _, ms in runs)


def measure(model, effect, at, among):
    """Find a cause, confirm it in two ways, and refute it with one variable too many."""
    cause, find_ms = thrice(model.cause, effect, at, among=among)
    confirmed, check_ms = thrice(model.is_cause, cause.variables, effect, at)
    spare = next(name for name in reversed(list(model.space)) if name not in cause.variables)
    refuted, refute_ms = thrice(model.is_cause, [*cause.variables, spare], effect, at)
    settings = ", ".join(f"{name} = {value}" for name, value in cause.intervention.items())
    if not confirmed or refuted or model.check(f"[do {settings}] {effect}", at=at):
        raise SystemExit("A cause was not confirmed.")
    least, least_ms = thrice(model.cause, effect, at, among=among, smallest=True)
    smallest = f"{figure(least_ms)} ({len(least.variables):,})" if least.smallest else f"over {LIMIT} s"
    return len(cause.variables), len(cause.witness), check_ms, refute_ms, find_ms, smallest


def untuned(make):
    """Single calls, each in a random context, for a cause among all variables and one among the roots."""
    rng, finds, checks = random.Random(1), [], []
    model = lx.logic.CausalModel(NAMES, make(rng), time_limit=LIMIT)
    for _ in range(CONTEXTS):
        at = {root: rng.random() < 0.5 for root in model.roots}
        effect = "x0" if model.state(at)["x0"] else "!x0"
        for among in (None, model.roots):
            cause, find_ms = timed(model.cause, effect, at, among=among)
            finds.append(find_ms)
            if cause:
                confirmed, check_ms = timed(model.is_cause, cause.variables, effect, at)
                if not confirmed:
                    raise SystemExit("A cause was not confirmed.")
                checks.append(check_ms)
    return len(checks), median(checks), max(checks), median(finds), max(finds)


def responsibility(model, asked, among):
    """The median time, with how many rows reached the limit."""
    times, stopped = [], 0
    for effect, row in asked:
        try:
            times.append(timed(model.responsibility, effect, row, among=among)[1])
        except lx.TimeLimitError:
            times, stopped = [*times, 1000 * LIMIT], stopped + 1
    return figure(median(times)) + f" ({stopped} stopped)" * bool(stopped)


def opened(title, name, options):
    """Median milliseconds for causes, an explanation and responsibility."""
    train, test, labels = arrays(options.data, name)
    model = lx.logic.CausalModel.from_ensemble(
        common.MODELS[title]().fit(train, labels), train, time_limit=LIMIT
    )
    features, trees = model.layers[:2]
    asked = [(f"class = {model.state(row)['class']}", row) for row in test[: options.rows]]
    calls = [(model.cause, features), (model.cause, trees), (model.explanation, features)]
    times = [median(timed(call, *each, among=among)[1] for each in asked) for call, among in calls]
    return [*times, *(responsibility(model, asked[:RESPONSIBILITY_ROWS], it) for it in (features, trees))]


def main():
    options = arguments(__doc__, rows=20)
    print("## Actual causes\n")
    print(
        f"CPU milliseconds in generated Boolean models of {SIZE:,} variables. Building turns the equations "
        "into clauses, once. The rest are medians of three whole calls: `is_cause` on a cause and on that "
        "cause with a variable too many, `cause`, and `cause(smallest=True)` with the size that it found."
    )
    print_header("Model", "Build", "Among", "Size", "Witness", "Check", "Refute", "Find", "Find a smallest")
    for title, make in MODELS.items():
        model, build_ms = timed(lx.logic.CausalModel, NAMES, make(random.Random(0)), time_limit=LIMIT)
        at = dict.fromkeys(model.roots, True)
        effect = "x0" if model.state(at)["x0"] else "!x0"
        for which, among in [("all", None), ("roots", model.roots)]:
            print_row(title, build_ms, which, *measure(model, effect, at, among))
    print(
        "\nRandom circuits of that size, whose gates read from a window of the variables below them: the "
        f"narrower it is, the deeper they are. Single calls in {CONTEXTS} random contexts, among all "
        "variables and among the roots."
    )
    print_header("Circuit", "Causes", "Check, median", "Check, worst", "Find, median", "Find, worst")
    for title, make in CIRCUITS.items():
        print_row(title, *untuned(make))
    print(
        f"\nOpened ensembles: medians over {options.rows} held-out rows, whose class is the effect. "
        f"Responsibility is that of all candidates, on {RESPONSIBILITY_ROWS} rows, stopped at {LIMIT} s."
    )
    layers = [f"{what} among {it}" for what in ("Cause", "Responsibility") for it in ("features", "trees")]
    print_header("Model", "Data", *layers[:2], "Explanation among features", *layers[2:])
    for title, name in ENSEMBLES:
        print_row(title, name, *opened(title, name, options))


if __name__ == "__main__":
    main()
