"""PyTorch's and PyG's counterparts of graft's kernels, as a live process that against_peer.py asks.

Each has several variants, and the fastest counts. All that can be prepared is prepared outside the timing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GATv2Conv, GINConv, GINEConv, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, degree

from model import GAT_HEADS, ColumnEmbedding
from timing import Recorder, Work, seconds_per_call, serve

EDGE_VOCAB = [5, 6, 2]
CALLS_PER_GRAPH = 8  # so that a graph's own launch does not count against a short kernel


@dataclass
class Variant:
    forward: Work
    both: Work  # forward, then the gradient of every input
    capturable: bool = True


def differentiated(function: Callable[..., Tensor], inputs: list[Tensor], *weights: Tensor) -> Variant:
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]

    def forward() -> Tensor:
        with torch.no_grad():
            return function(*inputs)

    given = torch.ones_like(forward())
    return Variant(forward, lambda: torch.autograd.grad(function(*leaves), [*leaves, *weights], given))


def padded_attention(
    sizes: Tensor, heads: int, head_width: int, dtype: torch.dtype, multiple: int
) -> Variant:
    """SDPA and its bias's gradient, with the head width and the graphs padded to a multiple."""
    side, width = (-(-length // multiple) * multiple for length in (int(sizes.max()), head_width))
    q, k, v = (torch.randn(len(sizes), heads, side, width, dtype=dtype, device=sizes.device) for _ in "qkv")
    bias = torch.randn(len(sizes), heads, side, side, dtype=dtype, device=sizes.device)
    bias.masked_fill_(torch.arange(side, device=sizes.device) >= sizes[:, None, None, None], -torch.inf)
    return differentiated(partial(F.scaled_dot_product_attention, scale=head_width**-0.5), [q, k, v, bias])


def pyg_layer(name: str, edges: Tensor, x: Tensor) -> Variant:
    """PyG's layer over an edge list, without its linear maps, as graft's aggregations are."""
    nodes, width = x.shape
    if name == "gin":
        return differentiated(partial(GINConv(nn.Identity()).to(x.device), edge_index=edges), [x])
    if name == "mean":
        return differentiated(partial(SimpleConv("mean"), edge_index=edges), [x])
    if name == "gcn":
        looped, weights = gcn_norm(edges, num_nodes=nodes, dtype=x.dtype)
        return differentiated(partial(SimpleConv("sum"), edge_index=looped, edge_weight=weights), [x])
    if name == "gine":
        table, conv = ColumnEmbedding(EDGE_VOCAB, width).to(x.device), GINEConv(nn.Identity()).to(x.device)
        codes = torch.stack([torch.randint(size, edges.shape[1:]) for size in EDGE_VOCAB], 1).to(x.device)
        return differentiated(lambda x: conv(x, edges, table(codes)), [x], table.weight)

    looped, _ = add_self_loops(edges, num_nodes=nodes)
    layer = {"gat": GATConv, "gatv2": GATv2Conv}[name]
    conv = layer(width, width // GAT_HEADS, GAT_HEADS, add_self_loops=False, bias=False).to(x.device)
    if name == "gat":
        conv.lin = nn.Identity()
        return differentiated(partial(conv, edge_index=looped), [x], *conv.parameters())
    conv.lin_l = conv.lin_r = nn.Identity()
    return differentiated(lambda *ends: conv(ends, looped), [x, torch.randn_like(x)], *conv.parameters())


def sparse_product(name: str, edges: Tensor, x: Tensor) -> Variant:
    """A linear aggregation as a product with a CSR matrix, and with its stored transpose for backward."""
    nodes = len(x)
    if name == "gcn":
        edges, weights = gcn_norm(edges, num_nodes=nodes, dtype=x.dtype)
    elif name == "gin":
        edges, weights = add_self_loops(edges, x.new_ones(edges.shape[1]), num_nodes=nodes)
    else:
        weights = 1 / degree(edges[1], nodes, x.dtype)[edges[1]]
    matrix, transpose = (
        torch.sparse_coo_tensor(cells, weights, (nodes, nodes), check_invariants=False).to_sparse_csr()
        for cells in (edges.flip(0), edges)
    )
    given = torch.ones_like(x)
    # On the CPU a named reduction takes another kernel, the one that PyG calls.
    product = partial(torch.sparse.mm, reduce="sum") if x.is_cpu else torch.sparse.mm
    return Variant(lambda: product(matrix, x), lambda: (product(matrix, x), product(transpose, given)), False)


def variants_of(case: dict, batch: dict, device: str, fp16: bool) -> dict[str, Callable[[], Variant]]:
    name, shape = case["name"], case["shape"]
    if name == "attention":
        sizes, dtype = torch.tensor(batch["sizes"], device=device), torch.float16 if fp16 else torch.float32
        attention = partial(padded_attention, sizes, shape["heads"], shape["head_width"], dtype)
        return {"SDPA": partial(attention, 1), "SDPA, aligned to 8": partial(attention, 8)}
    edges = torch.tensor(batch["edge_list"], dtype=torch.int64, device=device)
    x = torch.randn(batch["nodes"], shape["width"], device=device)
    variants: dict[str, Callable[[], Variant]] = {"PyG": partial(pyg_layer, name, edges, x)}
    if name in ("gin", "mean", "gcn"):
        variants["CSR product"] = partial(sparse_product, name, edges, x)
    return variants


def timings(work: Work, capturable: bool, device: str, seconds: float) -> dict[str, float]:
    """Seconds a call: as it is and, where launches may be what it waits for, from a CUDA graph."""
    work()
    plain = seconds_per_call(work, device, seconds)
    if device != "cuda" or not capturable or plain > 5e-3:
        return {"": plain}

    def repeated() -> None:
        for _ in range(CALLS_PER_GRAPH):
            work()

    recorder = Recorder(device)
    recorder.warm_up(work)
    replay = recorder.record(repeated)
    replay()
    return {"": plain, ", CUDA graph": seconds_per_call(replay, device, seconds) / CALLS_PER_GRAPH}


def prepare(job: dict) -> Callable[[dict], dict]:
    device, fp16 = job["device"], job["precision"] == "fp16"

    def measure(request: dict) -> dict:
        """For each pass, the seconds of each variant that fits in memory."""
        passes: dict[str, dict[str, float]] = {"forward": {}, "forward+backward": {}}
        for label, make in variants_of(request["case"], request["batch"], device, fp16).items():
            try:
                variant = make()
                for found, work in zip(passes.values(), (variant.forward, variant.both)):
                    timed = timings(work, variant.capturable, device, request["seconds"])
                    found |= {label + suffix: seconds for suffix, seconds in timed.items()}
            except torch.OutOfMemoryError:
                pass
            variant = work = None  # type: ignore[assignment]  # frees its tensors before the next are made
        if device == "cuda":
            torch.cuda.empty_cache()  # graft runs next
        return passes

    return measure


if __name__ == "__main__":
    serve(prepare)
