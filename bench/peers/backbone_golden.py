"""Write GROVER's and CoMPT's golden cases to a folder, as golden.py writes its own. It needs RDKit.

`output` is of an evaluation pass. `loss` and the gradients are of a training pass, for which GROVER draws
its kappas as graft does. Each case is first checked against the model written out the long way.
"""

from __future__ import annotations

import copy
import itertools
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from backbone_batch import BackboneBatch, collate_for
from backbone_features import featurise
from compt import BBBP, ESOL, Compt, Shape
from graphs import UNREACHABLE, Graph
from grover import DYMPNS, HEADS, Grover, View, kappa_at

GROVER_CASES = [  # loss, outputs, depth, width, FFN width, seed
    ("binary", 2, 3, 8, 6, 1),
    ("mse", 1, 3, 12, 5, 2),
    ("multiclass", 3, 2, 20, 4, 6),
    ("mae", 2, 4, 8, 7, 4),
]
COMPT_CASES = [  # loss, outputs, shape
    ("binary", 2, Shape(2, 4, 1, "exp", "layer", 8)),
    ("rmse", 1, Shape(2, 4, 2, "softmax", "scale", 12)),
    ("mae", 2, Shape(1, 3, 0, "exp", "scale", 18)),
    ("multiclass", 3, Shape(3, 2, 2, "softmax", "layer", 8)),
    ("rmse", 2, Shape(1, 1, 1, "exp", "layer", 8)),
]
COMPT_PARAMETERS = [  # of the published models: outputs, shape, count
    (1, BBBP, 2_364_933),
    (12, Shape(8, 4, 3), 3_818_260),
    (27, Shape(4, 4, 1, "softmax", "scale"), 2_368_549),
    (2, BBBP, 2_365_190),
    (1, Shape(4, 8), 2_364_933),
    (1, ESOL, 2_032_905),
    (1, Shape(3, 8), 2_035_460),
    (1, Shape(6, 4, 1, "exp", "scale"), 3_019_791),
]
MOLECULES = [  # cases take these in turn
    ["CC#N", "C", "c1cc2occc2[nH]1", "CC(=O)[O-].[Na+]", "F/C=C/Cl"],
    ["C[NH3+].[Cl-]", "O=C1CC2CCN12", "C[C@H](N)O", "F/C=C\\F", "O"],
    ["[K+]", "CS", "C1CC2OC2C1", "NC=O", "C[NH3+].O=C[O-]"],
]
KAPPA_SITE = 8
TIE = 1e-5
SINGLE_PRECISION = 2e-5  # what float32 may cost a tensor, over its largest value or 0.01


