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
        def table(name: str, vocab: str) -> np.ndarray:
            return np.array(entry[name], np.int64).reshape(-1, len(self.vocab[vocab]))

        degrees = np.diff(entry["row_offsets"])
        edges = np.array([entry["sources"], np.repeat(np.arange(len(degrees)), degrees)], np.int64)
        no_dense = np.zeros((len(degrees), 0))
        return Graph(
            table("codes", "node_vocab"), no_dense, edges, table("edge_codes", "edge_vocab"), labels[None]
        )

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
