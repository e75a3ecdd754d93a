"""Runs the program named by $GRAFT in a scratch folder, on made-up molecules."""

import csv
import itertools
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
INPUTS = FIXTURES / "inputs"
TINY = ["--layers", "1", "--width", "16", "--ffn-width", "16"]


def molecules():
    """240 molecules, with labels that follow from their text."""
    starts = ["C", "N", "O", "F", "Cl", "N#C"]
    cores = [
        "c1ccc(cc1)",
        "C1CCC(CC1)",
        "c1ccc(nc1)",
        "C1CCN(CC1)",
        "c1ccc(s1)",
        "C1CC(C1)",
        "C1CC(OC1)",
        "C1C(C1)",
    ]
    ends = ["C", "CO", "CCN", "C(=O)O", "CCCCC"]
    for number, (start, core, end) in enumerate(itertools.product(starts, cores, ends)):
        smiles = start + core + end
        yield {
            "smiles": smiles,
            "carbons": 100 + smiles.replace("Cl", "").lower().count("c") / 2,
            "oxygen": int("O" in smiles),
            "aromatic": int("c" in smiles) if number % 3 else "",
            "end": ["short", "polar", "polar", "polar", "long"][ends.index(end)],
        }


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


class GraftTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        rows = list(molecules())
        with open(self.folder / "data.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def write_node_tables(self):
        """nodes.csv and edges.csv: a ring of 60 nodes in three classes."""
        nodes = "".join(f"n{node},{node % 3 + node / 100},{'abc'[node % 3]}\n" for node in range(60))
        (self.folder / "nodes.csv").write_text("id,size,label\n" + nodes)
        edges = "".join(f"n{node},n{(node + 1) % 60}\n" for node in range(60))
        (self.folder / "edges.csv").write_text("source,target\n" + edges)

    def write_readme_molecules(self, name="BBBP.csv"):
        """Under the name that the README uses, and few enough for its commands to be quick."""
        rows = "".join(f"{row['smiles']},{row['oxygen']}\n" for row in list(molecules())[::6])
        (self.folder / name).write_text("smiles,p_np\n" + rows)

    def shell(self, command):
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=self.folder,
            env=self.environment(),
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def environment(self):
        """No GPU is visible, so that the tests mean the same on every machine."""
        cache = str(self.folder / ".cache")
        return os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "2", "XDG_CACHE_HOME": cache}

    def start(self, *arguments, launcher=()):
        return subprocess.Popen(
            list(map(str, [*launcher, os.environ["GRAFT"], *arguments])),
            cwd=self.folder,
            env=self.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def graft(self, *arguments, status=0, launcher=()):
        process = self.start(*arguments, launcher=launcher)
        stdout, stderr = process.communicate()
        done = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def train(self, *options, data="data.csv", out="run", epochs=3):
        self.done = self.graft("train", data, "--out", out, "--epochs", epochs, *TINY, *options)
        return self.json(f"{out}/result.json")

    def stop_at_second_seed(self, *arguments, out):
        """A file stands where that seed's folder belongs."""
        obstacle = self.folder / out / "seed-1"
        obstacle.parent.mkdir(exist_ok=True)
        obstacle.touch()
        self.graft(*arguments, "--out", out, status=1)
        obstacle.unlink()

    def predict(self, data="data.csv", model="run"):
        self.done = self.graft("predict", model, data, "--out", "predictions.csv")
        return rows_of(self.folder / "predictions.csv")

    def json(self, name):
        return json.loads((self.folder / name).read_text())

    def trials(self, run="run"):
        return [json.loads(line) for line in (self.folder / run / "trials.jsonl").read_text().splitlines()]

    def curves(self, run):
        return [(trial["arch"], trial["curve"]) for trial in self.trials(run)]

    def model(self, run):
        return (self.folder / run / "model.safetensors").read_bytes()

    def tensors(self, run):
        """Each one's bytes, by name."""
        data = self.model(run)
        start = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:start])
        del header["__metadata__"]
        return {name: data[start:][slice(*entry["data_offsets"])] for name, entry in header.items()}
