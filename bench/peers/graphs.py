"""Graphs, their structural encodings (docs/model.md) and padded batches, by NumPy and SciPy."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor

LE_DIM = 8
SVD_DIM = 4
PEM_HOPS = 4
RWSE_STEPS = 16
UNREACHABLE = 255


@dataclass
class Graph:
    codes: np.ndarray  # [n, categorical columns]
    dense: np.ndarray  # [n, real columns]
    edges: np.ndarray  # [2, e]: source, target; no self loops, no repeats
    edge_codes: np.ndarray  # [e, categorical columns]
    target: np.ndarray  # [1 or n, label columns]

    @cached_property
    def encodings(self) -> dict[str, np.ndarray]:
        return encode(len(self.codes), self.edges)


def first_columns(matrix: np.ndarray, count: int) -> np.ndarray:
    matrix = matrix[:, :count]
    return np.pad(matrix, ((0, 0), (0, count - matrix.shape[1])))


def encode(n: int, edges: np.ndarray) -> dict[str, np.ndarray]:
    a = np.zeros((n, n))
    a[edges[0], edges[1]] = 1
    both = np.maximum(a, a.T)
    hops = shortest_path(both, unweighted=True)

    degree = both.sum(1)
    scale = np.divide(1, np.sqrt(degree), out=np.zeros(n), where=degree > 0)
    _, vectors = np.linalg.eigh(np.eye(n) - scale[:, None] * both * scale)
    u, sigma, vt = np.linalg.svd(a + np.eye(n))
    walk = (both + np.eye(n)) / (degree + 1)[:, None]
    plain_walk = both * (scale**2)[:, None]
    returns = [np.linalg.matrix_power(plain_walk, k + 1).diagonal() for k in range(RWSE_STEPS)]
    return {
        "distance": np.where(np.isinf(hops), UNREACHABLE, np.minimum(hops, 254)).astype(np.uint8),
        "proximity": np.stack([np.linalg.matrix_power(walk, k) for k in range(PEM_HOPS)], -1),
        "le": first_columns(vectors[:, 1:], LE_DIM),
        "svd": np.hstack([first_columns(m * np.sqrt(sigma), SVD_DIM) for m in (u, vt.T)]),
        "rwse": np.stack(returns, -1),
        "in_degree": a.sum(0).astype(np.int64),
        "out_degree": a.sum(1).astype(np.int64),
    }


@dataclass
class Batch:
    """Nodes are packed end to end; only the pairwise tensors are padded to the largest graph."""

    sizes: Tensor
    graph: Tensor  # each node's graph
    slot: Tensor  # each node's row in the padded [graphs * n] layout
    edges: Tensor
    edge_slot: Tensor  # each edge's (query = target, key = source) cell in [graphs * n * n]
    distance: Tensor
    proximity: Tensor
    padding: Tensor  # keys past a graph's end; a padding query sees itself alone
    codes: Tensor
    dense: Tensor
    edge_codes: Tensor
    target: Tensor
    le: Tensor
    svd: Tensor
    rwse: Tensor
    in_degree: Tensor
    out_degree: Tensor

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]

    def to(self, device: str) -> Batch:
        return Batch(*(tensor.to(device) for tensor in self.tensors()))

    def clone(self) -> Batch:
        return Batch(*(tensor.clone() for tensor in self.tensors()))


def collate(graphs: list[Graph], dtype: torch.dtype = torch.float32) -> Batch:
    sizes = np.array([len(g.codes) for g in graphs])
    n, starts = sizes.max(), np.cumsum(sizes) - sizes
    distance = np.zeros((len(graphs), n, n), np.int64)
    proximity = np.zeros((len(graphs), n, n, PEM_HOPS))
    padding = np.tile(~np.eye(n, dtype=bool), (len(graphs), 1, 1))
    for i, (g, size) in enumerate(zip(graphs, sizes)):
        distance[i, :size, :size] = g.encodings["distance"]
        proximity[i, :size, :size] = g.encodings["proximity"]
        padding[i, :size, :size] = False

    arrays = {
        "sizes": sizes,
        "graph": np.repeat(np.arange(len(graphs)), sizes),
        "slot": np.concatenate([i * n + np.arange(size) for i, size in enumerate(sizes)]),
        "edges": np.hstack([g.edges + start for g, start in zip(graphs, starts)]),
        "edge_slot": np.concatenate([(i * n + g.edges[1]) * n + g.edges[0] for i, g in enumerate(graphs)]),
        "distance": distance,
        "proximity": proximity,
        "padding": padding,
    }
    for name in ("codes", "dense", "edge_codes", "target"):
        arrays[name] = np.concatenate([getattr(g, name) for g in graphs])
    for name in ("le", "svd", "rwse", "in_degree", "out_degree"):
        arrays[name] = np.concatenate([g.encodings[name] for g in graphs])
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return Batch(**{name: t.to(dtype) if t.is_floating_point() else t for name, t in tensors.items()})
