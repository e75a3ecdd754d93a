"""The searchable graph Transformer of docs/model.md in PyTorch, with PyG's own GNN layers.

It is the oracle for outputs and gradients, and the peer for speed. Parameter names and
shapes are those of a graft checkpoint.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GATv2Conv, GCNConv, GINConv, GINEConv, SAGEConv

from graphs import LE_DIM, PEM_HOPS, RWSE_STEPS, SVD_DIM, UNREACHABLE, Batch

SCALES = {  # layers, width, heads, head width, FFN width
    "mini": (3, 64, 4, 5, 64),
    "small": (6, 80, 8, 10, 80),
    "middle": (12, 80, 8, 10, 80),
    "large": (12, 512, 32, 16, 512),
}
TOPOLOGIES = ["vanilla", "jk", "residual", "gcnii"]
COMBINATIONS = ["before", "alternate", "parallel"]
READOUTS = ["mean", "sum", "node", "root"]
MAX_DEGREE = 63
MAX_DISTANCE = 20
GAT_HEADS = 4
GCNII_ALPHA = 0.1


@dataclass
class Config:
    outputs: int
    topology: str = "vanilla"
    combine: str = "alternate"
    gnn: str = "gin"
    pe: tuple[str, ...] = ("dc",)
    attn: tuple[str, ...] = ("pem", "se")
    size: tuple[int, int, int, int, int] = SCALES["mini"]
    readout: str = "mean"
    mask_hops: int = 2
    node_vocab: list[int] = field(default_factory=list)
    node_dense: int = 0
    edge_vocab: list[int] = field(default_factory=list)
    plain: bool = False  # each block is the GNN alone
    top_k: int = 0  # activations of a node that reach Q, K and V; 0 for all

    def __post_init__(self) -> None:
        allowed = {"topology": TOPOLOGIES, "combine": COMBINATIONS, "readout": READOUTS}
        for gene, values in allowed.items():
            if getattr(self, gene) not in values:
                raise ValueError(f"{gene} must be one of {values}")


@dataclass
class Dropout:
    attention: float = 0.0
    ffn: float = 0.0
    gnn: float = 0.0


def parse_arch(text: str) -> dict:
    """'gnn=gat,pe=le+dc,scale=mini' as keyword arguments of Config."""
    genes: dict = dict(item.split("=") for item in text.split(",") if item)
    for name in {"pe", "attn"} & genes.keys():
        genes[name] = () if genes[name] == "none" else tuple(genes[name].split("+"))
    if "scale" in genes:
        genes["size"] = SCALES[genes.pop("scale")]
    return genes


class ColumnEmbedding(nn.Embedding):
    """One table for several categorical columns; a row's embeddings are summed."""

    def __init__(self, vocab: list[int], width: int):
        super().__init__(sum(vocab), width)
        self.register_buffer("start", torch.tensor([0, *vocab[:-1]]).cumsum(0), persistent=False)

    def forward(self, codes: Tensor) -> Tensor:
        return super().forward(codes + self.start).sum(-2)


