"""The speed of training GROVER and CoMPT, as graft's over PyTorch's, the two sides taking turns.

It needs a Python with PyTorch, PyG and SciPy.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import graft_runs
from graft_runs import LONGEST_RUN
from processes import Failure, Peer

BATCH_SIZE = 32
BATCHES = 16
MODELS = ["grover", "compt"]
MODES = ["eager", "compile"]


def pytorch(args: argparse.Namespace, model: str, folder: Path) -> Iterator[tuple[str, list[float]]]:
    exporter = [args.graft.absolute().with_name("export_graphs"), args.data]
    exporter += [*([args.target] if args.target else []), "--features", model]
    graphs = folder / "graphs.json"
    graphs.write_text(graft_runs.output(exporter, args.threads))
    job = {"graphs": str(graphs), "model": model, "device": args.device}
    job |= {"batches": BATCHES, "batch_size": BATCH_SIZE}
    options: list[object] = ["--model", model, "--epochs", args.epochs, "--batch-size", BATCH_SIZE]
    deadline = time.monotonic() + LONGEST_RUN
    for mode in args.modes:
        with contextlib.closing(Peer("backbone_steps.py", job | {"mode": mode}, args.threads)) as peer:
            peer.ready(deadline)
            ratios = []
            for _ in range(args.rounds):
                ours = graft_runs.run("train", args, folder / "run", options, args.threads)["runs"][0]
                theirs = peer.ask({"seconds": args.seconds}, deadline)
                if theirs["parameters"] != ours["parameters"]:
                    raise Failure(f"the peer has {theirs['parameters']} weights, not {ours['parameters']}")
                ratios.append(ours["graphs_per_second"] / theirs["graphs_per_second"])
        yield f"training {model} over PyTorch, {mode}", ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    graft_runs.add_arguments(parser)
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, default=MODELS, help="default: both")
    add("--modes", nargs="+", choices=MODES, default=MODES, help="default: both")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--rounds", type=int, default=5, help="turns that each side takes (%(default)s)")
    add(
        "--epochs",
        type=int,
        default=3,
        help="of graft's turn, with its start-up and validation (%(default)s)",
    )
    add("--seconds", type=float, default=5, help="of the peer's turn, at least (%(default)s)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            graft_runs.print_ratios(
                row for model in args.models for row in pytorch(args, model, Path(scratch))
            )
        except (Failure, OSError) as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    main()
