"""against_peer.py with the real graft, and a stand-in for each peer that answers with known figures."""

import contextlib
import io
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import against_peer
import processes
import ratio_report

GRAFT = Path(os.environ["GRAFT"])
DATA = Path(__file__).resolve().parents[1] / "fixtures" / "inputs" / "layout" / "plain.csv"
STAND_IN = """
import json, pathlib, sys, time
job = json.loads(input())
{prepare}
print('{{"torch": "stand-in"}}', flush=True)
for turn, line in enumerate(sys.stdin):
    request = json.loads(line)
    print(json.dumps({answer}), flush=True)
"""
WEIGHTS = 'json.load(open(pathlib.Path(job["graphs"]).parent / "run/result.json"))["runs"][0]["parameters"]'
RATE = '(1 + turn) * (1000 if job["mode"] == "graphs" else 1)'
STEP_ANSWER = f'{{"graphs_per_second": {RATE}, "parameters": {WEIGHTS}}}'
STEPS = ["--only", "steps", "--batch-size", 4, "--seconds", 0.001]


class Ratios(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.object(processes, "PEERS", self.folder))
        self.enterContext(mock.patch.object(against_peer, "PEER_PACKAGES", []))
        self.enterContext(mock.patch.object(ratio_report, "plot", side_effect=ImportError))
        self.enterContext(mock.patch.object(signal, "signal"))
        self.printed = self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.complaints = self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def compare(self, *options, prepare="", answer=STEP_ANSWER, status=0):
        for script in ("steps.py", "kernels.py"):
            (self.folder / script).write_text(STAND_IN.format(prepare=prepare, answer=answer))
        arguments = [DATA, "--graft", GRAFT, "--out", self.folder, "--scales", "mini", "--threads", 1]
        with mock.patch.object(sys, "argv", ["against_peer", *map(str, [*arguments, *options])]):
            self.assertEqual(against_peer.main(), status)
        return json.loads((self.folder / "ratios.json").read_text())

    def test_the_ratio_is_the_median_of_the_rounds_and_a_failed_mode_stops_no_other(self):
        fail = 'if job["mode"] == "compile": raise RuntimeError("no | compiler")'
        report = self.compare(*STEPS, "--modes", "compile", "eager", "graphs", prepare=fail, status=1)
        failed, eager, graphs = report["steps"]
        self.assertEqual((failed["status"], failed["reason"]), ("failed", "RuntimeError: no | compiler"))
        ratios = [ours / theirs for ours, theirs in zip(eager["graft_graphs_per_second"], (1, 2, 3))]
        self.assertEqual(eager["ratio"], statistics.median(ratios))
        self.assertAlmostEqual(graphs["ratio"] * 1000 / eager["ratio"], 1)
        (summary,) = report["summary"]
        self.assertEqual(
            (summary["ratio_to_eager"], summary["ratio_to_best"]), (eager["ratio"], graphs["ratio"])
        )
        self.assertEqual((summary["best_mode"], summary["unmeasured_modes"]), ("graphs", ["compile"]))
        self.assertIn(r"no \| compiler", self.printed.getvalue())
        self.assertIn("No plot", self.printed.getvalue())

    def test_a_mode_short_of_memory_runs_again_alone(self):
        once = f"""
flag = pathlib.Path({str(self.folder / "flag")!r})
if job["mode"] == "compile" and not flag.exists():
    flag.touch()
    sys.exit("torch.OutOfMemoryError: CUDA out of memory")"""
        report = self.compare(*STEPS, prepare=once)
        self.assertEqual([len(row["ratios"]) for row in report["steps"]], [3, 3])

    def test_a_peer_with_another_model_gives_no_ratio(self):
        report = self.compare(*STEPS, answer='{"graphs_per_second": 1, "parameters": 7}', status=1)
        self.assertEqual([row["ratio"] for row in report["steps"]], [None, None])

    def test_a_peer_past_its_time_is_ended(self):
        (self.folder / "slow.py").write_text("import time; time.sleep(600)")
        peer = processes.Peer("slow.py", {}, 1)
        with self.assertRaises(processes.Failure) as caught:
            peer.ready(time.monotonic())
        self.assertEqual((caught.exception.status, peer.process.poll()), ("timed out", -signal.SIGKILL))

    def test_kernels_meet_the_peers_best_variant_and_outlive_its_crash(self):
        answer = """{"forward": {"slow": 2.0, "fast": 1.0}, "forward+backward": {"slow": 3.0}}
            if request["case"]["name"] == "gcn" and len(request["batch"]["sizes"]) == 4 else 1 / 0"""
        options = ["--only", "kernels", "--kernels", "gin", "gcn", "--widths", 8, "--kernel-batch-sizes", 4]
        rows = self.compare(*options, "--rounds", 1, answer=answer, status=1)["kernels"]
        self.assertEqual([row["status"] for row in rows if row["name"] == "gin"], ["failed", "failed"])
        forward, both = (row for row in rows if row["name"] == "gcn")
        self.assertEqual((forward["variant"], forward["ratio"]), ("fast", 1 / forward["graft_seconds"][0]))
        self.assertEqual((both["pass"], both["ratio"]), ("forward+backward", 3 / both["graft_seconds"][0]))

    def test_bad_input_is_refused(self):
        for options, message in [
            (["--target", "nope"], "nope"),
            (["--batch-size", 32], "more than the 19 molecules"),
            (["--precision", "fp16"], "needs a GPU"),
            (["--rounds", 0], "invalid count"),
            (["--edges", "absent.txt"], "absent.txt is not a file"),
        ]:
            with self.subTest(options), self.assertRaises(SystemExit) as caught:
                self.compare(*STEPS, *options)
            self.assertEqual(caught.exception.code, 2)
            self.assertIn(message, self.complaints.getvalue())

    def test_exported_graphs_have_ogbs_features(self):
        table = self.folder / "small.csv"
        table.write_text("smiles,y\nCC=O,1.5\nO,\n" + "".join(f"{'C' * n},{n / 7}\n" for n in range(1, 20)))
        exported = json.loads(subprocess.check_output([GRAFT.with_name("export_graphs"), table, "y"]))
        acetaldehyde, water = exported["graphs"][:2]
        self.assertEqual((exported["task"], exported["outputs"]), ("regression", 1))
        self.assertEqual(acetaldehyde["codes"][::9], [5, 5, 7])
        self.assertEqual((acetaldehyde["row_offsets"], acetaldehyde["sources"]), ([0, 1, 3, 4], [1, 0, 2, 1]))
        self.assertEqual(acetaldehyde["edge_codes"][::3], [0, 0, 1, 1])
        self.assertEqual((acetaldehyde["labels"], water["labels"], water["sources"]), ([1.5], [None], []))
