"""Trains the PyTorch peer on molecules, and prints its validation and test metric."""

from __future__ import annotations

import argparse
import copy
import json
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from graphs import Batch, Graph, collate
from model import Config, Dropout, GraphTransformer, loss_of, parse_arch
from molecules import VOCAB, read_molecules


def batches_of(graphs: list[Graph], size: int, device: str) -> list[Batch]:
    return [collate(graphs[i : i + size]).to(device) for i in range(0, len(graphs), size)]


def build(graphs: list[Graph], args: argparse.Namespace) -> tuple[GraphTransformer, torch.optim.Optimizer]:
    config = Config(outputs=graphs[0].target.shape[1], **VOCAB, **parse_arch(args.arch))
    model = GraphTransformer(config, Dropout(*args.dropout)).to(args.device)
    return model, torch.optim.AdamW(model.parameters(), args.lr, weight_decay=1e-5, fused=True)


def adam_step(
    model: torch.nn.Module, optimizer: torch.optim.Optimizer, batch: Batch, args: argparse.Namespace
) -> None:
    loss = loss_of(args.loss, model(batch), batch.target)
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0, foreach=True)
    optimizer.step()


def train(graphs: list[Graph], args: argparse.Namespace) -> dict:
    """A random 80/10/10 split; the test metric at the epoch with the best validation metric."""
    rng = np.random.default_rng(args.seed)
    cuts = [int(0.8 * len(graphs)), int(0.9 * len(graphs))]
    fit, valid, test = ([graphs[i] for i in part] for part in np.split(rng.permutation(len(graphs)), cuts))
    labels = np.concatenate([g.target for g in fit])
    binary = args.loss == "binary"
    mean, std = (0.0, 1.0) if binary else (np.nanmean(labels, 0), np.nanstd(labels, 0))
    fit = [copy.copy(g) for g in fit]
    for g in fit:
        g.target = (g.target - mean) / std

    model, optimizer = build(graphs, args)
    steps = args.epochs * -(-len(fit) // args.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda t: min((t + 1) / (0.1 * steps), (steps - t) / (0.9 * steps))
    )

    def metric(part: list[Graph]) -> float:
        with torch.no_grad():
            out = torch.cat([model(b) for b in batches_of(part, 32, args.device)]).cpu().numpy() * std + mean
        truth = np.concatenate([g.target for g in part])
        pairs = [(y[~np.isnan(y)], p[~np.isnan(y)]) for y, p in zip(truth.T, out.T)]
        if binary:
            return float(np.mean([roc_auc_score(y, p) for y, p in pairs if len(set(y)) == 2]))
        error = (lambda e: np.abs(e).mean()) if args.loss == "mae" else (lambda e: np.sqrt((e**2).mean()))
        return float(np.mean([error(y - p) for y, p in pairs]))

    history = []
    for _ in range(args.epochs):
        model.train()
        for batch in batches_of([fit[i] for i in rng.permutation(len(fit))], args.batch_size, args.device):
            adam_step(model, optimizer, batch, args)
            schedule.step()
        model.eval()
        history.append((metric(valid), metric(test)))
    best = (max if binary else min)(history, key=lambda pair: pair[0])
    return {"valid": best[0], "test": best[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a CSV of SMILES or an OGB folder")
    parser.add_argument("--target", action="append", default=[], help="a label column of the CSV")
    parser.add_argument("--loss", choices=["binary", "mse", "mae"], default="binary")
    parser.add_argument("--arch", default="")
    parser.add_argument("--dropout", type=float, nargs=3, default=[0.1, 0.1, 0.1], help="attention, FFN, GNN")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--lr", type=float, default=1e-3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    print(json.dumps(train(read_molecules(args.data, args.target), args)))


if __name__ == "__main__":
    main()
