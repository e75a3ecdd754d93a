"""The speed and memory of forward-only training, each as a ratio whose two sides take turns.

`pytorch` needs a Python with PyTorch, PyG and SciPy, and `ranks` needs MPICH's mpirun. docs/performance.md
has the method.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graft_runs
from graft_runs import LONGEST_RUN
from processes import Failure, Peer

QUERIES = 20
BATCH_SIZE = 32
SZO: list[object] = ["--optimizer", "szo", "--queries", QUERIES, "--batch-size", BATCH_SIZE]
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
    exporter = [args.graft.absolute().with_name("export_graphs"), args.data]
    graphs = folder / "graphs.json"
    graphs.write_text(graft_runs.output([*exporter, *([args.target] if args.target else [])], args.threads))
    job = {"graphs": str(graphs), "device": args.device, "queries": QUERIES, "batch_size": BATCH_SIZE}
    deadline = time.monotonic() + LONGEST_RUN
    for mode in args.modes:
        with contextlib.closing(Peer("szo.py", job | {"mode": mode, "batches": 4}, args.threads)) as peer:
            peer.ready(deadline)
            ratios = []
            for _ in range(args.rounds):
                ours, theirs = (
                    szo_run(args, folder, args.threads),
                    peer.ask({"seconds": args.seconds}, deadline),
                )
                if theirs["parameters"] != ours["parameters"]:
                    raise Failure(f"the peer has {theirs['parameters']} weights, not {ours['parameters']}")
                ratios.append(ours["graphs_per_second"] / theirs["graphs_per_second"])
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
