"""Runs libFuzzer on each target, from small valid inputs. Usage: run.py BUILD SECONDS [TARGET]...

Corpora and failing inputs stay under BUILD/fuzz. readers.cpp gives the order of each target's files.
"""

import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
TYPES = {"<i4": "i", "<i8": "q", "<f4": "f", "<f8": "d", "|u1": "B", "|b1": "?", "<U1": "I"}


def joined(*files: str | bytes) -> bytes:
    return b"\f".join(file.encode() if isinstance(file, str) else file for file in files)


def npy(kind: str, *values: float, shape: tuple[int, ...] = ()) -> bytes:
    header = repr({"descr": kind, "fortran_order": False, "shape": shape or (len(values),)}).encode() + b"\n"
    data = struct.pack(f"<{len(values)}{TYPES[kind]}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def tu_seeds() -> list[bytes]:
    seeds = []
    for folder in (FIXTURES / "inputs/tu").glob("*/"):
        names = ("A", "graph_indicator", "graph_labels", "node_labels")
        files = [folder / f"{folder.name}_{name}.txt" for name in names]
        seeds.append(joined(*(file.read_bytes() for file in files if file.exists())))
    return [
        *seeds,
        joined("1, 2\n", "1\n1\n2\n3\n", "", "", "4\n", "0.5;1\n1,5;2\n0;0\n1;1\n", "1.5\n2\n3\n"),
    ]


def npz_seeds() -> list[bytes]:
    edges = [npy("<f4", 1, 1, 1), npy("<i4", 1, 2, 0), npy("<i4", 0, 2, 3, 3, 3), npy("<i8", 4, 4)]
    sparse = [npy("<f8", 1, 0.5), npy("<i4", 7, 150), npy("<i8", 0, 1, 1, 2, 2), npy("<i8", 4, 200)]
    named = [npy("|u1", 0, 1, 0, 1), npy("<U1", 97, 98), npy("<U1", 119, 120, 121, 122)]
    return [
        joined(*edges, *sparse, *named),
        joined(*edges, *[""] * 4, *named, npy("<f4", *range(8), shape=(4, 2))),
    ]


def seeds_of(target: str) -> list[bytes]:
    split = ["0\n1\n", "2\n", "3\n"]
    graphs = [
        "2\n1\n2\n1\n",
        "1\n0\n2\n0\n",
        "0,1\n0,1\n1,1\n",
        "0,1\n1,1\n2,0\n0,0\n1,1\n3,1\n",
        "1\n0\n2\n",
    ]
    mapping = "a,b,smiles,mol_id\n0,1,CC,\n1,,C,\n0,0,CO,\n1,1,N,\n"
    masks = [npy("|b1", 1, 1, 0, 0), npy("|u1", 0, 0, 1, 0), npy("|b1", 0, 0, 0, 1)]
    nodes = "Title\nid;age;town;split;label\na;1,5;x;train;p\nb;;y;train;q\nc;3;x;val;p\nd;4;y;test;q\n;1\n"
    return {
        "smiles": [file.read_bytes() for file in FIXTURES.glob("inputs/l*/*.csv")]
        + [joined("smiles,y\nCC,0\nc1ccccc1,1\nC(,0\nCO,0\nN,1\n", "train,val,test\n0,3,4.0\n1,,\n")],
        "node-table": [
            joined(nodes, 'source,target,weight\na,b,1\n"c",a,2\nd,e,1\n'),
            joined("35\t0\t1\tx\n7\t1\t0\ty\n9\t1\t1\tx\n11\t0\t0\ty\n", "35\t7\n9 007\n11\t35.0\n"),
        ],
        "edge-list": [
            (FIXTURES / "inputs/edge_list/sparse_ids.txt").read_bytes(),
            b",from,to\n0,a,b\n1,b,c\n",
            b"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n1 2\n2 3\n",
        ],
        "tu": tu_seeds(),
        "ogb": [
            joined(
                *graphs, "0,1\n1,\n0,0\n1,1\n", "", *split, mapping, '{"directed": true, "task": "binary"}'
            ),
            joined(*graphs, "", "0\n1\n2\n0\n1\n2\n", *split),
            joined("4\n", "2\n", "0,1\n3,2\n", "0.5,1\n1e3,0\n0,0\n-2,1\n", "", "", "0\n1\n0\n1\n", *split),
        ],
        "npz": npz_seeds(),
        "geom-gcn": [
            joined(
                f"node_id\t{heading}\tlabel\n0\t0,1\t0\n2\t1,2\t1\n1\t0,1\t1\n3\t1,3\t0\n",
                "a\tb\n0\t1\n",
                *masks,
            )
            for heading in ("feature", "feature(feature_amount:5)")
        ],
        "checkpoint": [file.read_bytes() for file in FIXTURES.glob("format-*/model.safetensors")],
    }[target]


def fuzz(build: Path, seconds: int, target: str) -> bool:
    corpus = build / "fuzz" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds_of(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    # Inputs are a few kilobytes, so none should need much memory or time.
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]
    command = [str(build / "tests/fuzz/graft_fuzz"), str(corpus), f"-artifact_prefix={corpus}-", *limits]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        environment = os.environ | {"GRAFT_FUZZ": target, "TMPDIR": scratch}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    print(f"{target}:", *done.stderr.splitlines()[-40 if done.returncode else -1 :], sep="\n", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    targets = sys.argv[3:] or "smiles node-table edge-list tu ogb npz geom-gcn checkpoint".split()
    sys.exit(0 if all([fuzz(Path(sys.argv[1]), int(sys.argv[2]), target) for target in targets]) else 1)
