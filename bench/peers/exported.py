"""The molecules that export_graphs printed, and batches of them that stand for a whole epoch."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from graphs import Graph

CANDIDATE_BATCHES = 512


class Exported:
    def __init__(self, path: Path):
        document = json.loads(path.read_text())
        self.task: str = document["task"]
        self.outputs: int = document["outputs"]
        self.vocab: dict = {name: document[name] for name in ("node_vocab", "edge_vocab")}
        labels = np.array([graph["labels"] for graph in document["graphs"]], float)
        if self.task == "regression":
            self.spread = np.nanstd(labels, 0)
            labels = (labels - np.nanmean(labels, 0)) / np.where(self.spread > 0, self.spread, 1)
        self.graphs = [self.graph_of(*pair) for pair in zip(document["graphs"], labels)]

    def graph_of(self, entry: dict, labels: np.ndarray) -> Graph:
        degrees = np.diff(entry["row_offsets"])
        edges = np.array([entry["sources"], np.repeat(np.arange(len(degrees)), degrees)], np.int64)
        codes = np.array(entry["codes"], np.int64).reshape(len(degrees), -1)
        dense = np.array(entry.get("dense", []), float).reshape(len(degrees), -1)
        edge_columns = len(self.vocab["edge_vocab"]) or 1  # a column of flags needs no vocabulary
        edge_codes = np.array(entry["edge_codes"], np.int64).reshape(-1, edge_columns)
        return Graph(codes, dense, edges, edge_codes, labels[None])

    def typical_batches(self, count: int, size: int) -> list[list[Graph]]:
        """Random batches at even quantiles of their largest graph, which sets the cost of padding.

        So a few batches cost on average what an epoch's do, which a few drawn blindly would not.
        """
        graphs = [graph for graph in self.graphs if not np.isnan(graph.target).all()]
        nodes = np.array([len(graph.codes) for graph in graphs])
        rng = np.random.default_rng(0)
        drawn = [rng.choice(len(graphs), size, replace=False) for _ in range(CANDIDATE_BATCHES)]
        drawn.sort(key=lambda batch: nodes[batch].max())
        ranks = (2 * rng.permutation(count) + 1) * len(drawn) // (2 * count)
        return [[graphs[index] for index in drawn[rank]] for rank in ranks]
