"""graft's speed against PyTorch and PyG, for whole training steps and for single kernels.

The two take turns, and the median of the ratios is reported. Run it with a Python that has PyTorch, PyG
and SciPy. The exit status is 1 if a measurement failed or ran out of time. docs/peers.md has the method.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import ratio_report
from kernel_ratios import AGGREGATIONS, KernelComparison
from processes import Failure, output_of
from step_ratios import StepComparison

SCALES = ["mini", "small", "middle", "large"]
MODES = ["eager", "compile", "graphs", "compile+graphs"]
KERNELS = ["attention", *AGGREGATIONS]
TRAINING_SHARE = 0.8
PEER_PACKAGES = ["torch", "torch_geometric", "scipy"]


def missing_packages() -> list[str]:
    return [name for name in PEER_PACKAGES if not importlib.util.find_spec(name)]


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def duration(text: str) -> float:
    if not 0 < float(text) <= 1e6:
        raise ValueError
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a CSV of SMILES and labels")
    add("--target", help="its label column, where that is unclear")
    add("--only", choices=["steps", "kernels"], help="default: both")
    add("--out", type=Path, default=Path("runs/peers"), help="for ratios.json and ratios.png (%(default)s)")
    add("--graft", type=Path, default=Path("build/graft"), help="with export_graphs beside it (%(default)s)")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="default: cpu")
    add("--precision", choices=["fp32", "fp16"], default="fp32", help="default: fp32")
    add("--threads", type=count, default=len(os.sched_getaffinity(0)), help="default: all")
    add("--scales", nargs="+", choices=SCALES, default=["mini", "small", "large"], help="default: not middle")
    add("--rounds", type=count, default=3, help="turns that each side takes (%(default)s)")
    add("--time-limit", type=duration, default=3600, help="seconds in all (%(default)s)")
    add = parser.add_argument_group("steps").add_argument
    add("--batch-size", type=count, default=32, help="default: %(default)s")
    add("--modes", nargs="+", choices=MODES, help="default: all on a GPU, and eager and compile on the CPU")
    add("--regional", action="store_true", help="compile one block for all: sooner ready, perhaps slower")
    add("--seconds", type=duration, default=2, help="of a turn (%(default)s)")
    add = parser.add_argument_group("kernels").add_argument
    add("--kernels", nargs="+", choices=KERNELS, default=KERNELS, help="default: all")
    add("--kernel-batch-sizes", nargs="+", type=count, default=[128, 1024], help="default: 128 1024")
    add("--widths", nargs="+", type=count, default=[64, 512], help="of the aggregations (64 512)")
    add("--edges", type=Path, action="append", default=[], help="an edge list to aggregate over; repeatable")
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    args = parser.parse_args()
    args.modes = list(dict.fromkeys(args.modes or (MODES if args.device == "cuda" else MODES[:2])))
    args.scales = list(dict.fromkeys(args.scales))
    args.graft, args.data = args.graft.absolute(), args.data.absolute()
    args.exporter = args.graft.with_name("export_graphs")
    for program in (args.graft, args.exporter):
        if not (program.is_file() and os.access(program, os.X_OK)):
            parser.error(f"{program} is missing: run `make`, or name the program with --graft")
    for path in (args.data, *args.edges):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if missing := missing_packages():
        parser.error(f"{sys.executable} lacks {', '.join(missing)}")
    return args


def export(args: argparse.Namespace, path: Path) -> None:
    """Also tries the device, so that a wrong one is refused before any peer starts."""
    deadline = time.monotonic() + args.time_limit
    text = output_of(
        [args.exporter, args.data, *([args.target] if args.target else [])], args.threads, deadline
    )
    labelled = sum(any(y is not None for y in graph["labels"]) for graph in json.loads(text)["graphs"])
    if args.batch_size > (trained := math.floor(TRAINING_SHARE * labelled)):
        raise Failure(f"a batch of {args.batch_size} is more than the {trained} molecules to train on")
    path.write_text(text)
    trial = [args.graft, "train", args.data, *([f"--target={args.target}"] if args.target else [])]
    trial += ["--steps", 1, "--device", args.device, "--precision", args.precision]
    output_of([*trial, "--out", path.parent / "trial"], args.threads, deadline)


def write(report: dict, folder: Path) -> None:
    report["summary"] = ratio_report.summarise(report["steps"])
    (folder / "ratios.json").write_text(json.dumps(report, indent=1) + "\n")
    print(ratio_report.markdown(report), flush=True)
    (folder / "ratios.png").unlink(missing_ok=True)
    try:
        ratio_report.plot(report, folder / "ratios.png")
    except ImportError:
        print("No plot, since matplotlib is missing.")


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the peers are ended too
    parser = make_parser()
    args = parse_arguments(parser)
    deadline = time.monotonic() + args.time_limit
    report: dict = {"format_version": 1, "data": args.data.name, "hardware": None, "versions": {}}
    report |= {name: getattr(args, name) for name in ("device", "precision", "threads", "regional")}
    report |= {"steps": [], "kernels": []}
    with tempfile.TemporaryDirectory() as scratch:
        graphs = Path(scratch) / "graphs.json"
        try:
            if args.only != "kernels":
                export(args, graphs)
            args.out.mkdir(parents=True, exist_ok=True)
        except (Failure, OSError) as failure:
            parser.exit(2, f"{failure}\n")
        if args.only != "kernels":
            StepComparison(args, report, graphs).run(deadline - (0 if args.only else args.time_limit / 3))
    if args.only != "steps":
        KernelComparison(args, report).run(deadline)
    write(report, args.out)
    return int(any(row["status"] in ("failed", "timed out") for row in report["steps"] + report["kernels"]))


if __name__ == "__main__":
    sys.exit(main())
