"""Checks the speed peers on the CPU: all that their CUDA graphs rest on, short of the capture itself."""

from __future__ import annotations

import copy
import unittest
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from graphs import Batch, Graph, collate
from kernels import pyg_layer, sparse_product, variants_of
from model import Config, Dropout, GraphTransformer, loss_of, parse_arch
from padding import Bucket, buckets_of, pad
from steps import Stepper, plain_steps, recorded_steps
from timing import Recorder, Work

VOCAB: dict = {"node_vocab": [7, 3], "edge_vocab": [4, 2]}
SIZES = [(1, 5, 7), (6, 2, 3), (12, 1, 9), (8, 8, 8), (16, 3, 2)]


def random_batch(sizes: tuple[int, ...], dtype: torch.dtype = torch.float32) -> Batch:
    rng = np.random.default_rng(sizes)

    def graph(n: int) -> Graph:
        upper = np.triu(rng.random((n, n)) < 0.4, 1)
        edges = np.array((upper | upper.T).nonzero())
        edge_codes = rng.integers(VOCAB["edge_vocab"], size=(edges.shape[1], 2))
        codes = rng.integers(VOCAB["node_vocab"], size=(n, 2))
        return Graph(codes, np.zeros((n, 0)), edges, edge_codes, rng.integers(2, size=(1, 2)).astype(float))

    return collate([graph(n) for n in sizes], dtype)


def small_model(genes: str = "", dropout: float = 0.0) -> GraphTransformer:
    torch.manual_seed(0)
    config = Config(2, size=(2, 12, 2, 5, 20), **VOCAB, **parse_arch(genes))
    return GraphTransformer(config, Dropout(dropout, dropout, dropout))


def loss_and_gradients(model: GraphTransformer, batch: Batch, loss: str = "binary") -> list[Tensor]:
    value = loss_of(loss, model(batch), batch.target)
    return [value, *torch.autograd.grad(value, list(model.parameters()))]


class Operations(TorchDispatchMode):
    """Lists each operation with its shapes and plain arguments: what a CUDA graph would freeze."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[tuple[str, str]] = []

    def __torch_dispatch__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not str(func).startswith("profiler"):
            self.seen.append((str(func), str(tree_map_only(Tensor, Tensor.size, (args, kwargs, result)))))
        return result


class CheckingRecorder(Recorder):
    """Fails where a capture would, or where a replay would differ from calling the work again."""

    def __init__(self, test: unittest.TestCase):
        super().__init__("cpu")
        self.test = test

    def record(self, work: Work) -> Work:
        def operations() -> list[tuple[str, str]]:
            with Operations() as listing:
                work()
            return listing.seen

        frozen = operations()
        names = {name.split(".")[1] for name, _ in frozen}
        self.test.assertTrue(names)
        needing_the_host = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "lift_fresh"}
        self.test.assertEqual(names & needing_the_host, set())
        return lambda: self.test.assertEqual(operations(), frozen)


class PeerSteps(unittest.TestCase):
    def test_padding_changes_no_loss_or_gradient(self) -> None:
        batch = random_batch((1, 5, 7), torch.float64)
        nodes, edges = len(batch.codes), len(batch.edge_codes)
        for genes, loss in [
            ("", "binary"),
            ("readout=sum", "mse"),
            ("gnn=gine,pe=le+svd+rwse,attn=pem+se+mask", "multiclass"),
            ("gnn=gat,topology=jk", "mae"),
        ]:
            model = small_model(genes).double()
            for bucket in (Bucket(7, nodes + 1, edges), Bucket(16, nodes + 40, edges + 300)):
                with self.subTest(genes=genes, bucket=bucket):
                    padded = loss_and_gradients(model, pad(batch, bucket), loss)
                    expected = loss_and_gradients(model, batch, loss)
                    torch.testing.assert_close(padded, expected, rtol=0, atol=1e-12)

    def test_widened_heads_change_no_loss_or_gradient(self) -> None:
        batch, model = random_batch((1, 5, 7), torch.float64), small_model().double()
        expected = loss_and_gradients(model, batch)
        model.widen_heads(True)
        torch.testing.assert_close(loss_and_gradients(model, batch), expected, rtol=0, atol=1e-12)

    def test_recorded_steps_train_as_plain_ones_do(self) -> None:
        batches = [random_batch(sizes) for sizes in SIZES]
        self.assertEqual(len(set(buckets_of(batches))), 2)
        recorded = Stepper(small_model(), "binary", "cpu", fp16=False, capturable=False)
        replays = recorded_steps(recorded, batches, Recorder("cpu"))
        plain = Stepper(copy.deepcopy(recorded.model), "binary", "cpu", fp16=False, capturable=False)
        plain.optimizer.load_state_dict(copy.deepcopy(recorded.optimizer.state_dict()))
        for replay, step in zip(2 * replays, 2 * plain_steps(plain, batches)):
            replay()
            step()
            torch.testing.assert_close(recorded.last_loss, plain.last_loss, rtol=1e-5, atol=0)

    def test_a_step_can_be_captured(self) -> None:
        for fp16 in (False, True):
            with self.subTest(fp16=fp16):
                stepper = Stepper(small_model(dropout=0.1), "binary", "cpu", fp16, capturable=False)
                replays = recorded_steps(stepper, [random_batch(s) for s in SIZES], CheckingRecorder(self))
                before = stepper.steps_taken()
                for replay in replays:
                    replay()
                self.assertEqual(stepper.steps_taken(), before + len(SIZES))


class PeerKernels(unittest.TestCase):
    def test_aggregations_match_their_dense_formulas(self) -> None:
        edges, x = random_batch((1, 5, 7)).edges, torch.randn(13, 8)
        adjacency = torch.zeros(13, 13).index_put((edges[1], edges[0]), torch.ones(()))
        looped, degree = adjacency + torch.eye(13), adjacency.sum(1, keepdim=True)
        matrices = {
            "gin": looped,
            "mean": adjacency / degree.clamp(min=1),
            "gcn": looped / ((degree + 1) * (degree + 1).T).sqrt(),
        }
        for name, matrix in matrices.items():
            with self.subTest(name=name):
                output, gradient = matrix @ x, matrix.T @ torch.ones_like(x)
                layer = pyg_layer(name, edges, x)
                torch.testing.assert_close((layer.forward(), layer.both()), (output, (gradient,)))
                torch.testing.assert_close(sparse_product(name, edges, x).both(), (output, gradient))

    def test_kernels_can_be_captured(self) -> None:
        batch = {"sizes": [1, 5, 7], "nodes": 13, "edge_list": random_batch((1, 5, 7)).edges.tolist()}
        shape = {"width": 8, "heads": 2, "head_width": 5}
        for name in ("attention", "gin", "gine", "mean", "gcn", "gat", "gatv2"):
            for label, make in variants_of({"name": name, "shape": shape}, batch, "cpu", False).items():
                with self.subTest(name=name, variant=label):
                    if (variant := make()).capturable:
                        CheckingRecorder(self).record(variant.both)()


if __name__ == "__main__":
    unittest.main()
