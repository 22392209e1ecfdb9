"""Fuzz the parsers. Exits with 1 if an input fails. It needs Linux, and the `test` extra."""

import argparse
import logging
import sys
import warnings
from collections import Counter
from pathlib import Path

from soundness.fuzzing.harness import Caps, Inputs, outcomes
from soundness.fuzzing.targets import TARGETS


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m soundness.fuzzing", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on each target's number of inputs")
    parser.add_argument("--only", type=int, nargs="+", help="try just the inputs with these numbers")
    parser.add_argument("--seconds", type=float, default=Caps().seconds, help="CPU time for an input")
    parser.add_argument("--megabytes", type=int, default=Caps().megabytes, help="memory for an input")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that fail")
    options = parser.parse_args(arguments)
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"there is no target called {min(unknown)}")

    print("| Target | Inputs | Worked | Refused | Failed |\n|---|--:|--:|--:|--:|")
    total, faults = Counter[str](), set[str]()
    for name in options.targets or TARGETS:
        seeds, count = TARGETS[name]
        inputs, counts = Inputs(seeds(), f"{name} {options.seed}"), Counter[str]()
        numbers = options.only or range(round(count * options.scale))
        for number, outcome in outcomes(inputs, numbers, Caps(options.seconds, options.megabytes)):
            counts[outcome.kind] += 1
            if outcome.kind == "failed" and outcome.fault not in faults:
                faults.add(outcome.fault)
                again = f"{name} --seed {options.seed} --only {number}"
                print(f"\n{again}: {outcome.fault}\n{outcome.detail}", file=sys.stderr)
            if outcome.kind == "failed" and options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{name}-{options.seed}-{number}").write_bytes(inputs[number][1])
        _report(name, counts)
        total += counts
    _report("All", total)
    return int(bool(faults))


def _report(name: str, counts: Counter[str]) -> None:
    cells = counts.total(), counts["worked"], counts["refused"], counts["failed"]
    print(f"| {name} | {' | '.join(f'{cell:,}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore", FutureWarning)
    sys.exit(main())
