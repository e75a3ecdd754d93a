"""CoMPT in PyTorch, without dropout: the oracle for graft's, and its peer for speed.

Atoms are packed, and padded for attention alone. Unbonded pairs share a key that cancels in the softmax, so
they score 0 and bonded pairs use keys without biases; backbone_golden.py checks that against the long way.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from backbone_batch import FLAG_BITS, BackboneBatch
from graphs import UNREACHABLE
from model import loss_of

ATOM_FEATURES = 115
POSITIONS = 100


@dataclass
class Shape:
    layers: int = 4
    heads: int = 4
    head_layers: int = 1
    distance_kernel: str = "exp"
    norm: str = "layer"
    width: int = 256


BBBP = Shape()
ESOL = Shape(3, 4, 1, "softmax", "scale")


class LayerNorm(nn.Module):
    """Unlike PyTorch's, it divides the variance by d - 1, and adds epsilon to the deviation."""

    def __init__(self, d: int):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(d)), nn.Parameter(torch.zeros(d))

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(-1, keepdim=True)
        deviation = torch.linalg.vector_norm(centred, dim=-1, keepdim=True) * (x.shape[-1] - 1) ** -0.5
        return torch.addcmul(self.bias, centred * (deviation + 1e-6).reciprocal(), self.weight)


class ScaleNorm(nn.Module):
    def __init__(self, d: int):
        super().__init__()
        self.weight = nn.Parameter(torch.full((1,), d**0.5))

    def forward(self, x: Tensor) -> Tensor:
        return x * (self.weight / torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp(min=1e-5))


NORMS: dict[str, type[LayerNorm | ScaleNorm]] = {"layer": LayerNorm, "scale": ScaleNorm}


class Block(nn.Module):
    def __init__(self, shape: Shape):
        super().__init__()
        d, self.heads, self.distance_kernel = shape.width, shape.heads, shape.distance_kernel
        self.norm = NORMS[shape.norm](d)
        self.query, self.key, self.value, self.out, self.ffn = (nn.Linear(d, d) for _ in range(5))
        self.decay = nn.Parameter(torch.full((1,), 0.1))

    def attend(self, n: Tensor, bonds: nn.Linear, batch: BackboneBatch) -> Tensor:
        graphs, side = batch.distance.shape[:2]
        # The bond embedding, its sqrt(d), the key and the 1 / sqrt(d / H) make one d x 13 matrix.
        keys = F.linear(batch.bonds, self.key.weight @ bonds.weight * self.heads**0.5)
        products = self.query(n).index_select(0, batch.edges[1]) * keys
        on_bonds = products.unflatten(1, (self.heads, -1)).sum(-1)
        scores = n.new_zeros(self.heads, graphs * side * side).index_copy_(1, batch.edge_slot, on_bonds.T)
        attention = (scores.view(-1, graphs, side, side) + torch.where(batch.padding, -torch.inf, 0)).softmax(
            -1
        )

        apart = batch.padding | (batch.distance == UNREACHABLE)
        exponent = (-self.decay * batch.distance).masked_fill(apart, -torch.inf)
        kernel = exponent.exp() if self.distance_kernel == "exp" else exponent.softmax(-1)
        weights = attention * (kernel * (2 - torch.eye(side, dtype=n.dtype, device=n.device)))

        values = self.value(n).unflatten(1, (self.heads, -1)).transpose(0, 1)
        padded = n.new_zeros(self.heads, graphs * side, values.shape[2]).index_copy_(1, batch.slot, values)
        mixed = weights @ padded.unflatten(1, (graphs, side))
        return mixed.flatten(1, 2).index_select(1, batch.slot).transpose(0, 1).flatten(1)

    def forward(self, h: Tensor, bonds: nn.Linear, batch: BackboneBatch) -> Tensor:
        n = self.norm(h)
        a = n + self.norm(F.mish(self.out(self.attend(n, bonds, batch))))
        return n + a + self.norm(F.mish(self.ffn(a)))


class Readout(nn.Module):
    def __init__(self, shape: Shape):
        super().__init__()
        d = shape.width
        self.norm = NORMS[shape.norm](d)
        self.start = nn.ParameterDict({"bias": torch.empty(d).uniform_(-(d**-0.5), d**-0.5)})
        self.gru = nn.GRU(d, d, bidirectional=True)
        self.merge = nn.Linear(2 * d, d)

    def begin(self, h: Tensor, batch: BackboneBatch) -> tuple[Tensor, Tensor]:
        """The GRU's inputs and first states."""
        z = self.norm(h)
        lowest = z.new_full((batch.sizes.shape[0], z.shape[1]), -torch.inf)
        start = lowest.scatter_reduce(
            0, batch.graph[:, None].expand_as(z), F.mish(z + self.start.bias), "amax"
        )
        return z.index_select(0, batch.sequence.data), torch.stack([start, start])

    def pool(self, states: Tensor, batch: BackboneBatch) -> Tensor:
        merged = F.mish(self.merge(states))
        zeros = merged.new_zeros(batch.sizes.shape[0], merged.shape[1])
        return zeros.index_add_(0, batch.graph[batch.sequence.data], merged) / batch.sizes[:, None]

    def forward(self, h: Tensor, batch: BackboneBatch) -> Tensor:
        inputs, start = self.begin(h, batch)
        states, _ = self.gru(PackedSequence(inputs, *batch.sequence[1:]), start)
        return self.pool(states.data, batch)


class HeadLayer(nn.Linear):
    def __init__(self, shape: Shape):
        super().__init__(shape.width, shape.width)
        self.norm = NORMS[shape.norm](shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(F.mish(super().forward(x)))


class Compt(nn.Module):
    def __init__(self, outputs: int, shape: Shape):
        super().__init__()
        d = shape.width
        self.atoms = nn.Linear(ATOM_FEATURES, d)
        self.positions = nn.Embedding(POSITIONS, d)
        self.bonds = nn.Linear(FLAG_BITS["compt"], d)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.readout = Readout(shape)
        self.head1 = nn.Sequential(*(HeadLayer(shape) for _ in range(shape.head_layers)))
        self.head2 = nn.Linear(d, outputs)
        for parameter in self.parameters():
            if parameter.dim() == 2:
                nn.init.xavier_uniform_(parameter)

    def compile_regions(self) -> None:
        """All but the GRU, which torch.compile does not take, and the small ends."""
        for block in self.blocks:
            block.compile(dynamic=True)
        for method in ("begin", "pool"):
            setattr(self.readout, method, torch.compile(getattr(self.readout, method), dynamic=True))

    def forward(self, batch: BackboneBatch) -> Tensor:
        h = self.positions(batch.codes[:, 0]).add(self.atoms(batch.dense), alpha=self.atoms.out_features**0.5)
        for block in self.blocks:
            h = block(h, self.bonds, batch)
        return self.head2(self.head1(self.readout(h, batch)))

    @staticmethod
    def loss(kind: str, output: Tensor, target: Tensor) -> Tensor:
        return loss_of("mse", output, target).sqrt() if kind == "rmse" else loss_of(kind, output, target)

    @staticmethod
    def stored(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Weights or gradients under the names of a graft checkpoint."""
        named = dict(tensors)
        for ours, theirs in (("gates", "ih"), ("hidden", "hh")):
            for kind in ("weight", "bias"):
                both = [named.pop(f"readout.gru.{kind}_{theirs}_l0{suffix}") for suffix in ("", "_reverse")]
                named[f"readout.gru.{ours}.{kind}"] = torch.cat(both)
        return named
