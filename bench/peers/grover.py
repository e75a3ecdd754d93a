"""GROVER in PyTorch, without dropout: the oracle for graft's, and its peer for speed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from backbone_batch import FLAG_BITS, BackboneBatch
from model import loss_of

ATOM_FEATURES = 151
HEADS = 4
DYMPNS = 3 * HEADS  # of one view
DISAGREEMENT = 0.1


def kappa_at(quantile: float, depth: int) -> int:
    """floor(depth + z), at a quantile of a standard normal z truncated to +-3."""
    normal = NormalDist()
    low, high = normal.cdf(-3), normal.cdf(3)
    return math.floor(depth + normal.inv_cdf(low + quantile * (high - low)))


def sum_into_atoms(on_bonds: Tensor, batch: BackboneBatch) -> Tensor:
    """Rows are the last dimension but one."""
    zeros = on_bonds.new_zeros(*on_bonds.shape[:-2], batch.dense.shape[0], on_bonds.shape[-1])
    return zeros.index_add_(-2, batch.edges[1], on_bonds)


def sum_neighbours(on_atoms: Tensor, batch: BackboneBatch) -> Tensor:
    return sum_into_atoms(on_atoms.index_select(-2, batch.edges[0]), batch)


def pass_atoms(h: Tensor, m: Tensor, weights: Tensor, batch: BackboneBatch) -> Tensor:
    return F.relu(h + sum_neighbours(m, batch) @ weights.mT)


def pass_bonds(h: Tensor, m: Tensor, weights: Tensor, batch: BackboneBatch) -> Tensor:
    others = sum_into_atoms(m, batch).index_select(-2, batch.edges[0]) - m.index_select(-2, batch.reverse)
    return F.relu(h + others @ weights.mT)


class View(nn.Module):
    def __init__(self, on_bonds: bool, d: int, ffn_width: int):
        super().__init__()
        self.on_bonds = on_bonds
        self.pass_messages: Callable[..., Tensor] = pass_bonds if on_bonds else pass_atoms
        self.input = nn.Linear(ATOM_FEATURES + on_bonds * FLAG_BITS["grover"], d, bias=False)
        self.input_norm = nn.LayerNorm(d)
        self.messages = nn.Parameter(torch.randn(DYMPNS, d, d) / d**0.5)
        self.query, self.key, self.value = (nn.Linear(d, d) for _ in range(3))
        self.inner = nn.Linear(d, d, bias=False)
        self.outer = nn.Linear(HEADS * d, d, bias=False)
        self.outer_norm = nn.LayerNorm(d)
        self.ffn1 = nn.Linear(ATOM_FEATURES + d, ffn_width)
        self.ffn2 = nn.Linear(ffn_width, d)
        self.ffn_norm = nn.LayerNorm(d)

    def embed(self, features: Tensor) -> Tensor:
        return self.input_norm(F.relu(self.input(features)))

    def dympns(self, h: Tensor, batch: BackboneBatch, kappas: Sequence[int]) -> list[Tensor]:
        """They advance together, deepest first, and share their first aggregation."""
        order = sorted(range(DYMPNS), key=lambda index: -kappas[index])
        weights, m, outputs = self.messages[order], h[None], [h] * DYMPNS
        for step in range(2, max(kappas) + 1):
            m = self.pass_messages(h, m, weights[: sum(kappa >= step for kappa in kappas)], batch)
            going = sum(kappa > step for kappa in kappas)
            if going < len(m):
                m, finished = m.split([going, len(m) - going])
                for index, output in zip(order[going:], finished.unbind()):
                    outputs[index] = output
        return [torch.stack(outputs[first : first + HEADS], 1) for first in range(0, DYMPNS, HEADS)]

    def pool(self, q: Tensor, k: Tensor, v: Tensor, batch: BackboneBatch) -> Tensor:
        """From [rows, dyMPN, d] to a vector for each molecule."""
        q, k, v = (
            linear(part).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for linear, part in ((self.query, q), (self.key, k), (self.value, v))
        )
        mixed = (q @ k.mT * q.shape[-1] ** -0.5).softmax(-1) @ v
        o = self.outer_norm(self.outer(self.inner(mixed.transpose(1, 2).flatten(2)).flatten(1)))
        s = sum_into_atoms(o, batch) if self.on_bonds else sum_neighbours(o, batch)
        a = self.ffn_norm(self.ffn2(F.relu(self.ffn1(torch.cat([batch.dense, s], 1)))))
        return (
            a.new_zeros(batch.sizes.shape[0], a.shape[1]).index_add_(0, batch.graph, a) / batch.sizes[:, None]
        )

    def forward(self, batch: BackboneBatch, kappas: Sequence[int]) -> Tensor:
        q, k, v = self.dympns(self.embed(batch.bonds if self.on_bonds else batch.dense), batch, kappas)
        return self.pool(q, k, v, batch)


class Grover(nn.Module):
    def __init__(self, outputs: int, depth: int = 3, d: int = 100, ffn_width: int = 400, head_width: int = 0):
        """`head_width` is 2d unless given."""
        super().__init__()
        self.depth, head_width = depth, head_width or 2 * d
        self.atom, self.bond = View(False, d, ffn_width), View(True, d, ffn_width)
        self.head1 = nn.ModuleDict({view: nn.Linear(d, head_width) for view in ("atom", "bond")})
        self.head2 = nn.ModuleDict({view: nn.Linear(head_width, outputs) for view in ("atom", "bond")})
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_normal_(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def compile_regions(self) -> None:
        """The loop over steps stays in Python, or each draw of kappas would compile anew."""
        for view in (self.atom, self.bond):
            for method in ("embed", "pass_messages", "pool"):
                setattr(view, method, torch.compile(getattr(view, method), dynamic=True))

    def forward(self, batch: BackboneBatch, kappas: Sequence[int] = ()) -> Tensor:
        """Both views' raw outputs. The atom view's `kappas` come first; by default all are the depth."""
        kappas = kappas or [self.depth] * (2 * DYMPNS)
        pooled = {"atom": self.atom(batch, kappas[:DYMPNS]), "bond": self.bond(batch, kappas[DYMPNS:])}
        return torch.stack([self.head2[view](F.relu(self.head1[view](x))) for view, x in pooled.items()])

    @staticmethod
    def loss(kind: str, views: Tensor, target: Tensor) -> Tensor:
        atom, bond = views.unbind()
        present = (~target.isnan()).expand_as(atom)  # a class label stands for its whole row
        gap = ((atom - bond).square() * present).sum() / present.sum()
        return loss_of(kind, atom, target) + loss_of(kind, bond, target) + DISAGREEMENT * gap

    @staticmethod
    def merged(kind: str, views: Tensor) -> Tensor:
        if kind == "binary":
            return views.sigmoid().mean(0).logit()
        return views.softmax(-1).mean(0).log() if kind == "multiclass" else views.mean(0)

    @staticmethod
    def stored(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Weights or gradients under the names of a graft checkpoint."""
        named = dict(tensors)
        for view in ("atom", "bond"):
            named |= {f"{view}.messages.{k}.weight": w for k, w in enumerate(named.pop(f"{view}.messages"))}
        return named
