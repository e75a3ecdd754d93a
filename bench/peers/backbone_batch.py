"""A batch with what GROVER and CoMPT need beyond graphs.py's, all of it made before a step."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from graphs import Batch, Graph, collate

FLAG_BITS = {"grover": 14, "compt": 13}


@dataclass
class BackboneBatch(Batch):
    bonds: Tensor  # each directed bond's features
    reverse: Tensor  # each directed bond's opposite
    sequence: PackedSequence  # the atoms' numbers, in the order that a recurrent layer reads them


def collate_for(
    model: str, graphs: list[Graph], dtype: torch.dtype = torch.float32, device: str = "cpu"
) -> BackboneBatch:
    batch = collate(graphs, dtype)
    bonds = (batch.edge_codes >> torch.arange(FLAG_BITS[model]) & 1).to(dtype)
    if model == "grover":
        bonds = torch.cat([batch.dense[batch.edges[0]], bonds], 1)
    number = {(u, v): edge for edge, (u, v) in enumerate(batch.edges.T.tolist())}
    reverse = torch.tensor([number[v, u] for u, v in number], dtype=torch.int64)
    atoms = torch.arange(len(batch.dense)).split(batch.sizes.tolist())
    sequence = pack_sequence(list(atoms), enforce_sorted=False)
    return BackboneBatch(*(part.to(device) for part in (*batch.tensors(), bonds, reverse, sequence)))
