"""What a number of probes buys under each forward-only estimator, on a regression task.

No probe is run. Each step takes the true gradient, and adds the noise that the estimator has for small
probes, as a normal draw of the same variance. Prints the last training RMSE, the best validation RMSE, and
the estimates' mean cosine to the gradient below the head. The test part is not used.
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from exported import Exported
from graphs import Batch, collate
from model import Config, GraphTransformer

ESTIMATORS = ["rge", "rge+head", "rank-one", "rank-one+head", "jitter", "jitter+whitening"]
SIGN_DRAWS = 3
DAMPING = 0.3
BATCH_SIZE = 32


def squares(tensors: tuple[Tensor, ...] | list[Tensor]) -> Tensor:
    return torch.stack([tensor.square().sum() for tensor in tensors]).sum()


class Simulation:
    def __init__(self, model: GraphTransformer, estimator: str, queries: int):
        self.model, self.estimator, self.queries = model, estimator, queries
        exact_head = estimator.endswith("head") or estimator.startswith("jitter")
        self.body = [weight for name, weight in model.named_parameters() if not name.startswith("head")]
        self.probed = self.body if exact_head else list(model.parameters())
        self.sites: dict[nn.Module, tuple[Tensor, list[nn.Parameter]]] = {}
        self.inputs: dict[nn.Module, Tensor] = {}
        for layer in model.blocks.modules():
            if isinstance(layer, nn.Linear):
                layer.register_forward_pre_hook(lambda layer, inputs: self.inputs.update({layer: inputs[0]}))
        self.watch(model.input_norm, False, model.node_codes, model.in_degree, model.out_degree)
        for block in model.blocks:
            self.watch(block.qkv, False)
            self.watch(block.norm1, False, block.out)
            self.watch(block.gnn.nn[2], True, block.gnn.nn[0])
            self.watch(block.ffn1, True, block.gnn.nn[2])
            self.watch(block.ffn2, True, block.ffn1)
            self.watch(block.norm2, False, block.ffn2)

    def watch(self, module: nn.Module, at_input: bool, *owners: nn.Module) -> None:
        """A layer's result, which is the module's output or its input, with the layer's weights."""
        weights = [w for owner in (owners if at_input else (module, *owners)) for w in owner.parameters()]

        def keep(_: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
            self.sites[module] = (inputs[0] if at_input else output, weights)

        module.register_forward_hook(keep)

    def add_weight_noise(self, weights: list[nn.Parameter], variance: Tensor) -> None:
        for weight in weights:
            weight.grad += variance.sqrt() * torch.randn_like(weight)

    def add_jitter_noise(self, loss: Tensor, batch: Batch) -> None:
        results, owners = zip(*self.sites.values())
        slopes = torch.autograd.grad(loss, results, retain_graph=True)
        by_node = torch.stack([slope.square().sum(1) for slope in slopes]).sum(0)
        by_graph = torch.zeros(len(batch.sizes)).index_add(0, batch.graph, by_node)
        deviation = (by_graph[batch.graph, None] / self.queries).sqrt()
        for result, weights in zip(results, owners):
            noise = torch.autograd.grad(result, weights, deviation * torch.randn_like(result), True)
            for weight, added in zip(weights, noise):
                weight.grad += added

    @torch.no_grad()
    def whiten(self) -> None:
        for layer, inputs in self.inputs.items():
            covariance = torch.cov(inputs.T)
            damped = covariance / covariance.diag().mean() + DAMPING * torch.eye(len(covariance))
            centred = layer.weight.grad - layer.bias.grad[:, None] * inputs.mean(0)
            layer.weight.grad.copy_((1 + DAMPING) * centred @ damped.inverse())

    def estimate(self, batch: Batch) -> float:
        """Leaves the estimate as the weights' gradient, and returns its cosine before any whitening."""
        self.model.zero_grad()
        shares = (self.model(batch) - batch.target).square().mean(1) / len(batch.sizes)
        shares.sum().backward(retain_graph=True)
        exact = torch.cat([weight.grad.flatten() for weight in self.body])
        if self.estimator.startswith("jitter"):
            self.add_jitter_noise(shares.sum(), batch)
        elif self.estimator.startswith("rge"):
            self.add_weight_noise(self.probed, squares([w.grad for w in self.probed]) / self.queries)
        else:
            # Under random signs, the squared norm of a sum is on average the sum of the graphs' own.
            signs = torch.randint(2, (SIGN_DRAWS, len(shares))) * 2.0 - 1
            sums = [squares(torch.autograd.grad(shares, self.probed, row, True)) for row in signs]
            self.add_weight_noise(self.probed, torch.stack(sums).mean() / self.queries)
        found = torch.cat([weight.grad.flatten() for weight in self.body])
        if self.estimator.endswith("whitening"):
            self.whiten()
        return float(torch.cosine_similarity(exact, found, 0))


def train(data: Exported, estimator: str, args: argparse.Namespace, seed: int) -> tuple[float, float, float]:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    count = len(data.graphs)
    fit, held, _ = np.split(rng.permutation(count), [int(0.8 * count), int(0.9 * count)])
    model = GraphTransformer(Config(data.outputs, readout=args.readout, **data.vocab))
    simulation = Simulation(model, estimator, args.queries)
    optimizer = torch.optim.AdamW(model.parameters(), args.lr, weight_decay=1e-5, fused=True)
    steps = args.epochs * math.ceil(len(fit) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda t: min((t + 1) / (0.1 * steps), (steps - t) / (0.9 * steps))
    )

    @torch.no_grad()
    def error(part: np.ndarray) -> float:
        batch = collate([data.graphs[i] for i in part])
        return float(((model(batch) - batch.target).square().mean(0).sqrt().numpy() * data.spread).mean())

    cosines, errors = [], []
    for _ in range(args.epochs):
        for part in np.split(rng.permutation(fit), range(BATCH_SIZE, len(fit), BATCH_SIZE)):
            cosines.append(simulation.estimate(collate([data.graphs[i] for i in part])))
            nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimizer.step()
            schedule.step()
        errors.append(error(held))
    return error(fit), float(np.min(errors)), float(np.mean(cosines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path, help="what export_graphs printed")
    parser.add_argument("--estimators", nargs="+", choices=ESTIMATORS, default=ESTIMATORS)
    parser.add_argument("--queries", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--lr", type=float, default=1e-3)
    parser.add_argument("--readout", choices=["sum", "mean"], default="sum")
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    data = Exported(args.graphs)
    for estimator in args.estimators:
        runs = np.array([train(data, estimator, args, seed) for seed in range(args.repeat)])
        figures = zip(("train", "valid", "cosine"), runs.mean(0), runs.std(0, ddof=int(args.repeat > 1)))
        print(f"{estimator:14}", *(f"{name} {mean:.3f} ± {sd:.3f}" for name, mean, sd in figures), flush=True)


if __name__ == "__main__":
    main()
