"""Trains every architecture of a space with two seeds on one split, and writes their learning curves.

    python3 bench/search_table.py esol delaney-processed.csv

A run that is stopped goes on from the rows that the table already has.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from graft_runs import output

SEEDS = 2
GENES = {
    "topology": ["vanilla", "jk", "residual", "gcnii"],
    "combine": ["before", "alternate", "parallel"],
    "gnn": ["gcn", "sage", "gat", "gatv2", "gin", "none"],
    "pe": ["none", "le+svd+dc"],
    "attn": ["none", "pem", "se", "mask", "pem+se", "pem+mask", "se+mask", "pem+se+mask"],
    "scale": ["mini"],
}


@dataclass
class Recipe:
    genes: dict[str, list[str]]
    epochs: int
    data_options: list[str]
    split_options: list[str]


RECIPES = {
    "esol": Recipe(GENES, 25, ["--target=measured log solubility in mols per litre"], ["--split=random"]),
    "molbace": Recipe(
        GENES | {"attn": ["none", "pem+se+mask"]}, 12, [], ["--split=stratified", "--ratios=60/20/20"]
    ),
}


def architectures(genes: dict[str, list[str]]) -> list[str]:
    """`combine` has no effect without a GNN, so its first value stands for all."""
    codes = [dict(zip(genes, values)) for values in itertools.product(*genes.values())]
    models = [code for code in codes if code["gnn"] != "none" or code["combine"] == genes["combine"][0]]
    return [",".join(f"{gene}={value}" for gene, value in model.items()) for model in models]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_split(train: list[object], recipe: Recipe, path: Path) -> None:
    """That of seed 0, as a file, so that the other seed does not draw its own."""
    run = path.parent / "split"
    output([*train, *recipe.split_options, "--steps=1", "--out", run], 1)
    if json.loads((run / "result.json").read_text())["skipped"]:
        raise SystemExit("the data has rows that graft skips; remove them first")
    parts = [row["part"] for row in rows_of(run / "split.csv")]
    names = ["train", "valid", "test"]
    columns = [[row for row, part in enumerate(parts) if part == name] for name in names]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([names, *itertools.zip_longest(*columns)])


def measure(train: list[object], architecture: str) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        output([*train, "--arch", architecture, "--repeat", SEEDS, "--out", scratch], 1)
        result = json.loads(Path(scratch, "result.json").read_text())
        rows = []
        for run in result["runs"]:
            history = rows_of(Path(scratch, f"seed-{run['seed']}" if run["seed"] else "", "history.csv"))
            row = {key: run[key] for key in ("arch", "seed", "parameters")}
            row |= {"metric": result["metric"], "test": f"{run['test']:.4f}"}
            scores = [float(epoch[f"valid_{result['metric']}"]) for epoch in history]
            rows.append(row | {f"valid_{epoch}": f"{score:.4f}" for epoch, score in enumerate(scores, 1)})
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("data", type=Path, help="ESOL's CSV, or the folder of ogbg-molbace")
    parser.add_argument("--out", type=Path, help="default: bench/search/RECIPE.csv")
    parser.add_argument("--graft", type=Path, default=Path("build/graft"), help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=2, help="one-thread runs at a time (default: 2)")
    parser.add_argument("--limit", type=int, help="stop after this many more architectures")
    args = parser.parse_args()
    recipe = RECIPES[args.recipe]
    table = args.out or Path(__file__).parent / "search" / f"{args.recipe}.csv"
    done = {row["arch"] for row in rows_of(table)} if table.exists() else set()
    wanted = architectures(recipe.genes)
    random.Random(0).shuffle(wanted)  # so that a part of the table is a fair sample
    left = [architecture for architecture in wanted if architecture not in done][: args.limit]

    train = [args.graft.absolute(), "train", args.data, *recipe.data_options]
    train += ["--device=cpu", "--threads=1", "--sharpness-draws=0"]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        write_split(train, recipe, Path(scratch, "parts.csv"))
        train += ["--split-file", Path(scratch, "parts.csv"), "--epochs", recipe.epochs]
        for rows in pool.map(lambda architecture: measure(train, architecture), left):
            with table.open("a", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
                if file.tell() == 0:
                    writer.writeheader()
                writer.writerows(rows)
            done.add(str(rows[0]["arch"]))
            print(f"{len(done)} of {len(wanted)}: {rows[0]['arch']}", flush=True)


if __name__ == "__main__":
    main()
