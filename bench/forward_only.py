"""The speed and memory of forward-only training, each as a ratio whose two sides take turns.

`pytorch` needs a Python with PyTorch, PyG and SciPy, and `ranks` needs MPICH's mpirun. docs/performance.md
has the method.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graft_runs
from processes import Failure

QUERIES = 20
BATCH_SIZE = 32
DROPOUT = 0.1  # the peer's; SZO's own default is none
SZO: list[object] = [
    "--optimizer",
    "szo",
    "--queries",
    QUERIES,
    "--batch-size",
    BATCH_SIZE,
    "--dropout",
    DROPOUT,
]
Ratios = Iterator[tuple[str, list[float]]]


def probes(args: argparse.Namespace, _: Path) -> Ratios:
    def share(scale: str) -> float:
        command = [args.graft.absolute(), "bench", "forward", "szo", "--data", args.data, "--scale", scale]
        command += ["--device", args.device, "--queries", QUERIES, "--seconds", args.seconds / 10, "--json"]
        rows = json.loads(graft_runs.output(command, args.threads))["results"]
        rates = {row["name"]: row["graphs_per_second"] for row in rows}
        return 4 * QUERIES * rates["szo"] / rates["forward"]

    for scale in args.scales:
        yield f"probes over plain forward passes, {scale}", [share(scale) for _ in range(3 * args.rounds)]


def szo_run(args: argparse.Namespace, folder: Path, threads: int, ranks: int = 1) -> dict:
    return graft_runs.run("train", args, folder / "run", [*SZO, "--epochs", 1], threads, ranks)["runs"][0]


def pytorch(args: argparse.Namespace, folder: Path) -> Ratios:
    job = {
        "graphs": graft_runs.export(args, folder),
        "queries": QUERIES,
        "batch_size": BATCH_SIZE,
        "batches": 4,
    }
    for mode in args.modes:
        ratios = graft_runs.over_peer(
            args, "szo.py", job | {"mode": mode}, lambda: szo_run(args, folder, args.threads)
        )
        yield f"an SZO step over PyTorch, {mode}", ratios


def ranks(args: argparse.Namespace, folder: Path) -> Ratios:
    def rate(count: int, name: str = "") -> float:
        return szo_run(args, folder / name, 1, count)["graphs_per_second"]

    shared, apart = [], []
    for _ in range(args.rounds):
        together, alone = rate(2), rate(1)
        with ThreadPoolExecutor(2) as pool:
            side_by_side = sum(pool.map(rate, (1, 1), ("left", "right")))
        shared.append(together / alone)
        apart.append(side_by_side / alone)
    yield "two one-thread ranks over one", shared
    if args.device == "cpu":
        yield "two unconnected runs over one, which is what the cores allow", apart


def memory(args: argparse.Namespace, folder: Path) -> Ratios:
    def planned(*options: object) -> int:
        middle: list[object] = ["--arch", "scale=middle", "--steps", 1, "--queries", 1, *options]
        return graft_runs.run("train", args, folder / "run", middle, args.threads)["runs"][0]["device_bytes"]

    adam = planned("--optimizer", "adamw")
    for method in ("szo", "jitter"):
        one = planned("--optimizer", method, "--probe-chunk", 1)
        yield f"all the memory of {method} with one probe over Adam's, middle", [one / adam]


MEASURES = {measure.__name__: measure for measure in (probes, pytorch, ranks, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    graft_runs.add_arguments(parser)
    add = parser.add_argument
    add("--only", nargs="+", choices=list(MEASURES), default=list(MEASURES), help="default: all")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--rounds", type=int, default=5, help="turns that each side takes (%(default)s)")
    add("--seconds", type=float, default=2, help="of a turn, at least (%(default)s)")
    add("--scales", nargs="+", default=["mini", "small"], help="for probes (default: mini small)")
    add(
        "--modes", nargs="+", choices=["eager", "compile"], default=["eager", "compile"], help="default: both"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            graft_runs.print_ratios(row for name in args.only for row in MEASURES[name](args, Path(scratch)))
        except (Failure, OSError) as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    main()
