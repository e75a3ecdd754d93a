"""Runs of graft on one dataset, for the scripts that compare them."""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Iterable
from pathlib import Path

from processes import output_of

LONGEST_RUN = 1e6  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a CSV of SMILES and labels")
    parser.add_argument("--target", help="its label column, where that is unclear")
    parser.add_argument("--graft", type=Path, default=Path("build/graft"), help="default: %(default)s")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="default: cpu")


def output(command: list[object], threads: int) -> str:
    return output_of(command, threads, time.monotonic() + LONGEST_RUN)


def run(
    verb: str, args: argparse.Namespace, folder: Path, options: list[object], threads: int, ranks: int = 1
) -> dict:
    """Gives result.json."""
    command = [*(["mpirun", "-n", ranks] if ranks > 1 else []), args.graft.absolute(), verb, args.data]
    command += [f"--target={args.target}"] if args.target else []
    command += ["--device", args.device, "--threads", threads, "--out", folder, "--overwrite"]
    output([*command, *options], threads)
    return json.loads((folder / "result.json").read_text())


def print_ratios(rows: Iterable[tuple[str, list[float]]]) -> None:
    print("| ratio | median | range |\n|---|---|---|")
    for title, ratios in rows:
        spread = f"{min(ratios):.3g} to {max(ratios):.3g}"
        print(f"| {title} | {statistics.median(ratios):.3g} | {spread} |", flush=True)
