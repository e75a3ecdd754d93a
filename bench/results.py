"""Runs the cells of recipes.toml, and writes their table. Run again, it goes on where it stopped.

    python3 bench/results.py DATA_FOLDER
    python3 bench/results.py DATA_FOLDER 'bbbp/*' '*/gin' --device cuda

A cell's folder has its config in recipe.json, which `graft train --config` or `graft search --config` takes.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import Failure, failure_of
from recipes import RECIPES, Recipes, config_of

HEADER = "| dataset | model | metric | test | validation | seeds | epochs | seconds a seed | hardware |"


def result_of(folder: Path, options: dict) -> dict | None:
    """Unless the recipe has changed since."""
    files = [folder / "options.json", folder / "run/result.json"]
    if not all(file.exists() for file in files) or json.loads(files[0].read_text()) != options:
        return None
    return json.loads(files[1].read_text())


def run_cell(args: argparse.Namespace, cell: str, options: dict) -> bool:
    folder = args.out / cell
    if result_of(folder, options):
        return True
    try:
        recipe = folder / "recipe.json"
        # An unfinished run goes on only with the threads that it began with.
        threads = (
            json.loads(recipe.read_text())["threads"] if (folder / "run/resume").exists() else args.threads
        )
        config = config_of(options, args.data, args.out) | {"threads": threads}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "options.json").unlink(missing_ok=True)
        recipe.write_text(json.dumps(config, indent=2) + "\n")
        command = [args.graft.absolute(), options["command"], "--config", recipe]
        command += ["--device", args.device, "--out", folder / "run", "--overwrite"]
        print(f"{cell}: running; its progress is in {folder / 'log.txt'}", file=sys.stderr)
        with open(folder / "log.txt", "a") as log:
            status = subprocess.run(command, stdout=log, stderr=log).returncode
        if status != 0:
            raise failure_of(status, (folder / "log.txt").read_text(errors="replace"))
        (folder / "options.json").write_text(json.dumps(options))
        return True
    except (Failure, OSError) as failure:
        print(f"{cell}: {failure}", file=sys.stderr)
        return False


def spread(result: dict, part: str) -> str:
    mean, deviation = result[part], result[f"{part}_deviation"]
    if mean is None:
        return "undefined"
    digits = 4 if mean < 0.1 else 3 if mean < 10 else 1
    return f"{mean:.{digits}f}" + ("" if deviation is None else f" ± {deviation:.{digits}f}")


def row_of(cell: str, result: dict | None) -> str:
    cells = ["", "not run", "", "", "", "", ""]
    if result:
        runs = result["runs"]
        epochs = statistics.mean(run["epochs"] for run in runs)
        seconds = statistics.mean(
            run["train_seconds"] + run.get("search", {}).get("seconds", 0) for run in runs
        )
        cells = [result["metric"], spread(result, "test"), spread(result, "valid"), str(len(runs))]
        cells += [f"{epochs:.0f}", f"{seconds:.0f}", result["hardware"]]
    return f"| {' | '.join([*cell.split('/'), *cells])} |"


def tables_of(recipes: Recipes, out: Path) -> str:
    lines = []
    for title, cells in recipes.tables().items():
        lines += [f"## {title}", "", HEADER, "|---" * (HEADER.count("|") - 1) + "|"]
        lines += [row_of(cell, result_of(out / cell, recipes.options(cell))) for cell in cells] + [""]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, help="a folder with the datasets, at any depth")
    add("cells", nargs="*", default=["*"], help="patterns of dataset/model, run in this order (default: all)")
    add("--out", type=Path, default=Path("runs/results"), help="default: %(default)s")
    add("--recipes", type=Path, default=RECIPES, help="default: recipes.toml, beside this script")
    add("--graft", type=Path, default=Path("build/graft"), help="default: %(default)s")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="default: %(default)s")
    add("--jobs", type=int, default=1, help="cells at a time (default: %(default)s)")
    add("--threads", type=int, help="of each (default: its share of the cores)")
    args = parser.parse_args()
    args.threads = args.threads or max(1, len(os.sched_getaffinity(0)) // args.jobs)
    recipes = Recipes(args.recipes)
    known = [cell for cells in recipes.tables().values() for cell in cells]
    chosen: dict[str, dict] = {}
    for pattern in args.cells:
        if not (cells := fnmatch.filter(known, pattern.lower())):
            parser.error(f"no cell matches {pattern}; the cells are {', '.join(known)}")
        chosen |= {cell: recipes.options(cell) for cell in cells}

    args.out.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(args.jobs)
    try:
        succeeded = list(pool.map(lambda cell: run_cell(args, cell, chosen[cell]), chosen))
    finally:
        pool.shutdown(cancel_futures=True)
        (args.out / "results.md").write_text(tables_of(recipes, args.out))
    print(tables_of(recipes, args.out))
    sys.exit(0 if all(succeeded) else 1)


if __name__ == "__main__":
    main()
