import os
import random
import shutil
import subprocess
import time

from harness import FIXTURES, TINY, GraftTest, rows_of

RUN = ["data.csv", "--target", "carbons", "--threads", 1, *TINY]
TWO_SEEDS = ["train", *RUN, "--epochs", 2, "--repeat", 2]
TIMED = {"seconds", "train_seconds", "graphs_per_second", "expected_seconds", "resumed", "pareto"}


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(item) for key, item in value.items() if key not in TIMED}
    return [untimed(item) for item in value] if isinstance(value, list) else value


class ResumeTest(GraftTest):
    def assert_same_run(self, run, expected):
        def files(root):
            return sorted(path.relative_to(self.folder / root) for path in (self.folder / root).rglob("*"))

        self.assertEqual(files(run), files(expected))
        for name in files(run):
            ours, theirs = self.folder / run / name, self.folder / expected / name
            if name.name in ("model.safetensors", "config.json", "split.csv"):
                self.assertEqual(ours.read_bytes(), theirs.read_bytes(), name)
            if name.name == "history.csv":
                self.assertEqual(untimed(rows_of(ours)), untimed(rows_of(theirs)))
        self.assertEqual(
            untimed(self.json(f"{run}/result.json")), untimed(self.json(f"{expected}/result.json"))
        )

    def kill_ten_times(self, *command):
        self.graft(*command, "--out", "whole")
        seconds, moments = self.json("whole/result.json")["seconds"], random.Random(0)
        for _ in range(10):
            process = self.start(*command, "--out", "run")
            try:
                process.communicate(timeout=moments.uniform(0, seconds / 4))
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()
            if (self.folder / "run/result.json").exists():
                break
        if (self.folder / "run/resume/run.json").exists() or not (self.folder / "run/result.json").exists():
            self.graft(*command, "--out", "run")
        for partial in self.folder.rglob(".graft-*.partial"):
            partial.unlink()
        self.assert_same_run("run", "whole")

    def start_and_wait_for_a_state(self, *command):
        process = self.start(*command)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        while not list(self.folder.glob("run/resume/*.state")):
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        return process

    def test_a_training_that_is_killed_ten_times(self):
        self.kill_ten_times("train", *RUN, "--epochs", 150, "--repeat", 2, "--optimizer", "aesam")

    def test_a_search_that_is_killed_ten_times(self):
        self.kill_ten_times("search", *RUN, "--budget", 12, "--epochs", 15, "--repeat", 2, "--workers", 2)
        self.assertEqual(self.curves("run"), self.curves("whole"))

    def test_a_full_disk_leaves_the_state_and_a_damaged_state_is_done_again(self):
        command = ["train", *RUN, "--epochs", 400]
        self.graft(*command, "--out", "whole")
        process = self.start_and_wait_for_a_state(*command, "--out", "run")
        process.kill()
        process.wait()
        state = self.folder / "run/resume/seed-0.state"
        saved = state.read_bytes()
        shutil.copytree(self.folder / "run", self.folder / "damaged")

        small_files = ["bash", "-c", 'ulimit -f 8; exec "$@"', "bash"]
        done = self.graft(*command, "--out", "run", launcher=small_files, status=1)
        self.assertIn("writing failed", done.stderr)
        self.assertEqual(state.read_bytes(), saved)
        self.assertIn("goes on after epoch", self.graft(*command, "--out", "run").stderr)
        self.assertTrue(self.json("run/result.json")["resumed"])
        self.assert_same_run("run", "whole")

        (self.folder / "damaged/resume/seed-0.state").write_bytes(saved[:-100] + b"x" * 4 + saved[-96:])
        self.assertIn("is damaged", self.graft(*command, "--out", "damaged").stderr)
        self.assert_same_run("damaged", "whole")

    def test_a_folder_in_use_is_refused(self):
        command = ["train", *RUN, "--epochs", 1_000_000, "--out", "run"]
        self.start_and_wait_for_a_state(*command)
        self.assertIn("another graft", self.graft(*command, "--overwrite", status=2).stderr)

    def test_a_run_that_ends_while_another_reads_its_data_is_kept(self):
        os.mkfifo(self.folder / "parts.csv")
        slow = self.start("train", *RUN, "--epochs", 1, "--split-file", "parts.csv", "--out", "run")
        self.addCleanup(slow.kill)
        with open(self.folder / "parts.csv", "w") as parts:
            self.train("--target", "carbons")
            model = self.model("run")
            parts.write("train,valid,test\n0,1,2\n3,4,5\n")
        self.assertIn("--overwrite", slow.communicate(timeout=60)[1])
        self.assertEqual(self.model("run"), model)

    def test_other_options_or_data_are_refused_and_a_moved_file_is_not(self):
        self.stop_at_second_seed(*TWO_SEEDS, out="run")
        before = {path: path.read_bytes() for path in self.folder.glob("run/**/*.*")}
        data = (self.folder / "data.csv").read_text()
        (self.folder / "other.csv").write_text(data.replace("104.0", "104.1", 1))
        (self.folder / "moved.csv").write_text(data.replace(",", ";"))
        for arguments, message in [
            ([*TWO_SEEDS, "--lr", 0.01], "with --lr 0.001"),
            ([*TWO_SEEDS, "--top-k", 4], "without --top-k"),
            (["train", "other.csv", *TWO_SEEDS[2:]], "other data"),
            (["search", *TWO_SEEDS[1:]], "by graft train"),
        ]:
            self.assertIn(message, self.graft(*arguments, "--out", "run", status=2).stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.glob("run/**/*.*")}, before)
        done = self.graft("train", "moved.csv", *TWO_SEEDS[2:], "--out", "run")
        self.assertNotIn("seed 0", done.stderr)
        self.assertEqual(len(self.json("run/result.json")["runs"]), 2)
        self.assertIn("--overwrite", self.graft(*TWO_SEEDS, "--out", "run", status=2).stderr)

    def test_overwrite_replaces_an_unfinished_run_of_other_options(self):
        self.stop_at_second_seed(*TWO_SEEDS, out="run")
        for out in ("run", "whole"):
            self.graft(*TWO_SEEDS, "--lr", 0.01, "--overwrite", "--out", out)
        self.assert_same_run("run", "whole")

    def test_a_finished_run_outlasts_an_unfinished_one_that_would_replace_it(self):
        self.train("--target", "carbons")
        model, command = self.model("run"), ["train", *RUN, "--epochs", 1_000_000, "--out", "run"]
        process = self.start_and_wait_for_a_state(*command, "--overwrite")
        process.kill()
        process.wait()
        self.assertIn("--overwrite", self.graft(*command, status=2).stderr)
        self.assertEqual(self.model("run"), model)

    def test_the_first_format_goes_on(self):
        shutil.copytree(FIXTURES / "resume-1", self.folder / "run")
        options = (
            "--threads 1 --layers 1 --width 4 --ffn-width 4 --heads 1 --space scale=mini,pe=none --samples 3"
        )
        options += " --epochs 3 --final-epochs 12 --optimizer szo --queries 400 --out run"
        done = self.graft("search", FIXTURES / "inputs/tu/CLEAN", *options.split())
        self.assertNotIn("damaged", done.stderr)
        self.assertIn("goes on after 3 trials", done.stderr)
        self.assertIn("seed 0: goes on after epoch", done.stderr)
        self.assertEqual(self.trials(), self.trials(FIXTURES / "resume-1"))
