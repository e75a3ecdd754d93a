"""How much faster two one-thread workers, or two ranks, search than one. The sides take turns.

Options that are not listed here go to `graft search`. docs/search-study.md has the figures.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graft_runs
from processes import Failure


def search(args: argparse.Namespace, options: list[str], workers: int = 1, ranks: int = 1) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        result = graft_runs.run("search", args, folder, [*options, "--workers", workers], 1, ranks)
        trials = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
        return {
            "search": result["runs"][0]["search"]["seconds"],
            "whole command": result["seconds"],
            "findings": ([trial["curve"] for trial in trials], (folder / "model.safetensors").read_bytes()),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    graft_runs.add_arguments(parser)
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes (%(default)s)")
    parser.add_argument("--ranks", action="store_true", help="also two ranks, under MPICH's mpirun")
    args, options = parser.parse_known_args()
    ratios = defaultdict(list)
    try:
        for _ in range(args.rounds):
            alone = search(args, options)
            sides = {"two workers": [search(args, options, workers=2)]}
            if args.ranks:
                sides["two ranks"] = [search(args, options, ranks=2)]
            with ThreadPoolExecutor(2) as pool:
                sides["two unconnected searches"] = list(pool.map(search, [args] * 2, [options] * 2))
            for side, runs in sides.items():
                if any(run["findings"] != alone["findings"] for run in runs):
                    raise Failure(f"{side} gave other scores or another checkpoint than one worker")
                for part in ("search", "whole command"):
                    ratios[f"{side} over one, {part}"].append(sum(alone[part] / run[part] for run in runs))
    except (Failure, OSError) as failure:
        sys.exit(str(failure))
    graft_runs.print_ratios(ratios.items())


if __name__ == "__main__":
    main()
