"""Time and memory of whole commands on generated data, at a size and at a tenth of it. Needs NumPy.

Graphs are written as gzipped OGB folders, so reading them is measured too. Their degrees are heavy-tailed,
and most edges stay within a class. One node in a hundred is trained on, for one epoch.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CHUNK = 1 << 20
ROWS_PER_CLASS = 256  # of features, which the nodes draw from


@dataclass
class Shape:
    nodes: int
    edges: int
    features: int
    classes: int
    fanout: int


GRAPHS = {
    "arxiv": Shape(169_343, 1_166_243, 128, 40, 20),
    "products": Shape(2_449_029, 61_859_140, 100, 47, 15),
}
MOLECULES = 1_000_000


def write(path: Path, pieces: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.writelines(pieces)


def lines_of(*columns: np.ndarray) -> bytes:
    """Whole numbers under 10^9, as CSV."""
    powers = 10 ** np.arange(8, -1, -1, dtype=np.int32)
    values = np.stack(columns, 1).astype(np.int32)[:, :, None]
    text = np.full((len(values), len(columns), len(powers) + 1), ord(","), np.uint8)
    text[:, :, :-1] = np.where((values >= powers) | (powers == 1), values // powers % 10 + ord("0"), 0)
    text[:, -1, -1] = ord("\n")
    return text[text != 0].tobytes()


def edge_lines(shape: Shape, ids: np.ndarray, rng: np.random.Generator) -> Iterator[bytes]:
    for first in range(0, shape.edges, CHUNK):
        count = min(CHUNK, shape.edges - first)
        source = rng.integers(shape.nodes, size=count)
        target = (rng.random(count) ** 2 * (shape.nodes - shape.classes)).astype(np.int64)
        target += np.where(rng.random(count) < 0.7, (source - target) % shape.classes, 0)
        yield lines_of(ids[source], ids[target])


def feature_lines(shape: Shape, labels: np.ndarray, rng: np.random.Generator) -> Iterator[bytes]:
    centres = rng.normal(size=(shape.classes, 1, shape.features)) * 0.2
    values = centres + rng.normal(size=(shape.classes, ROWS_PER_CLASS, shape.features))
    pool = [",".join(f"{x:.6f}" for x in row).encode() + b"\n" for row in values.reshape(-1, shape.features)]
    picks = labels * ROWS_PER_CLASS + rng.integers(ROWS_PER_CLASS, size=shape.nodes)
    for first in range(0, shape.nodes, 4096):
        yield b"".join(pool[pick] for pick in picks[first : first + 4096])


def write_graph(folder: Path, shape: Shape) -> None:
    rng = np.random.default_rng(0)
    ids = rng.permutation(shape.nodes)  # by rank, so that hubs lie anywhere
    labels = np.argsort(ids) % shape.classes
    write(folder / "raw/edge.csv.gz", edge_lines(shape, ids, rng))
    write(folder / "raw/node-feat.csv.gz", feature_lines(shape, labels, rng))
    write(folder / "raw/node-label.csv.gz", [lines_of(labels)])
    write(folder / "raw/num-node-list.csv.gz", [b"%d\n" % shape.nodes])
    write(folder / "raw/num-edge-list.csv.gz", [b"%d\n" % shape.edges])
    parts = np.split(rng.permutation(shape.nodes), np.array([20, 21, 22]) * shape.nodes // 2000)
    for name, part in zip(("train", "valid", "test"), parts):
        write(folder / f"split/random/{name}.csv.gz", [lines_of(part)])


def molecule_lines(count: int) -> Iterator[bytes]:
    """Chains of five to seven rings and linkers."""
    pieces = ["c1ccc(cc1)", "C1CCN(CC1)", "c1ccc(nc1)", "c1ccc(s1)", "C(=O)N", "CC(O)", "C(F)C", "CCO", "C"]
    rng = np.random.default_rng(0)
    yield b"smiles,y\n"
    for _ in range(count):
        smiles = "".join(pieces[i] for i in rng.integers(len(pieces), size=rng.integers(5, 8))) + "C"
        yield f"{smiles},{int('s' in smiles)}\n".encode()


def measured(*command: object) -> dict:
    """The launcher is small, since a process's peak starts from that of the one that forked it."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.monotonic()
    kibibytes = subprocess.check_output([sys.executable, "-S", "-c", launcher, *map(str, command)])
    return {"seconds": time.monotonic() - start, "host_bytes": 1024 * int(kibibytes)}


def train_on_graph(graft: Path, work: Path, name: str, divisor: int) -> dict:
    full = GRAPHS[name]
    shape = Shape(full.nodes // divisor, full.edges // divisor, full.features, full.classes, full.fanout)
    data, run = work / f"{name}-{shape.nodes}", work / "run"
    if not (data / "split/random/test.csv.gz").exists():
        write_graph(data, shape)
    options = ["--fanout", shape.fanout, "--epochs", 1, "--profile", "--overwrite"]
    row = {"size": shape.nodes} | measured(graft, "train", data, "--out", run, *options)
    result = json.loads((run / "result.json").read_text())
    seconds = {entry["operation"]: entry["seconds"] for entry in result["profile"]}
    del seconds["upload"]  # nearly all of it is the dataset's, once
    preparing = sum(seconds[part] for part in ("sample", "gather", "shortest_paths", "proximity"))
    return row | {
        "epoch_seconds": result["runs"][0]["train_seconds"],
        "device_bytes": result["runs"][0]["device_bytes"],
        "sampling_and_encoding": preparing / sum(seconds.values()),
        "hardware": result["hardware"],
    }


def predict_molecules(graft: Path, work: Path, divisor: int) -> dict:
    data, run = work / f"molecules-{MOLECULES // divisor}.csv.gz", work / "run"
    write(data, molecule_lines(1000))
    measured(graft, "train", data, "--out", run, "--epochs", 1, "--overwrite")
    write(data, molecule_lines(MOLECULES // divisor))
    return {"size": MOLECULES // divisor} | measured(graft, "predict", run, data, "--out", os.devnull)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graft", type=Path, help="the program")
    parser.add_argument("work", type=Path, help="a folder for the data, which takes 2 GB")
    parser.add_argument("cases", nargs="+", choices=[*GRAPHS, "molecules"])
    options = parser.parse_args()
    for case in options.cases:
        tenth, whole = (
            train_on_graph(options.graft, options.work, case, divisor)
            if case in GRAPHS
            else predict_molecules(options.graft, options.work, divisor)
            for divisor in (10, 1)
        )
        growth = {key: whole[key] / tenth[key] for key in ("seconds", "host_bytes")}
        print(json.dumps({"case": case, "tenth": tenth, "whole": whole, "growth": growth}), flush=True)


if __name__ == "__main__":
    main()
