"""GROVER's or CoMPT's Adam step at its published size, as a live process that backbone_ratios.py times.

Timing favours the peer: its batches are encoded and on the device beforehand, and its kappas drawn.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.fx.experimental import _config as shape_config

from backbone_batch import collate_for
from compt import BBBP, ESOL, POSITIONS, Compt
from exported import Exported
from grover import DYMPNS, Grover, kappa_at
from steps import LEARNING_RATE, LOSSES
from timing import seconds_per_call, serve


def typical_kappas(steps: int, depth: int) -> list[list[int]]:
    """Even quantiles in a random order, so that a few steps cost on average what an epoch's do."""
    count = steps * 2 * DYMPNS
    quantiles = (np.random.default_rng(0).permutation(count) + 0.5) / count
    return [[kappa_at(quantile, depth) for quantile in row] for row in quantiles.reshape(steps, -1)]


def prepare(job: dict) -> Callable[[dict], dict]:
    device, data = job["device"], Exported(Path(job["graphs"]))
    model: Grover | Compt
    draws: list[tuple]
    if job["model"] == "grover":
        model, kind = Grover(data.outputs), LOSSES[data.task]
        draws = [(kappas,) for kappas in typical_kappas(job["batches"], model.depth)]
    else:
        shape, kind = (ESOL, "rmse") if data.task == "regression" else (BBBP, data.task)
        model, draws = Compt(data.outputs, shape), [()] * job["batches"]
        data.graphs = [graph for graph in data.graphs if len(graph.codes) < POSITIONS]
    typical = data.typical_batches(job["batches"], job["batch_size"])
    batches = [collate_for(job["model"], graphs, device=device) for graphs in typical]
    weights = list(model.to(device).parameters())
    optimizer = torch.optim.Adam(weights, LEARNING_RATE, fused=True)
    last_loss = torch.zeros((), device=device)
    if job["mode"] == "compile":
        shape_config.use_duck_shape = False  # or sizes that happen to be equal cause a second compilation
        model.compile_regions()

    def epoch() -> None:
        for batch, drawn in zip(batches, draws):
            loss = model.loss(kind, model(batch, *drawn), batch.target)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            last_loss.copy_(loss.detach())

    def measure(request: dict) -> dict:
        seconds = seconds_per_call(epoch, device, request["seconds"])
        if not last_loss.isfinite():
            raise RuntimeError("the peer did not train: its loss is not finite")
        parameters = sum(weight.numel() for weight in weights)
        return {"graphs_per_second": len(batches) * job["batch_size"] / seconds, "parameters": parameters}

    epoch()
    last_loss.item()  # waits for the device
    return measure


if __name__ == "__main__":
    serve(prepare)
