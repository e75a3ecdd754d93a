"""Runs of graft on one dataset, for the scripts that compare them."""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from processes import Failure, Peer, output_of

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


def export(args: argparse.Namespace, folder: Path, *options: str) -> str:
    """Writes the data for a peer, and gives the file."""
    exporter = args.graft.absolute().with_name("export_graphs")
    graphs = folder / "graphs.json"
    graphs.write_text(
        output([exporter, args.data, *([args.target] if args.target else []), *options], args.threads)
    )
    return str(graphs)


def over_peer(args: argparse.Namespace, script: str, job: dict, our_run: Callable[[], dict]) -> list[float]:
    """graft's speed over the peer's, in each of the rounds in which they take turns."""
    deadline = time.monotonic() + LONGEST_RUN
    ratios = []
    with contextlib.closing(Peer(script, job | {"device": args.device}, args.threads)) as peer:
        peer.ready(deadline)
        for _ in range(args.rounds):
            ours, theirs = our_run(), peer.ask({"seconds": args.seconds}, deadline)
            if theirs["parameters"] != ours["parameters"]:
                raise Failure(f"the peer has {theirs['parameters']} weights, not {ours['parameters']}")
            ratios.append(ours["graphs_per_second"] / theirs["graphs_per_second"])
    return ratios


def print_ratios(rows: Iterable[tuple[str, list[float]]]) -> None:
    print("| ratio | median | range |\n|---|---|---|")
    for title, ratios in rows:
        spread = f"{min(ratios):.3g} to {max(ratios):.3g}"
        print(f"| {title} | {statistics.median(ratios):.3g} | {spread} |", flush=True)
