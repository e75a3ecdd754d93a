"""Timing on either device, CUDA graph capture, and the line protocol of a live peer process."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable

import torch
import torch_geometric

Work = Callable[[], object]
WARM_UPS = 3


def synchronize(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def seconds_per_call(work: Work, device: str, at_least: float) -> float:
    """The mean over calls that last `at_least` seconds together, with few waits for the device."""
    calls, burst = 0, 1
    synchronize(device)
    start = time.perf_counter()
    while True:
        for _ in range(burst):
            work()
        synchronize(device)
        calls += burst
        elapsed = time.perf_counter() - start
        if elapsed >= at_least:
            return elapsed / calls
        burst = min(4 * calls, int((at_least - elapsed) / elapsed * calls) + 1)


class Recorder:
    """Turns work on fixed tensors into a CUDA graph. On the CPU a replay calls the work again.

    Its graphs share their memory, so what one allocates is valid only until another is replayed.
    """

    def __init__(self, device: str):
        self.on_gpu = device == "cuda"
        if self.on_gpu:
            self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def warm_up(self, work: Work) -> None:
        """Lets PyTorch compile and make its lazy state, on the stream that will be captured."""
        if not self.on_gpu:
            work()
            return
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            for _ in range(WARM_UPS):
                work()
        torch.cuda.current_stream().wait_stream(self.stream)

    def record(self, work: Work) -> Work:
        """The work must have been warmed up, and its tensors must outlive the replays."""
        if not self.on_gpu:
            return work
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self.pool, stream=self.stream, capture_error_mode="thread_local"):
            work()
        return graph.replay


def serve(prepare: Callable[[dict], Callable[[dict], dict]]) -> None:
    """Answers each line of JSON on standard input with one: the first sets up, the rest are requests."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # so that nothing a library prints is taken for a reply
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    answer = prepare(json.loads(sys.stdin.readline()))
    print(json.dumps({"torch": torch.__version__, "pyg": torch_geometric.__version__}), file=replies)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), file=replies)
