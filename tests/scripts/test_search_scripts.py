"""The table of learning curves, its replay, and the comparison of workers."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import search_table

BENCH = Path(search_table.__file__).parent
DATA = BENCH.parent / "tests/fixtures/inputs/layout/plain.csv"
GRAFT = Path(os.environ["GRAFT"])


def run(*command, check=True):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=check)


def script(name, *arguments):
    return run(sys.executable, "-B", BENCH / name, *arguments, "--graft", GRAFT).stdout


def cells_of(markdown):
    return [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith("| ")]


class SearchScripts(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.table = self.folder / "table.csv"

    def write_table(self, rows):
        with self.table.open("w", newline="") as file:
            header = ["arch", "seed", "parameters", "metric", "test", "valid_1", "valid_2"]
            csv.writer(file).writerows([header, *rows])

    def test_a_table_goes_on_and_holds_what_train_gives(self):
        for _ in range(2):
            script("search_table.py", "molbace", DATA, "--out", self.table, "--limit", 1)
        rows = search_table.rows_of(self.table)
        self.assertEqual([row["seed"] for row in rows], ["0", "1", "0", "1"])
        self.assertNotEqual(rows[0]["arch"], rows[2]["arch"])
        recipe = search_table.RECIPES["molbace"]
        options = [*recipe.split_options, "--epochs", recipe.epochs, "--threads", 1, "--device", "cpu"]
        run(GRAFT, "train", DATA, "--arch", rows[2]["arch"], *options, "--out", self.folder / "run")
        result = json.loads((self.folder / "run/result.json").read_text())
        self.assertAlmostEqual(float(rows[2]["test"]), result["test"], 4)
        best = result["runs"][0]["best_epoch"]
        self.assertAlmostEqual(float(rows[2][f"valid_{best}"]), result["valid"], 4)

    def test_a_replay_is_scored_on_the_seed_that_it_did_not_see(self):
        # Each seed prefers the model that the other scores at 3, with a test score of 4.
        gcn, gin = "gnn=gcn,scale=mini", "gnn=gin,scale=mini"
        good, bad = [1, "rmse", 2, 1, 9], [1, "rmse", 4, 3, 9]
        self.write_table([[gcn, 0, *good], [gcn, 1, *bad], [gin, 0, *bad], [gin, 1, *good]])
        rows = cells_of(run(GRAFT.with_name("search_replay"), self.table, 4).stdout)
        scores = [row[-2:] for row in rows if row[1:3] == ["whole", "30"]]
        self.assertEqual(scores, [["3.0000 ± 0.0000", "4.0000 ± 0.0000"]] * 3)

    def test_a_table_that_lacks_a_seed_is_refused(self):
        self.write_table([["gnn=gcn", 0, 1, "rmse", 2, 1, 1]])
        done = run(GRAFT.with_name("search_replay"), self.table, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("two seeds", done.stderr)

    def test_the_kept_tables_have_every_model_of_their_recipes(self):
        for name, recipe in search_table.RECIPES.items():
            rows = search_table.rows_of(BENCH / "search" / f"{name}.csv")
            wanted = [(arch, seed) for arch in search_table.architectures(recipe.genes) for seed in "01"]
            self.assertEqual(sorted((row["arch"], row["seed"]) for row in rows), sorted(wanted))

    def test_workers_are_compared_with_one(self):
        options = "--rounds 1 --budget 3 --epochs 2 --final-epochs 1 --space scale=mini".split()
        rows = cells_of(script("search_workers.py", DATA, *options))[1:]
        self.assertEqual([float(row[1]) > 0 for row in rows], [True] * 4)
