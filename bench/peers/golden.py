"""Write golden cases to a folder: a batch, weights, and the oracle's outputs and gradients.

One safetensors file per case, computed in float64 and stored as float32 (docs/testing.md lists the
tensors). The cases hold every pair of topology and combination, and of GNN and combination. Later ones have
sparse features and class weights: plain GNNs, and neighbourhoods that a wide fanout takes whole. The last
have top-K.
"""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from graphs import Batch, Graph, collate
from model import COMBINATIONS, TOPOLOGIES, Config, GraphTransformer, loss_of, parse_arch

GNNS = ["gcn", "sage", "gat", "gatv2", "gin", "none", "gine"]
PES = ["none", "le", "svd", "dc", "le+svd", "le+dc", "svd+dc", "le+svd+dc"]
ATTNS = ["pem+se+mask", "se+mask", "pem+mask", "pem+se", "mask", "se", "pem", "none"]
TASKS = [("binary", "mean"), ("mse", "sum"), ("multiclass", "node"), ("mae", "mean"), ("multiclass", "mean")]
OUTPUTS = 3
SMALL_CASES = len(GNNS) * len(COMBINATIONS)
FULL_WIDTH = [  # the widths that the specialised kernels take
    ((2, 64, 4, 5, 64), "topology=vanilla,combine=alternate,gnn=gin,pe=dc,attn=pem+se"),
    ((2, 80, 8, 10, 80), "topology=residual,combine=parallel,gnn=gat,pe=le,attn=pem+se+mask"),
    ((1, 128, 8, 16, 128), "topology=gcnii,combine=alternate,gnn=gcn,pe=svd,attn=pem+se"),
]
SPARSE = [  # whether it is plain, its readout and its genes
    (True, "node", "topology=vanilla,gnn=gcn,pe=none,attn=none"),
    (True, "mean", "topology=jk,gnn=sage,pe=dc,attn=none"),
    (True, "node", "topology=residual,gnn=gat,pe=none,attn=none"),
    (True, "root", "topology=gcnii,gnn=gatv2,pe=le,attn=none"),
    (True, "root", "topology=vanilla,gnn=gin,pe=none,attn=none"),
    (False, "root", "topology=jk,combine=parallel,gnn=gine,pe=le+svd+dc+rwse,attn=pem+se"),
    (False, "root", "topology=vanilla,combine=alternate,gnn=gat,pe=dc,attn=pem+mask"),
]
DENSE_CASES = SMALL_CASES + len(FULL_WIDTH)
TOP_K = [(5, "topology=vanilla,combine=alternate,gnn=gin"), (9, "topology=residual,combine=parallel,gnn=gat")]
FIRST_TOP_K = DENSE_CASES + len(SPARSE)
CLASS_WEIGHTS = [0.9, 0.3, 0.8]
DEPTH = 2


