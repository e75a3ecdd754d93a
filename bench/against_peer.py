"""Training throughput of graft against the PyTorch peer's, as ratios taken in one run.

The two alternate, and the median of the ratios is reported. Run it with a Python that has the peer's
packages. graft's figure covers whole epochs, with batch building and validation; the peer's covers only
steps on batches that were built beforehand.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PEER = Path(__file__).parent / "peers" / "peer.py"
EPOCHS = {"mini": 20, "small": 5, "middle": 3, "large": 1}
PEER_BATCHES = {"mini": 16, "small": 16, "middle": 8, "large": 4}


def output_of(command: list[object], threads: int) -> str:
    # A forced OpenBLAS kernel would slow the peer.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment["OMP_NUM_THREADS"] = str(threads)
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def shared_options(args: argparse.Namespace, scale: str) -> list[object]:
    return [args.data, "--target", args.target, "--arch", f"scale={scale}", "--device", args.device]


def graft_result(args: argparse.Namespace, scale: str) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        options = [*shared_options(args, scale), "--epochs", EPOCHS[scale], "--out", folder]
        output_of([args.graft, "train", *options], args.threads)
        return json.loads((Path(folder) / "result.json").read_text())


def peer_rate(args: argparse.Namespace, scale: str) -> float:
    options = [*shared_options(args, scale), "--batches", PEER_BATCHES[scale]]
    return json.loads(output_of([sys.executable, PEER, "speed", *options], args.threads))[
        "train_graphs_per_s"
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a CSV of SMILES")
    parser.add_argument("--target", required=True, help="a binary label column")
    parser.add_argument("--graft", type=Path, default=Path("build/graft"))
    parser.add_argument("--scales", nargs="+", choices=list(EPOCHS), default=["mini", "small", "large"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print("| scale | graft, graphs/s | peer, graphs/s | median ratio | each ratio |\n|---|---|---|---|---|")
    for scale in args.scales:
        ours, theirs = [], []
        for _ in range(args.rounds):
            result = graft_result(args, scale)
            ours.append(result["runs"][0]["graphs_per_second"])
            theirs.append(peer_rate(args, scale))
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        medians = " | ".join(f"{statistics.median(values):,.1f}" for values in (ours, theirs, ratios))
        print(f"| {scale} | {medians} | {', '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)
    print(result["hardware"])


if __name__ == "__main__":
    main()
