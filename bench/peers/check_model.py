"""Hold a binary-classification checkpoint's predictions against the oracle's.

Usage: check_model.py MODEL.safetensors GENES PREDICTIONS.csv
Eigenvectors are not unique, so GENES may not use `le` or `svd`. Chirality tags can differ between
RDKit versions, so molecules with stereo marks are left out.
"""

from __future__ import annotations

import json
import sys

import numpy as np
import pandas as pd
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from graphs import collate
from model import Config, GraphTransformer, parse_arch
from molecules import VOCAB, molecule

TOLERANCE = 1e-4


def main(checkpoint: str, genes: str, predictions: str) -> int:
    table = pd.read_csv(predictions)
    columns = [name for name in table.columns if name.startswith("pred_")]
    table = table[table["error"].isna() & ~table["smiles"].str.contains(r"[@/\\]", na=False)]
    top_k = json.loads(safe_open(checkpoint, "pt").metadata()["graft"]).get("top_k", 0)
    model = GraphTransformer(Config(len(columns), top_k=top_k, **VOCAB, **parse_arch(genes))).eval()
    weights = load_file(checkpoint)
    for name, parameter in model.named_parameters():
        if weights[name].shape != parameter.shape:
            raise ValueError(f"{name} is {list(weights[name].shape)}, not {list(parameter.shape)}")
        parameter.data.copy_(weights[name])
    parsed = [molecule(smiles, np.zeros(len(columns))) for smiles in table["smiles"]]
    graphs = [graph for graph in parsed if graph is not None]
    table = table[[graph is not None for graph in parsed]]  # RDKit versions differ in what they accept
    with torch.no_grad():
        expected = torch.cat([model(collate([g])).sigmoid() for g in graphs]).numpy()
    worst = np.abs(expected - table[columns].to_numpy()).max()
    print(f"{len(table)} molecules, largest difference {worst:.1e}")
    return 0 if worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
