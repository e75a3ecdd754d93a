"""Batches padded to a few static shapes, as CUDA graphs need, with the same loss and gradients.

The spare nodes and edges all belong to one extra graph, which has no label and no edge to any other.
The readout must be `mean` or `sum`.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from graphs import Batch

SIDE_STEP = 8
NODE_FIELDS = ("codes", "dense", "le", "svd", "rwse", "in_degree", "out_degree")


@dataclass(frozen=True, order=True)
class Bucket:
    side: int  # of each graph's square of pairs
    nodes: int
    edges: int


def buckets_of(batches: list[Batch]) -> list[Bucket]:
    """Each batch's bucket. A bucket is as tight as its batches allow, which favours the peer."""
    sides = [-(-batch.distance.shape[1] // SIDE_STEP) * SIDE_STEP for batch in batches]

    def bucket(side: int) -> Bucket:
        members = [batch for batch, own in zip(batches, sides) if own == side]
        return Bucket(side, max(len(b.codes) for b in members) + 1, max(len(b.edge_codes) for b in members))

    return [bucket(side) for side in sides]


def pad(batch: Batch, bucket: Bucket) -> Batch:
    graphs, old_side = batch.distance.shape[:2]
    nodes, side = len(batch.codes), bucket.side
    spare_nodes = torch.arange(bucket.nodes - nodes)
    spare_edges = torch.arange(bucket.edges - len(batch.edge_codes))

    def grown(tensor: Tensor, *lengths: int, value: float = 0) -> Tensor:
        """With its first dimensions at these lengths."""
        extra = [new - old for new, old in zip(lengths, tensor.shape)] + [0] * (tensor.dim() - len(lengths))
        return F.pad(tensor, [amount for more in reversed(extra) for amount in (0, more)], value=value)

    def row(old_row: Tensor) -> Tensor:
        return old_row // old_side * side + old_row % old_side

    # Spare entries are spread out, since a GPU serialises additions to one address.
    loops = (nodes + spare_edges % len(spare_nodes)).expand(2, -1)
    cells = row(batch.edge_slot // old_side) * side + batch.edge_slot % old_side
    return Batch(
        sizes=grown(batch.sizes, graphs + 1, value=len(spare_nodes)),
        graph=grown(batch.graph, bucket.nodes, value=graphs),
        slot=torch.cat([row(batch.slot), graphs * side + spare_nodes % side]),
        edges=torch.cat([batch.edges, loops], 1),
        edge_slot=torch.cat([cells, graphs * side**2 + spare_edges % side**2]),
        distance=grown(batch.distance, graphs + 1, side, side),
        proximity=grown(batch.proximity, graphs + 1, side, side),
        padding=grown(batch.padding, graphs + 1, side, side, value=True) & ~torch.eye(side, dtype=torch.bool),
        edge_codes=grown(batch.edge_codes, bucket.edges),
        target=grown(batch.target, graphs + 1, value=torch.nan),
        **{name: grown(getattr(batch, name), bucket.nodes) for name in NODE_FIELDS},
    )
