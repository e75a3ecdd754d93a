"""Molecules as graphs with OGB's atom and bond features, from a CSV or an OGB folder."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from graphs import Graph

VOCAB: dict = {"node_vocab": [119, 5, 12, 12, 10, 6, 6, 2, 2], "edge_vocab": [5, 6, 2]}
# Importing ogb would otherwise ask the package index for its version.
sys.modules["outdated"] = None  # type: ignore[assignment]


def molecule(smiles: str, target: np.ndarray) -> Graph | None:
    from ogb.utils.mol import smiles2graph  # here, so that OGB folders need neither ogb nor RDKit
    from rdkit import Chem, RDLogger

    RDLogger.DisableLog("rdApp.*")
    parsed = Chem.MolFromSmiles(smiles) if isinstance(smiles, str) else None
    if parsed is None:
        return None
    g = smiles2graph(Chem.MolToSmiles(parsed))
    return Graph(g["node_feat"], np.zeros((g["num_nodes"], 0)), g["edge_index"], g["edge_feat"], target[None])


def read_table(path: Path, targets: list[str]) -> list[Graph]:
    table = pd.read_csv(path)
    column = next(name for name in table.columns if name.lower() in ("smiles", "mol"))
    graphs = (molecule(s, y) for s, y in zip(table[column], table[targets].to_numpy(float)))
    return [g for g in graphs if g]


def read_ogb(folder: Path) -> list[Graph]:
    def raw(name: str) -> np.ndarray:
        return pd.read_csv(folder / "raw" / f"{name}.csv.gz", header=None, skip_blank_lines=False).to_numpy()

    def per_graph(name: str, counts: str) -> list[np.ndarray]:
        return np.split(raw(name), raw(counts)[:-1, 0].cumsum())

    parts = zip(
        per_graph("node-feat", "num-node-list"),
        per_graph("edge", "num-edge-list"),
        per_graph("edge-feat", "num-edge-list"),
        raw("graph-label").astype(float),
    )
    return [
        Graph(x, np.zeros((len(x), 0)), np.hstack([e.T, e.T[::-1]]), np.vstack([f, f]), y[None])
        for x, e, f, y in parts
    ]


def read_molecules(path: Path, targets: list[str]) -> list[Graph]:
    return read_ogb(path) if path.is_dir() else read_table(path, targets)
