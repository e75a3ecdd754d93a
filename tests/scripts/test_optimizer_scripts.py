"""forward_only.py and optimizer_table.py with the real graft, and a stand-in for the peer."""

import contextlib
import io
import json
import os
import statistics
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import forward_only
import optimizer_table
import processes

DATA = Path(__file__).resolve().parents[1] / "fixtures" / "inputs" / "layout" / "plain.csv"
STAND_IN = """
import json, pathlib, sys
run = pathlib.Path(json.loads(input())["graphs"]).parent / "run/result.json"
print("{}", flush=True)
for turn, line in enumerate(sys.stdin):
    ours = json.load(open(run))["runs"][0]
    print(json.dumps(ours | {"graphs_per_second": ours["graphs_per_second"] / (2 + turn)}), flush=True)
"""


class OptimizerScripts(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def table(self, script, *options):
        arguments = ["script", DATA, "--graft", os.environ["GRAFT"], *options]
        with mock.patch.object(sys, "argv", list(map(str, arguments))):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                script.main()
        return [line.strip("| ").split(" | ") for line in printed.getvalue().splitlines()[2:]]

    def test_each_ratio_is_the_median_of_its_rounds(self):
        (self.folder / "szo.py").write_text(STAND_IN)
        with mock.patch.object(processes, "PEERS", self.folder):
            rows = self.table(forward_only, "--only", "pytorch", "memory", "--modes", "eager", "--rounds", 3)
        self.assertEqual(rows[0][1:], ["3", "2 to 4"])
        self.assertEqual([0 < float(row[1]) < 1 for row in rows[1:]], [True, True])

    def test_the_table_gives_the_mean_of_its_runs_and_keeps_them(self):
        options = [
            "--methods",
            "adamw",
            "zo --queries 1",
            "--epochs",
            2,
            "--seconds",
            0.001,
            "--out",
            self.folder,
        ]
        rows = self.table(optimizer_table, *options)
        files = sorted(self.folder.glob("plain/zo*_2-epochs_*/result.json"))
        scores = [json.loads(file.read_text())["test"] for file in files]
        self.assertEqual(rows[1][1], f"{statistics.mean(scores):.3f} ± {statistics.stdev(scores):.3f}")
        written = [file.stat().st_mtime_ns for file in files]
        self.assertEqual(self.table(optimizer_table, *options), rows)
        self.assertEqual([file.stat().st_mtime_ns for file in files], written)
