"""The peer's SZO step, as a live process that forward_only.py asks for timings.

It is the loop that one would write in PyTorch, with what makes that fast: the weights are views of one flat
tensor, directions are drawn once and kept, and batches are encoded and padded beforehand.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from exported import Exported
from graphs import Batch, collate
from model import SCALES, Config, Dropout, GraphTransformer, loss_of
from steps import DROPOUT, LEARNING_RATE, LOSSES
from timing import seconds_per_call, serve

PROBE_SIZE = 1e-3
RADIUS = 0.05


class SzoStepper:
    def __init__(self, model: GraphTransformer, loss: str, queries: int, mode: str):
        self.queries, self.steps = queries, 0
        self.probe = torch.nn.utils.parameters_to_vector(model.requires_grad_(False).parameters())
        torch.nn.utils.vector_to_parameters(self.probe, model.parameters())
        self.weights = self.probe.clone()
        self.optimizer = torch.optim.AdamW([self.weights], LEARNING_RATE, weight_decay=1e-5, fused=True)
        self.generator = torch.Generator(self.probe.device)

        def objective(batch: Batch) -> Tensor:
            return loss_of(loss, model(batch), batch.target)

        self.objective = torch.compile(objective, dynamic=True) if mode == "compile" else objective

    def loss_at(self, center: Tensor, size: float, direction: Tensor, batch: Batch) -> Tensor:
        torch.add(center, direction, alpha=size, out=self.probe)
        # All of a step's probes share their dropout.
        (torch.cuda.manual_seed if center.is_cuda else torch.default_generator.manual_seed)(self.steps)
        return self.objective(batch)

    def estimate(self, center: Tensor, batch: Batch) -> Tensor:
        directions = torch.randn(self.queries, len(center), generator=self.generator, device=center.device)
        rises = [
            self.loss_at(center, PROBE_SIZE, u, batch) - self.loss_at(center, -PROBE_SIZE, u, batch)
            for u in directions
        ]
        return torch.stack(rises) @ directions / (2 * PROBE_SIZE * self.queries)

    @torch.no_grad()
    def step(self, batch: Batch) -> None:
        uphill = self.estimate(self.weights, batch)
        self.weights.grad = self.estimate(self.weights + RADIUS * uphill / uphill.norm(), batch)
        torch.nn.utils.clip_grad_norm_(self.weights, 5.0)
        self.optimizer.step()
        self.steps += 1


def prepare(job: dict) -> Callable[[dict], dict]:
    device, data = job["device"], Exported(Path(job["graphs"]))
    typical = data.typical_batches(job["batches"], job["batch_size"])
    batches = [collate(graphs).to(device) for graphs in typical]
    readout = "sum" if data.task == "regression" else "mean"
    config = Config(data.outputs, size=SCALES["mini"], readout=readout, **data.vocab)
    model = GraphTransformer(config, Dropout(DROPOUT, DROPOUT, DROPOUT)).to(device)
    stepper = SzoStepper(model, LOSSES[data.task], job["queries"], job["mode"])

    def epoch() -> None:
        for batch in batches:
            stepper.step(batch)

    def measure(request: dict) -> dict:
        seconds = seconds_per_call(epoch, device, request["seconds"])
        if not (stepper.weights.isfinite().all() and stepper.weights.grad.any()):
            raise RuntimeError("the peer did not train: its probes changed no loss, or it diverged")
        rate = len(batches) * job["batch_size"] / seconds
        return {"graphs_per_second": rate, "parameters": len(stepper.weights)}

    epoch()
    return measure


if __name__ == "__main__":
    serve(prepare)