def awkward_graphs(rng: np.random.Generator) -> list[tuple[int, np.ndarray]]:
    def undirected(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.array([np.r_[source, target], np.r_[target, source]])

    directed = (rng.random((11, 11)) < 0.2) & ~np.eye(11, dtype=bool)
    return [
        (1, np.zeros((2, 0), np.int64)),  # one node
        (6, undirected(np.array([0, 1, 3]), np.array([1, 2, 4]))),  # three components
        (24, undirected(np.arange(23), np.arange(1, 24))),  # a path longer than the distance table
        (66, undirected(np.zeros(65, np.int64), np.arange(1, 66))),  # a hub past the degree table
        (11, np.array(directed.nonzero())),
    ]


def labels(rng: np.random.Generator, task: str, rows: int) -> np.ndarray:
    if task == "multiclass":
        values = rng.integers(OUTPUTS, size=(rows, 1)).astype(float)
    else:
        values = rng.normal(size=(rows, OUTPUTS))
        values = (values > 0).astype(float) if task == "binary" else values
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def genes(index: int) -> str:
    gnn = GNNS[index // 3]
    pe = PES[index * 3 % 8] + ("+rwse" if gnn == "gine" else "")
    return (
        f"topology={TOPOLOGIES[index % 4]},combine={COMBINATIONS[index % 3]},gnn={gnn},"
        f"pe={pe},attn={ATTNS[(index + index // 8) % 8]}"
    )


def one_graph(rng: np.random.Generator, directed: bool) -> tuple[int, np.ndarray]:
    joined = np.triu(rng.random((30, 30)) < 0.1, 1)
    joined[0] = False  # a node on its own
    return 30, np.array(
        (joined | (joined.T & (rng.random(joined.shape) < (0.3 if directed else 1)))).nonzero()
    )


def neighbourhoods(graph: Graph) -> Batch:
    """Each node's ball, root first, with node encodings and degrees that are the whole graph's."""
    whole = collate([graph], torch.float64)
    balls, parts = [], []
    for root, hops in enumerate(graph.encodings["distance"]):
        nodes = np.r_[root, np.flatnonzero((hops > 0) & (hops <= DEPTH))]
        place = np.full(len(hops), -1)
        place[nodes] = np.arange(len(nodes))
        inside = (place[graph.edges] >= 0).all(0)
        edges, target = place[graph.edges[:, inside]], graph.target[root : root + 1]
        parts.append(
            Graph(
                codes=graph.codes[nodes],
                dense=graph.dense[nodes],
                edges=edges,
                edge_codes=graph.edge_codes[inside],
                target=target,
            )
        )
        balls.append(nodes)
    batch = collate(parts, torch.float64)
    for name in ("le", "svd", "rwse", "in_degree", "out_degree"):
        setattr(batch, name, getattr(whole, name)[np.concatenate(balls)])
    return batch


def write_case(index: int, folder: Path) -> None:
    rng = np.random.default_rng(index)
    torch.manual_seed(index)
    task, readout = TASKS[index % len(TASKS)]
    plain, sparse, size = False, DENSE_CASES <= index < FIRST_TOP_K, (3, 12, 2, 5, 20)
    top_k = 0
    if index >= FIRST_TOP_K:
        top_k, arch = TOP_K[index - FIRST_TOP_K]
    elif sparse:
        task, (plain, readout, arch) = "multiclass", SPARSE[index - DENSE_CASES]
    elif index >= SMALL_CASES:
        size, arch = FULL_WIDTH[index - SMALL_CASES]
    else:
        arch = genes(index)
    config = Config(
        OUTPUTS,
        size=size,
        readout=readout,
        mask_hops=2 + index % 2,
        node_vocab=[7, 3],
        node_dense=70 if sparse else 5,
        plain=plain,
        top_k=top_k,
        edge_vocab=[4, 2],
        **parse_arch(arch),
    )
    graphs = [
        Graph(
            codes=rng.integers(config.node_vocab, size=(n, 2)),
            dense=rng.normal(size=(n, config.node_dense)).astype(np.float32),
            edges=edges,
            edge_codes=rng.integers(config.edge_vocab, size=(edges.shape[1], 2)),
            target=labels(rng, task, n if readout in ("node", "root") else 1),
        )
        for n, edges in ([one_graph(rng, index % 2 == 1)] if readout == "root" else awkward_graphs(rng))
    ]
    for graph in graphs if sparse else []:
        graph.dense *= rng.random(graph.dense.shape) < 0.05
    batch = collate(graphs, torch.float64)
    model = GraphTransformer(config)
    for parameter in model.parameters():  # no zero bias or unit gain to hide behind
        parameter.data += 0.7 / size[1] ** 0.5 * torch.randn_like(parameter)
    output = model.double()(neighbourhoods(graphs[0]) if readout == "root" else batch)
    loss = loss_of(task, output, batch.target, torch.tensor(CLASS_WEIGHTS).double() if sparse else None)
    loss.backward()

    tensors = {"output": output, "loss": loss.reshape(1)}
    for name in ("sizes", "edges", "codes", "dense", "edge_codes", "target", "le", "svd", "rwse"):
        tensors[f"batch.{name}"] = getattr(batch, name)
    for name in () if sparse else ("distance", "proximity"):
        tensors[f"batch.{name}"] = torch.cat(
            [torch.from_numpy(g.encodings[name]).flatten(0, 1) for g in graphs]
        )
    for name, parameter in model.named_parameters():
        tensors[f"weight.{name}"], tensors[f"gradient.{name}"] = parameter, parameter.grad
    stored = {torch.float64: torch.float32, torch.int64: torch.int32, torch.uint8: torch.uint8}
    extras = {"sparse": True, "class_weights": CLASS_WEIGHTS, "depth": DEPTH} if sparse else {}
    save_file(
        {name: t.detach().to(stored[t.dtype]).contiguous() for name, t in tensors.items()},
        folder / f"case{index:02}.safetensors",
        {"config": json.dumps(asdict(config) | {"arch": arch, "loss": task} | extras)},
    )


if __name__ == "__main__":
    for case in range(FIRST_TOP_K + len(TOP_K)):
        write_case(case, Path(sys.argv[1]))
