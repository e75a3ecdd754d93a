"""The peer's AdamW step in one of its modes, as a live process that against_peer.py asks for timings.

Timing favours the peer: its batches are encoded, padded and on the device beforehand.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.fx.experimental import _config as shape_config

from exported import Exported
from graphs import Batch, collate
from model import SCALES, Config, Dropout, GraphTransformer, loss_of, sdpa
from padding import buckets_of, pad
from timing import Recorder, Work, seconds_per_call, serve

DROPOUT = 0.1
LEARNING_RATE = 1e-4  # there is no warm-up, and the deep models must not diverge
BATCH_TYPES = (torch.float32, torch.int64, torch.bool)
LOSSES = {"binary": "binary", "multiclass": "multiclass", "regression": "mse"}


class Stepper:
    """A step that never waits for the device, and so can be captured."""

    def __init__(self, model: GraphTransformer, loss: str, device: str, fp16: bool, capturable: bool):
        self.model, self.loss_kind, self.device, self.fp16 = model.to(device), loss, device, fp16
        self.weights = list(model.parameters())
        self.optimizer = torch.optim.AdamW(
            self.weights, LEARNING_RATE, weight_decay=1e-5, fused=True, capturable=capturable
        )
        self.scaler = torch.amp.GradScaler(device, init_scale=2.0**12, enabled=fp16)
        self.last_loss = torch.zeros((), device=device)
        self.objective: Callable[[Batch], Tensor] = self.loss

    def loss(self, batch: Batch) -> Tensor:
        return loss_of(self.loss_kind, self.model(batch).float(), batch.target)

    def compile(self, regional: bool) -> None:
        """Regions compile sooner, since all blocks share their code."""
        shape_config.use_duck_shape = False  # or sizes that happen to be equal cause a second compilation
        if not regional:
            self.objective = torch.compile(self.loss, dynamic=True)
            return
        for block in self.model.blocks:
            block.compile(dynamic=True)
        for method in ("embed", "attention_bias"):
            setattr(self.model, method, torch.compile(getattr(self.model, method), dynamic=True))

    def step(self, batch: Batch) -> None:
        with torch.autocast(self.device, torch.float16, enabled=self.fp16, cache_enabled=False):
            loss = self.objective(batch)
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.weights, 5.0, foreach=True)
        self.scaler.step(self.optimizer)  # a fused optimizer skips an overflow on the device
        self.scaler.update()
        self.optimizer.zero_grad()
        self.last_loss.copy_(loss.detach())

    def steps_taken(self) -> int:
        return int(self.optimizer.state[self.weights[0]]["step"])


def plain_steps(stepper: Stepper, batches: list[Batch]) -> list[Work]:
    return [partial(stepper.step, batch.to(stepper.device)) for batch in batches]


def recorded_steps(stepper: Stepper, batches: list[Batch], recorder: Recorder) -> list[Work]:
    """A step for each batch: copy it into its bucket's tensors, and replay the bucket's graph."""
    buckets = buckets_of(batches)
    padded = [pad(batch, bucket).to(stepper.device) for batch, bucket in zip(batches, buckets)]
    largest_first = sorted(dict(zip(buckets, padded)).items(), key=lambda item: item[0], reverse=True)
    inputs = {bucket: batch.clone() for bucket, batch in largest_first}
    for batch in inputs.values():
        recorder.warm_up(partial(stepper.step, batch))
    replays = {bucket: recorder.record(partial(stepper.step, batch)) for bucket, batch in inputs.items()}

    def by_type(batch: Batch) -> list[list[Tensor]]:
        """Tensors of one type are copied in one launch."""
        return [[t for t in batch.tensors() if t.dtype == dtype and t.numel()] for dtype in BATCH_TYPES]

    def step(copies: list[tuple[list[Tensor], list[Tensor]]], replay: Work) -> None:
        for targets, sources in copies:
            torch._foreach_copy_(targets, sources)
        replay()

    return [
        partial(step, list(zip(by_type(inputs[bucket]), by_type(batch))), replays[bucket])
        for batch, bucket in zip(padded, buckets)
    ]


def widening_pays(batch: Batch, config: Config, device: str, fp16: bool) -> bool:
    """Whether attention is faster on this device with its heads widened."""
    (graphs, side, _), (_, _, heads, head_width, _) = batch.distance.shape, config.size
    dtype = torch.float16 if fp16 else torch.float32
    shapes = [(graphs, heads, side, width) for width in (head_width, head_width, head_width, side)]
    q, k, v, bias = (torch.randn(shape, dtype=dtype, device=device, requires_grad=True) for shape in shapes)

    def seconds(widen: bool) -> float:
        def work() -> None:
            torch.autograd.grad(sdpa(q, k, v, bias, DROPOUT, widen).sum(), (q, k, v, bias))

        work()
        return min(seconds_per_call(work, device, 0.01) for _ in range(5))

    return seconds(True) < seconds(False)


def prepare(job: dict) -> Callable[[dict], dict]:
    device, fp16, mode = job["device"], job["precision"] == "fp16", job["mode"].split("+")
    data = Exported(Path(job["graphs"]))
    batches = [collate(graphs) for graphs in data.typical_batches(job["batches"], job["batch_size"])]
    readout = "sum" if data.task == "regression" else "mean"
    config = Config(data.outputs, size=SCALES[job["scale"]], readout=readout, **data.vocab)
    model = GraphTransformer(config, Dropout(DROPOUT, DROPOUT, DROPOUT))
    if device == "cuda":
        model.widen_heads(widening_pays(batches[0], config, device, fp16))
    stepper = Stepper(model, LOSSES[data.task], device, fp16, "graphs" in mode and device == "cuda")
    if "compile" in mode:
        stepper.compile(job["regional"])
    if "graphs" in mode:
        steps = recorded_steps(stepper, batches, Recorder(device))
    else:
        steps = plain_steps(stepper, batches)

    def epoch() -> None:
        for step in steps:
            step()

    def measure(request: dict) -> dict:
        before = stepper.steps_taken()
        seconds = seconds_per_call(epoch, device, request["seconds"])
        if stepper.steps_taken() == before or not stepper.last_loss.isfinite():
            raise RuntimeError("the peer did not train: it took no step, or its loss is not finite")
        parameters = sum(weight.numel() for weight in stepper.weights)
        return {"graphs_per_second": len(batches) * job["batch_size"] / seconds, "parameters": parameters}

    epoch()
    stepper.steps_taken()  # waits for the device
    return measure


if __name__ == "__main__":
    serve(prepare)
