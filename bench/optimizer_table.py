"""Optimizers side by side on one dataset, at equal epochs and at equal time, as a Markdown table.

Each run has one thread. For equal time, a method gets as many epochs as its equal-epoch runs say will fit, so
that its learning rate still falls to zero. Finished runs in --out are kept, so a second call resumes.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graft_runs
from processes import Failure


def seed_run(args: argparse.Namespace, method: str, epochs: int, seed: int) -> dict:
    """`method` is an optimizer's name and any options of its own."""
    folder = args.out / args.data.stem / "_".join([*method.split(), f"{epochs}-epochs", f"seed{seed}"])
    if (folder / "result.json").exists():
        return json.loads((folder / "result.json").read_text())["runs"][0]
    options: list[object] = ["--optimizer", *method.split(), "--epochs", epochs, "--seed", seed]
    return graft_runs.run("train", args, folder, options, 1)["runs"][0]


def runs_of(args: argparse.Namespace, epochs: dict[str, int]) -> dict[str, list[dict]]:
    with ThreadPoolExecutor(args.jobs) as pool:
        started = {
            method: [pool.submit(seed_run, args, method, count, seed) for seed in range(args.repeat)]
            for method, count in epochs.items()
        }
        return {method: [run.result() for run in runs] for method, runs in started.items()}


def mean(runs: list[dict], key: str) -> float:
    return statistics.mean(run[key] for run in runs)


def with_spread(runs: list[dict], key: str) -> str:
    return f"{mean(runs, key):.3f} ± {statistics.stdev(run[key] for run in runs):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    graft_runs.add_arguments(parser)
    add = parser.add_argument
    add(
        "--methods",
        nargs="+",
        default=["adamw", "sam", "zo", "szo", "jitter"],
        help='as in sam "zo --lr 0.01"',
    )
    add("--epochs", type=int, default=50, help="default: %(default)s")
    add("--seconds", type=float, default=40, help="of an equal-time run, or 0 for none (%(default)s)")
    add("--repeat", type=int, default=3, help="seeds, at least two (%(default)s)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time (default: the cores)")
    add("--out", type=Path, default=Path("runs/optimizers"), help="default: %(default)s")
    args = parser.parse_args()
    if args.repeat < 2:
        parser.error("a spread needs two seeds")
    try:
        by_epochs = runs_of(args, dict.fromkeys(args.methods, args.epochs))
        fitting = {
            method: max(1, round(args.epochs * args.seconds / mean(runs, "train_seconds")))
            for method, runs in by_epochs.items()
        }
        by_time = runs_of(args, fitting) if args.seconds > 0 else {}
    except (Failure, OSError) as failure:
        sys.exit(str(failure))

    titles = ["method", f"test, {args.epochs} epochs", "seconds", "sharpness"]
    titles += [f"test, {args.seconds:g} s", "epochs", "seconds"] if by_time else []
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    for method, runs in by_epochs.items():
        cells = [
            with_spread(runs, "test"),
            f"{mean(runs, 'train_seconds'):.0f}",
            with_spread(runs, "sharpness"),
        ]
        if timed := by_time.get(method):
            cells += [with_spread(timed, "test"), str(fitting[method]), f"{mean(timed, 'train_seconds'):.0f}"]
        print(f"| `{method}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
