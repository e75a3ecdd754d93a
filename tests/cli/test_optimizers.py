"""The optimizers' options, fine-tuning, and top-K."""

import re

from harness import FIXTURES, INPUTS, TINY, GraftTest, rows_of

CARBONS = ["--target", "carbons"]
OXYGEN = ["--target", "oxygen"]


class OptimizerTest(GraftTest):
    def losses(self, run="run"):
        return [float(row["train_loss"]) for row in rows_of(self.folder / run / "history.csv")]

    def test_every_method_learns_and_its_config_repeats_it(self):
        for options in [
            ["sgd", "--momentum", 0.9],
            *([name, "--lr", 0.01] for name in ("sam", "looksam", "aesam", "rst", "graphsam")),
            ["jitter", "--queries", 8, "--lr", 0.01],
            ["zo", "--sides", 1, "--base-optimizer", "sgd", "--probe-decay", 0.5, "--lr", 0.01],
            ["szo", "--estimator", "rge,cge", "--sides", "1,2", "--active", "head", "--active-share", 0.1]
            + ["--queries", 2, "--lr", 0.03, "--radius-decay", 0.5, "--decay-epochs", 2, "--top-k", 9],
        ]:
            with self.subTest(options):
                self.train(*CARBONS, "--overwrite", "--optimizer", *options, epochs=6)
                self.assertNotIn("no effect", self.done.stderr)
                self.assertLess(self.losses()[-1], 0.7 * self.losses()[0])
                self.graft("train", "--config", "run/config.json", "--out", "again", "--overwrite")
                self.assertEqual(self.model("run"), self.model("again"))

    def test_each_schedule_changes_the_run_once_it_decays(self):
        szo = [*CARBONS, "--optimizer", "szo", "--queries", 1, "--overwrite"]
        self.train(*szo)
        steady = self.losses()
        for flag in ("--probe-decay", "--radius-decay"):
            self.train(*szo, flag, 0.5, "--decay-epochs", 2)
            self.assertEqual([a == b for a, b in zip(self.losses(), steady)], [True, True, False])

    def test_a_run_announces_the_passes_that_it_then_takes(self):
        for options, passes in [
            (["szo", "--queries", 3], 12),
            (["szo", "--queries", 3, "--sides", "1,2"], 10),
            (["zo", "--estimator", "cge", "--active", "head2"], 34),
            (["jitter", "--queries", 3], 7),
            (["jitter", "--active", "head"], 2),
        ]:
            run = self.train(*CARBONS, "--overwrite", "--optimizer", *options, epochs=1)["runs"][0]
            said = re.search(
                r"(\d+) forward passes a step.*; (\d+) steps, expected time \d", self.done.stderr
            )
            self.assertEqual(int(said[1]), passes)
            self.assertEqual((run["forward_passes"], run["backward_passes"]), (passes * int(said[2]), 0))
            self.assertGreater(run["expected_seconds"], 0)

    def test_a_chunk_that_does_not_fit_is_halved_and_changes_nothing(self):
        run = ["train", "data.csv", *CARBONS, *TINY, "--optimizer", "zo", "--queries", 512, "--steps", 1]
        run += ["--batch-size", 128, "--device", "cpu", "--threads", 1]
        done = self.graft(*run, "--probe-chunk", 1024, "--out", "run", launcher=["prlimit", f"--as={2**30}"])
        chunk = self.json("run/config.json")["probe_chunk"]
        self.assertIn(f"lowered from 1024 to {chunk},", done.stderr)
        self.graft(*run, "--probe-chunk", 2, "--out", "pairs")
        self.assertEqual(self.model("run"), self.model("pairs"))

    def test_a_score_can_be_the_objective(self):
        for objective, target in (("roc_auc", "oxygen"), ("accuracy", "oxygen"), ("accuracy", "end")):
            options = ["--optimizer", "zo", "--objective", objective, "--probe-size", 0.05, "--lr", 0.02]
            result = self.train("--target", target, *options, "--overwrite", epochs=12)
            self.assertEqual(result["metric"], objective)
            self.assertLess(self.losses()[-1], 0.8 * self.losses()[0])
            self.assertLessEqual(max(self.losses()), 1)

    def test_batches_without_both_classes_are_pointed_out(self):
        options = [*OXYGEN, "--optimizer", "zo", "--objective", "roc_auc", "--queries", 1, "--batch-size"]
        self.assertIn(
            "more than 1", self.graft("train", "data.csv", "--out", "run", *options, 1, status=2).stderr
        )
        self.train(*options, 2, epochs=1)
        self.assertIn("about 51% of the batches", self.done.stderr)

    def test_sam_lowers_the_sharpness(self):
        options = [*CARBONS, "--lr", 0.01, "--repeat", 2]
        plain = self.train(*options, out="plain", epochs=30)
        flat = self.train(*options, "--optimizer", "sam", "--radius", 0.02, epochs=30)
        self.assertLess(0, flat["sharpness"])
        self.assertLess(flat["sharpness"], 0.7 * plain["sharpness"])
        self.assertAlmostEqual(flat["sharpness"], sum(run["sharpness"] for run in flat["runs"]) / 2)

    def test_another_optimizer_brings_its_own_defaults(self):
        self.train(*CARBONS, "--optimizer", "sgd", "--queries", 3, epochs=1)
        self.graft("train", "--config", "run/config.json", "--optimizer", "jitter", "--out", "other")
        self.train(*CARBONS, "--optimizer", "jitter", "--queries", 3, out="fresh", epochs=1)
        self.assertEqual(self.json("other/config.json"), self.json("fresh/config.json"))
        self.train(
            *CARBONS, "--optimizer", "szo", "--sides", "2,1", "--sharpness-draws", 0, out="szo", epochs=1
        )
        self.graft("train", "--config", "szo/config.json", "--optimizer", "zo", "--out", "zo")
        self.assertEqual(
            (self.json("zo/config.json")["sides"], self.json("zo/result.json")["sharpness"]), ([1], None)
        )

    def test_options_that_cannot_work_are_refused(self):
        for options, message in [
            (["--objective", "roc_auc"], "use --optimizer zo or szo"),
            (["--optimizer", "zo", "--objective", "accuracy"], "does not suit a regression task"),
            (["--optimizer", "zo", "--estimator", "rge,cge"], "one for each of its two estimates"),
            (["--optimizer", "zo", "--probe-chunk", 3], "must be even"),
            (["--optimizer", "jitter", "--precision", "fp16"], "use fp32"),
            (["--freeze", "qeury"], "names none of the model's weights"),
            (["--freeze", "*"], "no weight is left"),
            (["--top-k", 65], "from 1 to 64"),
            (["--top-k", 2, "--model", "gcn"], "plain GNN"),
            (["--init", "absent"], "absent"),
        ]:
            done = self.graft("train", "data.csv", *CARBONS, "--out", "run", *options, status=2)
            self.assertIn(message, done.stderr)

        search = ["search", "data.csv", *CARBONS, "--out", "run", "--freeze", "pem"]
        self.assertNotIn("trial", self.graft(*search, status=2).stderr)

    def tune(self, *options, status=0):
        arguments = ["data.csv", "--init", "run", "--out", "tuned", "--overwrite", "--epochs", 2, *options]
        self.done = self.graft("train", *arguments, status=status)
        return self.done.stderr if status else self.json("tuned/result.json")

    def test_fine_tuning_starts_from_the_whole_model(self):
        first = self.train(*CARBONS, "--arch", "gnn=gat", "--readout", "mean", "--top-k", 12)
        self.assertEqual(self.tune(*CARBONS, "--lr", 0)["runs"][0]["starting_valid"], first["valid"])
        self.tune(*CARBONS, "--lr", 0, "--seed", 3, "--optimizer", "szo", "--queries", 1)
        self.assertEqual(self.model("tuned"), self.model("run"))
        self.assertLess(self.tune(*CARBONS, "--optimizer", "jitter")["valid"], first["valid"])
        self.graft("train", "--config", "tuned/config.json", "--out", "again")
        self.assertEqual(self.model("again"), self.model("tuned"))

    def test_fine_tuning_says_when_it_leaks_or_does_harm(self):
        self.train(*CARBONS)
        self.tune(*CARBONS)
        self.assertNotRegex(self.done.stderr, "flatter|no epoch")
        self.tune(*CARBONS, "--seed", 1, "--lr", 3)
        old, new = (rows_of(self.folder / run / "split.csv") for run in ("run", "tuned"))
        trained = {row["smiles"] for row in old if row["part"] == "train"}
        seen = sum(row["part"] != "train" and row["smiles"] in trained for row in new)
        self.assertIn(f"trained on {seen} of the 48 held-out", self.done.stderr)
        self.assertIn("no epoch beat", self.done.stderr)

    def test_fine_tuning_follows_a_change_of_units(self):
        first = self.train(*CARBONS)
        lines = [
            f"{row['smiles']},{1000 * float(row['carbons'])}" for row in rows_of(self.folder / "data.csv")
        ]
        (self.folder / "data.csv").write_text("\n".join(["smiles,carbons", *lines]))
        self.assertAlmostEqual(self.tune("--lr", 0)["valid"] / 1000, first["valid"], delta=1e-4)

    def test_fine_tuning_on_another_task_changes_only_what_is_not_frozen(self):
        self.train(*CARBONS)
        self.tune("--target", "end", "--freeze", "input,blocks")
        self.assertIn("starts anew", self.done.stderr)
        old, new = self.tensors("run"), self.tensors("tuned")
        changed = {name.split(".")[0] for name in old if old[name] != new[name]}
        self.assertEqual(changed, {"se", "pem", "pem_edge", "head1", "head2"})
        self.assertEqual(len(self.predict(model="tuned")), 240)

        self.assertIn("stay random", self.tune(*OXYGEN, "--freeze", "head2.weight", status=2))
        self.assertIn("--width 16", self.tune(*OXYGEN, "--width", 32, status=2))
        self.assertIn("leave out --arch", self.tune(*OXYGEN, "--arch", "gnn=gcn", status=2))
        done = self.graft("train", "data.csv", "--init", "run", "--out", "run", "--overwrite", status=2)
        self.assertIn("the model that it starts from", done.stderr)

    def test_a_run_folder_of_format_3_still_opens(self):
        old, data = FIXTURES / "format-3", INPUTS / "layout/plain.csv"
        for found, expected in zip(self.predict(data, old), rows_of(old / "predictions.csv"), strict=True):
            self.assertAlmostEqual(float(found["pred_logp"]), float(expected["pred_logp"]), delta=1e-4)
        self.graft("train", data, "--config", old / "config.json", "--out", "run")
        self.assertEqual(self.json("run/config.json")["top_k"], 3)
        self.assertLessEqual(self.json(old / "result.json").keys(), self.json("run/result.json").keys())
