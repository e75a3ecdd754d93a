"""GROVER's and CoMPT's atom and bond features, by RDKit. Run alone, it prints their fixture:

    python bench/peers/backbone_features.py > tests/fixtures/backbone-features.tsv

Use the RDKit release that graft links (rdkit==2022.9.5). A line holds the model, the canonical SMILES, each
atom's nonzero `column:value`s, and each directed edge's `source,target,flags`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from rdkit import Chem
from rdkit.Chem.rdPartialCharges import ComputeGasteigerCharges

from graphs import Graph

ELEMENTS = range(1, 101)
HYBRIDISATIONS = ["SP", "SP2", "SP3", "SP3D", "SP3D2"]
CHIRALITIES = ["CHI_UNSPECIFIED", "CHI_TETRAHEDRAL_CW", "CHI_TETRAHEDRAL_CCW", "CHI_OTHER"]
BOND_TYPES = ["SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"]
NOT_ON_ACYL = "!$(*-*=[O,N,P,S])"
ALKYL, ALKYL_OR_ARYL = "[C;!$(*=O)]", "[C,a;!$(*=O)]"
ROLES = {  # an atom has a role if it is the first of any of these patterns
    "acceptor": [
        "[O,S;v2;H0]",
        "[O,S;-1]",
        f"[O,S;v2;H1;{NOT_ON_ACYL}]",
        f"[N;v3;{NOT_ON_ACYL}]",
        "[n;+0;H0]",
        "[o,s;+0;!$(*:n);!$(*:c:n)]",
    ],
    "donor": ["[N;!H0;v3]", "[N;!H0;v4;+1]", "[O,S,n;H1;+0]"],
    "acidic": ["[C,S](=[O,S,P])-[O;H1,-1]"],
    "basic": [
        "[#7;+1]",
        f"[N;+0;H2]{ALKYL_OR_ARYL}",
        f"[N;+0;H1]({ALKYL_OR_ARYL}){ALKYL_OR_ARYL}",
        f"[N;+0;H0]({ALKYL})({ALKYL}){ALKYL}",
    ],
}
QUERIES = [Chem.MolFromSmarts("[" + ",".join(f"$({p})" for p in role) + "]") for role in ROLES.values()]
FIXTURE = [
    *["O=CO", "O=C[O-].[Na+]", "CS(=O)O", "OC=S", "OC=P", "C[S-]"],  # acids and anions
    *["NC=O", "CN(C)C=O", "N=CNO", "C#N", "C[NH3+].[Cl-]", "C[N+](=O)[O-]"],  # nitrogen
    *["C1CN1", "CN1CCC1", "C1CCCOCC1", "S1SSSSSSS1", "C1C2CC12"],  # rings
    *["c1c[nH]cn1", "Nc1ccco1", "CNc1ccon1", "CN(C)c1nccs1", "c1cc[nH+]cc1"],  # aromatic rings
    *["C[C@H](N)O", "C[C@@H](O)S", "F/C=C/F", "F/C=C\\F"],  # stereochemistry
    *["[Fe+3]", "[Mg+2].[O-2]", "[Lr]", "*C", "C[SeH]", "[2H]OC", "N->[Pt]"],  # oddities
    *["ClI(Cl)Cl", "FS(F)(F)(F)(F)F"],  # sp3d and sp3d2
]


def one_hot(value: object, choices: Sequence[object], other: bool = True) -> list[bool]:
    return [value == choice for choice in choices] + ([value not in choices] if other else [])


def grover_atoms(mol: Chem.Mol) -> list[list[float]]:
    roles = [{index for (index,) in mol.GetSubstructMatches(query)} for query in QUERIES]
    return [
        [
            *one_hot(atom.GetAtomicNum(), ELEMENTS),
            *one_hot(atom.GetTotalDegree(), range(6)),
            *one_hot(atom.GetFormalCharge() % 6, range(6), other=False),
            *one_hot(atom.GetChiralTag().name, CHIRALITIES),
            *one_hot(atom.GetTotalNumHs(), range(5)),
            *one_hot(atom.GetHybridization().name, HYBRIDISATIONS),
            atom.GetIsAromatic(),
            atom.GetMass() / 100,
            *one_hot(atom.GetImplicitValence(), range(7)),
            *(atom.GetIdx() in role for role in roles),
            *(atom.IsInRingSize(size) for size in range(3, 9)),
        ]
        for atom in mol.GetAtoms()
    ]


def compt_atoms(mol: Chem.Mol) -> list[list[float]]:
    def finite(value: float) -> float:
        return value if math.isfinite(value) else 0

    ComputeGasteigerCharges(mol)
    return [
        [
            *one_hot(atom.GetAtomicNum(), ELEMENTS),
            *one_hot(atom.GetHybridization().name, HYBRIDISATIONS),
            atom.GetTotalNumHs() / 8,
            atom.GetDegree() / 4,
            atom.GetFormalCharge() / 8,
            atom.GetTotalValence() / 8,
            finite(atom.GetDoubleProp("_GasteigerCharge")),
            finite(atom.GetDoubleProp("_GasteigerHCharge")),
            atom.GetIsAromatic(),
            atom.IsInRing(),
        ]
        for atom in mol.GetAtoms()
    ]


def bond_flags(model: str, bond: Chem.Bond) -> int:
    kind = one_hot(bond.GetBondType().name, BOND_TYPES, other=False)
    stereo = bond.GetStereo().name.removeprefix("STEREO")
    if model == "grover":
        bits = [False, *kind, bond.GetIsConjugated(), bond.IsInRing()]
        bits += one_hot(stereo, ["NONE", "ANY", "Z", "E", "CIS", "TRANS"])
    else:
        bits = kind + one_hot(stereo, ["ANY", "CIS", "E", "NONE", "TRANS", "Z"], other=False)
        bits += [bond.GetIsConjugated(), bond.GetIsAromatic(), bond.IsInRing()]
    return sum(bit << place for place, bit in enumerate(bits))


def featurise(model: str, smiles: str, target: np.ndarray) -> Graph:
    """Edges are sorted by target, then source."""
    mol = Chem.MolFromSmiles(Chem.CanonSmiles(smiles))
    dense = np.array(grover_atoms(mol) if model == "grover" else compt_atoms(mol), np.float32)
    pairs = np.array(Chem.GetAdjacencyMatrix(mol).nonzero())[::-1].copy()
    flags = [bond_flags(model, mol.GetBondBetweenAtoms(u, v)) for u, v in pairs.T.tolist()]
    positions = np.arange(len(dense))[:, None]
    codes = positions[:, :0] if model == "grover" else positions
    return Graph(codes, dense, pairs, np.array(flags, np.int64).reshape(-1, 1), target[None])


def fixture_line(model: str, smiles: str) -> str:
    graph = featurise(model, smiles, np.zeros(0))
    atoms = (",".join(f"{column}:{row[column]:.6g}" for column in row.nonzero()[0]) for row in graph.dense)
    edges = (f"{u},{v},{flags}" for u, v, flags in zip(*graph.edges, graph.edge_codes[:, 0]))
    return "\t".join([model, Chem.CanonSmiles(smiles), " ".join(atoms), " ".join(edges)])


if __name__ == "__main__":
    print("\n".join(fixture_line(model, smiles) for model in ("grover", "compt") for smiles in FIXTURE))
