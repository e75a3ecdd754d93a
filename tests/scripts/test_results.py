"""results.py, on recipes of its own and on the kept ones cut to a step."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import recipes

DATA = Path(__file__).resolve().parents[1] / "fixtures/inputs/layout"
RECIPES = """
every = { repeat = 2 }
model = { gin = { model = "gin" }, searched = { command = "search", space = "scale=mini" } }
table = [{ title = "Small", datasets = ["plain", "absent"], models = ["gin", "searched"] }]
dataset.plain = { data = ["plain.csv"], epochs = EPOCHS, search = { epochs = 1, budget = 2 } }
dataset.absent = { data = ["nowhere.csv"] }
"""


class Results(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def results(self, epochs, *cells):
        (self.folder / "recipes.toml").write_text(RECIPES.replace("EPOCHS", str(epochs)))
        command = [
            sys.executable,
            "-B",
            recipes.RECIPES.with_name("results.py"),
            DATA,
            *cells,
            "--out",
            self.folder,
        ]
        command += [
            "--recipes",
            self.folder / "recipes.toml",
            "--graft",
            os.environ["GRAFT"],
            "--device",
            "cpu",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        lines = (self.folder / "results.md").read_text().splitlines()[4:]
        return done, [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]

    def test_cells_run_once_for_each_recipe_and_one_that_fails_stops_no_other(self):
        done, rows = self.results(2, "absent/gin", "plain/*")
        self.assertEqual(done.returncode, 1)
        self.assertIn("has no nowhere.csv", done.stderr)
        for row in rows[:2]:
            result = json.loads((self.folder / "plain" / row[1] / "run/result.json").read_text())
            self.assertEqual(row[3], f"{result['test']:.3f} ± {result['test_deviation']:.3f}")
            self.assertEqual(row[5:7], ["2", "2"])
        self.assertEqual([row[3] for row in rows[2:]], ["not run"] * 2)

        done, again = self.results(2, "plain/*")
        self.assertEqual((done.returncode, done.stderr, again), (0, "", rows))
        _, changed = self.results(3, "plain/gin")
        self.assertEqual((changed[0][6], changed[1][3]), ("3", "not run"))

    def test_graft_takes_the_options_of_every_kept_recipe(self):
        kept = recipes.Recipes()
        cells = [cell for cells in kept.tables().values() for cell in cells]
        self.assertLessEqual(kept.document["cell"].keys(), set(cells))
        for cell in cells:
            options = kept.options(cell) | {"data": "absent.csv"}
            command = options.pop("command")
            (self.folder / "recipe.json").write_text(json.dumps(options))
            arguments = [
                os.environ["GRAFT"],
                command,
                "--config",
                "recipe.json",
                "--out",
                "run",
                "--device",
                "cpu",
            ]
            done = subprocess.run(arguments, capture_output=True, text=True, cwd=self.folder)
            self.assertIn("absent.csv: No such file", done.stderr, cell)