def philox(seed: int, counter: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    """Philox4x32-10, as in kernels/philox.hpp."""
    mask, key0, key1 = 0xFFFFFFFF, seed & 0xFFFFFFFF, seed >> 32
    for _ in range(10):
        first, second = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
        counter = (
            second >> 32 ^ counter[1] ^ key0,
            second & mask,
            first >> 32 ^ counter[3] ^ key1,
            first & mask,
        )
        key0, key1 = (key0 + 0x9E3779B9) & mask, (key1 + 0xBB67AE85) & mask
    return counter


def drawn_kappas(seed: int, depth: int) -> list[int]:
    words = (philox(seed, (index, 0, KAPPA_SITE, 0))[0] for index in range(2 * DYMPNS))
    return [kappa_at(((word >> 9) + 0.5) / 2**23, depth) for word in words]


def long_grover(model: Grover, graph: Graph, kappas: list[int]) -> Tensor:
    """One molecule, with dense matrices for the sums, and one dyMPN and one head at a time."""
    batch = collate_for("grover", [graph], torch.float64)
    source, target = batch.edges
    into = (torch.arange(len(batch.dense))[:, None] == target).double()
    neighbours = into @ (source[:, None] == torch.arange(len(batch.dense))).double()
    onward = ((source[:, None] == target) & (target[:, None] != source)).double()

    def output(name: str, features: Tensor, step: Tensor, last: Tensor, kappas: list[int]) -> Tensor:
        view: View = getattr(model, name)
        h, ends = view.embed(features), []
        for weight, kappa in zip(view.messages, kappas):
            m = h
            for _ in range(kappa - 1):
                m = F.relu(h + F.linear(step @ m, weight))
            ends.append(m)
        parts = zip((view.query, view.key, view.value), torch.stack(ends, 1).chunk(3, 1))
        heads = zip(*(linear(part).chunk(HEADS, 2) for linear, part in parts))
        mixed = torch.cat([(q @ k.mT / q.shape[2] ** 0.5).softmax(2) @ v for q, k, v in heads], 2)
        o = view.outer_norm(view.outer(view.inner(mixed).flatten(1)))
        a = view.ffn_norm(view.ffn2(F.relu(view.ffn1(torch.cat([batch.dense, last @ o], 1)))))
        return model.head2[name](F.relu(model.head1[name](a.mean(0))))

    atom = output("atom", batch.dense, neighbours, neighbours, kappas[:DYMPNS])
    return torch.stack([atom, output("bond", batch.bonds, onward, into, kappas[DYMPNS:])])


def long_compt(model: Compt, graph: Graph) -> Tensor:
    """One molecule, with keys for all pairs, both attentions, and the GRU's formulas on stored weights."""
    batch, d = collate_for("compt", [graph], torch.float64), model.atoms.out_features
    atoms, distance = len(batch.dense), batch.distance[0]

    def norm(module: nn.Module, x: Tensor) -> Tensor:
        if not hasattr(module, "bias"):
            return module.weight * x / x.norm(dim=-1, keepdim=True).clamp(min=1e-5)
        return module.weight * (x - x.mean(-1, keepdim=True)) / (x.std(-1, keepdim=True) + 1e-6) + module.bias

    pairs = batch.bonds.new_zeros(atoms, atoms, batch.bonds.shape[1]).index_put(
        tuple(batch.edges), batch.bonds
    )
    h, e = d**0.5 * model.atoms(batch.dense) + model.positions.weight[:atoms], d**0.5 * model.bonds(pairs)
    for block in model.blocks:
        n = norm(block.norm, h)
        q, k, v = (x.unflatten(-1, (block.heads, -1)) for x in (block.query(n), block.key(e), block.value(n)))
        outgoing, incoming = (
            (torch.einsum(f"ihc,{pair}hc->hij", q, k) / (d / block.heads) ** 0.5).softmax(2)
            for pair in ("ij", "ji")
        )
        connected = distance != UNREACHABLE
        kernel = (-block.decay * distance * connected).exp() * connected
        kernel = kernel if block.distance_kernel == "exp" else kernel / kernel.sum(1, keepdim=True)
        weights = (outgoing + incoming - torch.eye(atoms) * outgoing) * kernel
        a = n + norm(block.norm, F.mish(block.out(torch.einsum("hij,jhc->ihc", weights, v).flatten(1))))
        h = n + a + norm(block.norm, F.mish(block.ffn(a)))

    z, stored = norm(model.readout.norm, h), model.stored(dict(model.named_parameters()))

    def gates(name: str, x: Tensor, direction: int) -> Tensor:
        weight, bias = stored[f"readout.gru.{name}.weight"], stored[f"readout.gru.{name}.bias"]
        return F.linear(x, weight, bias).view(2, 3, d)[direction]

    def states(inputs: Tensor, direction: int) -> Tensor:
        s = [F.mish(z + model.readout.start.bias).amax(0)]
        for row in inputs:
            given, kept = gates("gates", row, direction), gates("hidden", s[-1], direction)
            r, w = (given + kept)[:2].sigmoid()
            s.append((1 - w) * (given[2] + r * kept[2]).tanh() + w * s[-1])
        return torch.stack(s[1:])

    x = F.mish(model.readout.merge(torch.cat([states(z, 0), states(z.flip(0), 1).flip(0)], 1))).mean(0)
    for layer in model.head1:
        x = norm(layer.norm, F.mish(F.linear(x, layer.weight, layer.bias)))
    return model.head2(x)


class Ties(TorchFunctionMode):
    """How near any ReLU, maximum or absolute error under it came to its kink."""

    nearest = torch.inf

    def __torch_function__(
        self, func: Callable, _: object, args: tuple = (), kwargs: dict | None = None
    ) -> object:
        gaps = []
        if func is F.relu:
            gaps = [args[0]]
        elif func is F.l1_loss:
            gaps = [args[0] - args[1]]
        elif func is Tensor.scatter_reduce:
            molecules = args[3].split(args[2][:, 0].bincount().tolist())
            gaps = [rows.topk(2, 0).values.diff(dim=0) for rows in molecules if len(rows) > 1]
        self.nearest = min([self.nearest, *(gap.abs().min().item() for gap in gaps)])
        return func(*args, **(kwargs or {}))


def graphs_of(backbone: str, index: int, loss: str, outputs: int) -> list[Graph]:
    rng, molecules = np.random.default_rng(index), MOLECULES[index % len(MOLECULES)]
    if loss == "multiclass":
        labels = (rng.permutation(len(molecules))[:, None] % outputs).astype(np.float32)
    else:
        labels = rng.normal(size=(len(molecules), outputs)).astype(np.float32)
        labels = (labels > 0).astype(np.float32) if loss == "binary" else labels
    if outputs > 1:
        labels[3, 0] = np.nan
    return [featurise(backbone, smiles, row) for smiles, row in zip(molecules, labels)]


def trained(model: Grover | Compt, kind: str, output: Tensor, target: Tensor) -> dict[str, Tensor]:
    loss, weights = model.loss(kind, output, target), dict(model.named_parameters())
    gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
    named = model.stored(dict(zip(weights, gradients)))
    return {"loss": loss.reshape(1)} | {f"gradient.{name}": gradient for name, gradient in named.items()}


def results(model: Grover | Compt, kind: str, batch: BackboneBatch, kappas: list[int]) -> dict[str, Tensor]:
    if isinstance(model, Grover):
        output, training = model.merged(kind, model(batch)), model(batch, kappas)
    else:
        output = training = model(batch)
    return {"output": output} | trained(model, kind, training, batch.target)


def write_case(make: Callable[[], Grover | Compt], config: dict, index: int, folder: Path) -> None:
    backbone, kind, (depth, width, *_) = config["backbone"], config["loss"], config["size"]
    graphs = graphs_of(backbone, index, kind, config["outputs"])
    batch, single = (collate_for(backbone, graphs, dtype) for dtype in (torch.float64, torch.float32))
    kappas = drawn_kappas(config["seed"], depth)
    for attempt in itertools.count():  # until the weights make a case that float32 can be held to
        torch.manual_seed(1000 * index + attempt)
        rough = make()
        for name, parameter in rough.named_parameters():  # no zero bias or unit gain to hide behind
            parameter.data += (0.3 if name.endswith("decay") else 0.4 / width**0.5) * torch.randn_like(
                parameter
            )
        model = copy.deepcopy(rough).double()
        with Ties() as ties:
            tensors = results(model, kind, batch, kappas)
        error = max(
            (t - tensors[name]).abs().max() / tensors[name].abs().max().clamp(min=0.01)
            for name, t in results(rough, kind, single, kappas).items()
        )
        if TIE < ties.nearest < torch.inf and error < SINGLE_PRECISION:
            break

    if isinstance(model, Grover):
        long_way = torch.stack([long_grover(model, graph, kappas) for graph in graphs], 1)
    else:
        long_way = torch.stack([long_compt(model, graph) for graph in graphs])
        torch.testing.assert_close(long_way, tensors["output"], rtol=1e-9, atol=1e-11)
    for name, tensor in trained(model, kind, long_way, batch.target).items():
        torch.testing.assert_close(tensor, tensors[name], rtol=1e-9, atol=1e-11)

    tensors |= {f"weight.{name}": t for name, t in model.stored(dict(model.named_parameters())).items()}
    for name in ("sizes", "edges", "codes", "dense", "edge_codes", "target"):
        tensors[f"batch.{name}"] = getattr(batch, name)
    stored = {torch.float64: torch.float32, torch.int64: torch.int32}
    save_file(
        {name: t.detach().to(stored[t.dtype]).contiguous() for name, t in tensors.items()},
        folder / f"{backbone}{index:02}.safetensors",
        {"config": json.dumps(config)},
    )


def check_constants() -> None:
    def count(model: nn.Module) -> int:
        return sum(parameter.numel() for parameter in model.parameters())

    with torch.device("meta"):
        assert all(count(Grover(outputs)) == 755_600 + 402 * outputs for outputs in (1, 12))
        assert all(count(Compt(outputs, shape)) == total for outputs, shape, total in COMPT_PARAMETERS)
    assert philox(0, (0, 0, 0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)  # Random123's own test
    kappas = {kappa for _, _, depth, _, _, seed in GROVER_CASES for kappa in drawn_kappas(seed, depth)}
    assert kappas >= set(range(6))


def main(folder: Path) -> None:
    check_constants()
    for index, (loss, outputs, depth, d, ffn_width, seed) in enumerate(GROVER_CASES):
        size = [depth, d, HEADS, d // HEADS, ffn_width]
        config = {"backbone": "grover", "size": size, "outputs": outputs, "loss": loss, "seed": seed}
        write_case(partial(Grover, outputs, depth, d, ffn_width), config, index, folder)
    for index, (loss, outputs, shape) in enumerate(COMPT_CASES):
        size = [shape.layers, shape.width, shape.heads, shape.width // shape.heads, shape.width]
        config = {"backbone": "compt", "size": size, "outputs": outputs, "loss": loss, "seed": 0}
        config |= {name: getattr(shape, name) for name in ("head_layers", "distance_kernel", "norm")}
        write_case(partial(Compt, outputs, shape), config, index, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
