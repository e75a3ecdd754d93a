#!/usr/bin/env python3
"""Exports a PyTorch Geometric dataset as a folder of OGB raw files, which graft reads.

examples:
  export_pyg.py Planetoid name=Cora --out cora
  export_pyg.py ZINC subset=True --out zinc
"""

import argparse
import ast
import gzip
import inspect
import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch_geometric import datasets
from torch_geometric.data import Data
from torch_geometric.utils import is_undirected

PARTS = {"train": "train", "val": "valid", "test": "test"}  # PyG's names, and OGB's
Split = dict[str, Tensor]


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def argument(text: str) -> tuple[str, Any]:
    key, value = text.split("=", 1)
    try:
        return key, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return key, value


def load(kind: type, arguments: dict[str, Any]) -> tuple[list[Data], list[Split]]:
    """All the graphs, and the split if the class hands out its parts one at a time."""
    defaults = {
        key: p.default for key, p in inspect.signature(kind).parameters.items() if key not in arguments
    }
    # CSL takes the argument, but has one part.
    if defaults.get("split") == "train" and arguments.get("name") != "CSL":
        parts = [list(kind(**arguments, split=part)) for part in PARTS]
        graphs = [graph for part in parts for graph in part]
        return graphs, [dict(zip(PARTS, torch.arange(len(graphs)).split([len(part) for part in parts])))]
    if defaults.get("train") is True:
        note("its training and test parts are exported as one set, since it has no validation part")
        return [graph for train in (True, False) for graph in kind(**arguments, train=train)], []
    return list(kind(**arguments)), []


def mask_splits(graphs: list[Data]) -> list[Split]:
    masks = [graphs[0][f"{part}_mask"] for part in PARTS if f"{part}_mask" in graphs[0]]
    if len(masks) < len(PARTS) or len(graphs) > 1:
        if masks:
            note("its masks are not exported: a split needs all three, on one graph")
        return []
    stacked = torch.stack(torch.broadcast_tensors(*map(as_rows, masks)))  # [part, node, split]
    return [{part: mask.nonzero() for part, mask in zip(PARTS, split)} for split in stacked.unbind(2)]


def as_rows(values: Tensor) -> Tensor:
    return values.to_dense().flatten(1) if values.dim() > 1 else values.reshape(-1, 1)


def write_table(path: Path, blocks: Iterable[Tensor]) -> None:
    """Reals keep their decimal point and integers have none: graft tells amounts from categories by it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(f"{path}.csv.gz", "wt", compresslevel=4) as file:
        for block in blocks:
            for rows in as_rows(block).split(1024):
                cells = (rows.float() if rows.is_floating_point() else rows.long()).numpy().astype(str)
                file.writelines(",".join(row) + "\n" for row in cells.tolist())


def write_graphs(raw: Path, graphs: list[Data]) -> bool:
    """Returns whether they are directed. If not, each edge is listed once."""
    codes = [g.edge_attr for g in graphs]
    if codes[0] is not None and any((values.double() % 1).any() for values in codes):
        note(
            "the edges' real-valued attributes are left out, since graft's models take only categories there"
        )
        codes = [None] * len(graphs)
    directed = not all(is_undirected(g.edge_index, values, g.num_nodes) for g, values in zip(graphs, codes))
    listed = [(g.edge_index[0] <= g.edge_index[1]) | directed for g in graphs]
    write_table(raw / "num-node-list", [torch.tensor([g.num_nodes for g in graphs])])
    write_table(raw / "num-edge-list", [torch.stack([kept.sum() for kept in listed])])
    write_table(raw / "edge", (g.edge_index.T[kept] for g, kept in zip(graphs, listed)))
    if codes[0] is not None:
        write_table(raw / "edge-feat", (values[kept].long() for values, kept in zip(codes, listed)))
    if keys := [key for key in ("x", "pos") if key in graphs[0]]:
        if len(keys) > 1 and not graphs[0].x.is_floating_point():
            note("x holds integers, which graft will take for amounts now that pos is appended")
        write_table(raw / "node-feat", (torch.cat([as_rows(g[key]) for key in keys], 1) for g in graphs))
    return directed


def write_labels(raw: Path, graphs: list[Data], task: str | None) -> str:
    """Returns the task, which is judged by the labels unless given."""
    of_nodes = all(len(as_rows(g.y)) == g.num_nodes for g in graphs)
    labels = torch.cat([as_rows(g.y) if of_nodes else g.y.reshape(1, -1) for g in graphs])
    are_classes = not labels.is_floating_point() and labels.shape[1] == 1 and task != "regression"
    if are_classes and (labels < 0).any():
        note(
            f"{int((labels < 0).sum())} negative labels are taken to be missing; --task regression keeps them"
        )
        labels = labels.float().masked_fill(labels < 0, torch.nan)
    write_table(raw / ("node-label" if of_nodes else "graph-label"), [labels])
    if ((labels == 0) | (labels == 1) | labels.isnan()).all():
        return task or "binary"
    return task or ("multiclass" if are_classes else "regression")


def export(options: argparse.Namespace, scratch: Path) -> None:
    kind, arguments = getattr(datasets, options.dataset), dict(options.arguments)
    if "root" in inspect.signature(kind).parameters:
        arguments.setdefault("root", str(scratch / "download"))
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        sys.exit(f"{options.dataset}: {error}; it takes {', '.join(inspect.signature(kind).parameters)}")
    graphs, splits = load(kind, arguments)
    if not graphs or not all(isinstance(g, Data) and "edge_index" in g and "y" in g for g in graphs):
        sys.exit(f"{options.dataset}: graft needs homogeneous graphs, each with edge_index and y")

    folder = scratch / "export"
    balanced = arguments.get("name") in ("PATTERN", "CLUSTER")
    settings = {
        "directed": write_graphs(folder / "raw", graphs),
        "task": write_labels(folder / "raw", graphs, options.task or ("multiclass" if balanced else None)),
        "balances_classes": balanced,
    }
    (folder / "graft.json").write_text(json.dumps(settings) + "\n")
    splits = splits or mask_splits(graphs)
    for index, split in enumerate(splits):
        for part, numbers in split.items():
            write_table(folder / "split" / str(index).zfill(len(str(len(splits)))) / PARTS[part], [numbers])
    folder.rename(options.out)  # only now does the folder appear
    print(f"{options.out}: graphs {len(graphs)}, splits {len(splits)}, {json.dumps(settings)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", metavar="CLASS", help="a class in torch_geometric.datasets")
    parser.add_argument(
        "arguments",
        metavar="KEY=VALUE",
        nargs="*",
        type=argument,
        help="for its constructor; root=DIR keeps the download",
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder to create")
    parser.add_argument(
        "--task", choices=["binary", "multiclass", "regression"], help="default: by the labels"
    )
    options = parser.parse_intermixed_args()
    if not inspect.isclass(getattr(datasets, options.dataset, None)):
        parser.error(f"torch_geometric.datasets has no class {options.dataset}")
    if options.out.exists() or options.out.is_symlink():
        parser.error(f"{options.out} exists; remove it, or choose another --out")
    try:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".graft-", options.out.parent) as scratch:
            export(options, Path(scratch))
    except OSError as error:
        sys.exit(f"{options.dataset} was not exported: {error}")


if __name__ == "__main__":
    main()
