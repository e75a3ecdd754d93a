"""The speed of training GROVER and CoMPT, as graft's over PyTorch's, the two sides taking turns.

It needs a Python with PyTorch, PyG and SciPy.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import graft_runs
from processes import Failure

BATCH_SIZE = 32
BATCHES = 16
MODELS = ["grover", "compt"]
MODES = ["eager", "compile"]


def pytorch(args: argparse.Namespace, model: str, folder: Path) -> Iterator[tuple[str, list[float]]]:
    graphs = graft_runs.export(args, folder, "--features", model)
    job = {"graphs": graphs, "model": model, "batches": BATCHES, "batch_size": BATCH_SIZE}
    options: list[object] = ["--model", model, "--epochs", args.epochs, "--batch-size", BATCH_SIZE]

    def our_run() -> dict:
        return graft_runs.run("train", args, folder / "run", options, args.threads)["runs"][0]

    for mode in args.modes:
        ratios = graft_runs.over_peer(args, "backbone_steps.py", job | {"mode": mode}, our_run)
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
