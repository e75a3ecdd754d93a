"""The bundle: made from this build, moved and run; and its runner, on steps that misbehave."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import bundle_host
import bundle_make
import bundle_run
from bundle_steps import Step, plan

BUILD = Path(os.environ["GRAFT"]).parent
DATA = bundle_make.SOURCE / "tests" / "fixtures" / "inputs" / "layout" / "plain.csv"
MANIFEST = {"graft": "0", "commit": None, "data": "a.csv", "target": None, "molecules": 999, "edges": []}


def run(*command, **environment):
    environment = os.environ | {"DATA": "", "TARGET": "", "EDGES": "", "PYTHON": sys.executable} | environment
    return subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Bundle(Scratch):
    def make(self, **environment):
        build = self.folder / "build"
        if not build.exists():
            build.mkdir()
            for name in ("graft", "export_graphs", "tests"):
                (build / name).symlink_to(BUILD / name)
        return run(sys.executable, "-B", bundle_make.__file__, build, **environment)

    def test_a_moved_bundle_uses_its_own_files(self):
        data = shutil.copy(DATA, self.folder / "it's $my|data.csv")
        made = self.make(DATA=str(data), TARGET="logp")
        self.assertEqual(made.returncode, 0, made.stderr)
        bundle = (self.folder / "build" / "bundle").rename(self.folder / "with a space")
        self.assertLess(sum(path.stat().st_size for path in bundle.rglob("*")), 40e6)

        loaded = run(bundle / "bin" / "graft", "--version", LD_DEBUG="libs").stderr
        self.assertIn(f"calling init: {bundle}/lib/libRDKitGraphMol", loaded)
        golden = [bundle / "bin" / "graft_tests_cpu", "--test-case=the golden graphs*"]
        self.assertEqual(run(*golden).returncode, 0)
        shutil.rmtree(bundle / "fixtures")
        self.assertNotEqual(run(*golden).returncode, 0)

        done = run(bundle / "run", "--cpu", "--out", self.folder / "report", "tests-gpu", "bench-dense")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        report = (self.folder / "report" / "report.md").read_text()
        for text in ("On the CPU only: 1 skipped, 1 passed", r"it's $my\|data.csv", "| linear | forward |"):
            self.assertIn(text, report)
        self.assertEqual(run(bundle / "run", "--cpu", "--out", self.folder / "report").returncode, 2)

    def test_bad_data_is_refused(self):
        (self.folder / "edges.txt").write_text("0 1\n1 two\n")
        for environment in (
            {"DATA": "absent.csv"},
            {"DATA": str(DATA), "TARGET": "absent"},
            {"DATA": str(DATA), "EDGES": str(self.folder / "edges.txt")},
        ):
            with self.subTest(environment):
                self.assertEqual(self.make(**environment).returncode, 2)
                self.assertFalse((self.folder / "build" / "bundle").exists())


class Runner(Scratch):
    def run_steps(self, steps, seconds):
        report = {"started": "", "device": "cpu", "why_no_gpu": None, "bundle": MANIFEST, "host": {}}
        with contextlib.redirect_stdout(io.StringIO()):
            bundle_run.run_steps(steps, report | {"steps": []}, self.folder, time.monotonic() + seconds)
        return json.loads((self.folder / "report.json").read_text())

    def test_it_carries_on_past_each_kind_of_failure(self):
        def step(name, kind, script, share=600):
            return Step(name, kind, share, ["sh", "-c", script])

        steps = [
            step("hangs", "check", "sleep 600", share=0.2),
            step("crashes", "bench", "echo '{\"results'; echo last words >&2; kill -SEGV $$"),
            step("empty", "tests", "echo '[doctest] test cases: 0 | 0 passed'"),
            Step("absent", "tests", 600, [self.folder / "absent"]),
            Step("unneeded", "tests", 600, ["false"], "needs a GPU"),
            step("works", "tests", "echo '[doctest] test cases:  12 |  12 passed'"),
        ]
        report = self.run_steps(steps, 2400)
        statuses = [row["status"] for row in report["steps"]]
        self.assertEqual(statuses, ["timed out", "failed", "failed", "failed", "skipped", "passed"])
        self.assertFalse(report["passed"])
        self.assertIn("    last words", (self.folder / "report.md").read_text())
        self.assertTrue(self.run_steps(steps[-2:], 600)["passed"])

    def test_a_gpu_gets_every_step_and_each_filter_names_a_case(self):
        host = bundle_host.Host(None, "H100, 9.0, 81559 MiB, 580", "compute-sanitizer", None, "", {})
        steps = plan(self.folder, MANIFEST, host, gpu=True)
        self.assertEqual([step.name for step in steps if step.skip], [])
        self.assertEqual(len({step.name for step in steps}), len(steps))
        filters = [str(step.command[-1]).partition("--test-case=")[2] for step in steps]
        self.assertEqual(sum(map(bool, filters)), 2)
        for name in ",".join(filter(None, filters)).split(","):
            counted = run(BUILD / "tests/support/graft_tests_cpu", "--count", f"--test-case={name}").stdout
            self.assertRegex(counted, r"current filters: [1-9]", name)