def make_conv(config: Config) -> nn.Module:
    kind, d = config.gnn, config.size[1]
    if kind in ("gin", "gine"):
        mlp = nn.Sequential(nn.Linear(d, d), nn.ReLU(), nn.Linear(d, d))
        if kind == "gin":
            return GINConv(mlp)
        conv = GINEConv(mlp)
        conv.edge = ColumnEmbedding(config.edge_vocab, d)
        return conv
    if kind in ("gat", "gatv2"):
        return {"gat": GATConv, "gatv2": GATv2Conv}[kind](d, d // GAT_HEADS, heads=GAT_HEADS)
    return {"gcn": GCNConv, "sage": SAGEConv}[kind](d, d)


def gnn_branch(conv: nn.Module, x: Tensor, batch: Batch, dropout: float) -> Tensor:
    edge_features = [conv.edge(batch.edge_codes)] if isinstance(conv, GINEConv) else []
    return F.dropout(F.relu(conv(x, batch.edges, *edge_features)), dropout, conv.training)


def sdpa(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, dropout: float, widen: bool) -> Tensor:
    """`widen` pads the heads with zeros to a multiple of 8, which PyTorch's fused CUDA kernel asks for."""
    width = q.shape[-1]
    if not widen or width % 8 == 0:
        return F.scaled_dot_product_attention(q, k, v, bias, dropout)
    q, k, v = (F.pad(part, (0, -width % 8)) for part in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, bias, dropout, scale=width**-0.5)[..., :width]


class Block(nn.Module):
    def __init__(self, config: Config, drop: Dropout):
        super().__init__()
        _, d, self.heads, head_width, ffn_width = config.size
        self.drop, self.widen, self.top_k = drop, False, config.top_k
        self.combine = config.combine if config.gnn != "none" else "before"
        self.qkv = nn.Linear(d, 3 * self.heads * head_width)
        self.out = nn.Linear(self.heads * head_width, d)
        self.norm1 = nn.LayerNorm(d)
        self.ffn1 = nn.Linear(d, ffn_width)
        self.ffn2 = nn.Linear(ffn_width, d)
        self.norm2 = nn.LayerNorm(d)
        if self.combine != "before":
            self.gnn = make_conv(config)

    def attend(self, x: Tensor, batch: Batch, bias: Tensor) -> Tensor:
        graphs, n = batch.distance.shape[:2]
        if self.top_k:
            x = x * torch.zeros_like(x).scatter(1, x.abs().topk(self.top_k).indices, 1)
        qkv = self.qkv(x)
        padded = qkv.new_zeros(graphs * n, qkv.shape[1]).index_copy(0, batch.slot, qkv)
        q, k, v = padded.view(graphs, n, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        p = self.drop.attention if self.training else 0.0
        mixed = sdpa(q, k, v, bias, p, self.widen)
        return self.out(mixed.transpose(1, 2).reshape(graphs * n, -1).index_select(0, batch.slot))

    def forward(self, x: Tensor, batch: Batch, bias: Tensor) -> Tensor:
        a = self.norm1(x + F.dropout(self.attend(x, batch, bias), self.drop.ffn, self.training))
        if self.combine != "before":
            a = a + gnn_branch(self.gnn, a if self.combine == "alternate" else x, batch, self.drop.gnn)
        wide = F.gelu(self.ffn1(a), approximate="tanh")
        return self.norm2(a + F.dropout(self.ffn2(wide), self.drop.ffn, self.training))


class PlainBlock(nn.Module):
    def __init__(self, config: Config, drop: Dropout):
        super().__init__()
        self.gnn, self.drop = make_conv(config), drop

    def forward(self, x: Tensor, batch: Batch, bias: Tensor) -> Tensor:
        return gnn_branch(self.gnn, x, batch, self.drop.gnn)


class GraphTransformer(nn.Module):
    def __init__(self, config: Config, drop: Dropout | None = None):
        super().__init__()
        layers, d, heads, _, _ = config.size
        self.config, self.drop = config, drop or Dropout()
        if config.node_vocab:
            self.node_codes = ColumnEmbedding(config.node_vocab, d)
        if config.node_dense:
            self.node_dense = nn.Linear(config.node_dense, d)
        if "le" in config.pe:
            self.le = nn.Linear(LE_DIM, d, bias=False)
        if "svd" in config.pe:
            self.svd = nn.Linear(2 * SVD_DIM, d, bias=False)
        if "rwse" in config.pe:
            self.rwse = nn.Linear(RWSE_STEPS, d, bias=False)
        if "dc" in config.pe:
            self.in_degree = nn.Embedding(MAX_DEGREE + 1, d)
            self.out_degree = nn.Embedding(MAX_DEGREE + 1, d)
        self.input_norm = nn.LayerNorm(d)
        if "se" in config.attn:
            self.se = nn.Embedding(MAX_DISTANCE + 2, heads)
        if "pem" in config.attn:
            self.pem = nn.Linear(PEM_HOPS, heads, bias=False)
            if config.edge_vocab:
                self.pem_edge = ColumnEmbedding(config.edge_vocab, heads)
        if config.gnn != "none" and config.combine == "before":
            self.gnn = make_conv(config)
        block = PlainBlock if config.plain else Block
        self.blocks = nn.ModuleList(block(config, self.drop) for _ in range(layers))
        self.head1 = nn.Linear(d, d)
        self.head2 = nn.Linear(d, config.outputs)
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.02)

    def widen_heads(self, widen: bool) -> None:
        for block in self.blocks:
            block.widen = widen

    def embed(self, batch: Batch) -> Tensor:
        c, parts = self.config, []
        if c.node_vocab:
            parts.append(self.node_codes(batch.codes))
        if c.node_dense:
            parts.append(self.node_dense(batch.dense))
        if "le" in c.pe:
            parts.append(self.le(batch.le))
        if "svd" in c.pe:
            parts.append(self.svd(batch.svd))
        if "rwse" in c.pe:
            parts.append(self.rwse(batch.rwse))
        if "dc" in c.pe:
            parts.append(self.in_degree(batch.in_degree.clamp(max=MAX_DEGREE)))
            parts.append(self.out_degree(batch.out_degree.clamp(max=MAX_DEGREE)))
        return self.input_norm(sum(parts))

    def attention_bias(self, batch: Batch) -> Tensor:
        """[graphs, heads, query, key], shared by all blocks; -inf where a key is hidden."""
        c, distance = self.config, batch.distance
        bias = self.head2.weight.new_zeros(*distance.shape, c.size[2])
        if "se" in c.attn:
            row = distance.clamp(max=MAX_DISTANCE).masked_fill(distance == UNREACHABLE, MAX_DISTANCE + 1)
            bias = bias + self.se(row)
        if "pem" in c.attn:
            bias = bias + self.pem(batch.proximity)
            if c.edge_vocab:
                on_edges = self.pem_edge(batch.edge_codes).to(bias.dtype)
                bias = bias.flatten(0, 2).index_add(0, batch.edge_slot, on_edges).view_as(bias)
        if torch.is_autocast_enabled(bias.device.type):  # or each block would cast it
            bias = bias.to(torch.get_autocast_dtype(bias.device.type))
        hidden = batch.padding
        if "mask" in c.attn:
            hidden = hidden | (distance > c.mask_hops)
        return bias.masked_fill(hidden[..., None], -torch.inf).permute(0, 3, 1, 2).contiguous()

    def read_out(self, x: Tensor, batch: Batch) -> Tensor:
        if self.config.readout == "node":
            return x
        if self.config.readout == "root":
            return x[batch.sizes.cumsum(0) - batch.sizes]
        total = x.new_zeros(len(batch.sizes), x.shape[1]).index_add(0, batch.graph, x)
        return total if self.config.readout == "sum" else total / batch.sizes[:, None]

    def forward(self, batch: Batch) -> Tensor:
        topology = self.config.topology
        x, bias = self.embed(batch), self.attention_bias(batch)
        if hasattr(self, "gnn"):
            x = x + gnn_branch(self.gnn, x, batch, self.drop.gnn)
        states = [x]
        for depth, block in enumerate(self.blocks):
            skip = topology == "residual" and depth > 0
            x = block(states[-1] + states[-2] if skip else states[-1], batch, bias)
            if topology == "gcnii":
                x = GCNII_ALPHA * states[0] + (1 - GCNII_ALPHA) * x
            states.append(x)
        if topology == "jk":
            x = torch.stack(states[1:]).amax(0)
        return self.head2(F.gelu(self.head1(self.read_out(x, batch)), approximate="tanh"))


def loss_of(task: str, output: Tensor, target: Tensor, class_weights: Tensor | None = None) -> Tensor:
    """The mean over the labels that are present; a missing one is NaN."""
    present = ~target.isnan()
    if task == "multiclass":
        return F.cross_entropy(output, target[:, 0].nan_to_num(-100).long(), class_weights)
    each = {"binary": F.binary_cross_entropy_with_logits, "mse": F.mse_loss, "mae": F.l1_loss}[task]
    return (each(output, target.nan_to_num(), reduction="none") * present).sum() / present.sum()
