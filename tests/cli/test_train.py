import json
import statistics

from harness import INPUTS, GraftTest, rows_of


class TrainTest(GraftTest):
    def part(self, name, target):
        """(label, prediction) for the labelled rows of one part of the split."""
        predictions = self.predict()
        split = rows_of(self.folder / "run/split.csv")
        rows = [predictions[int(row["line"]) - 2] for row in split if row["part"] == name]
        return [(row[target], row[f"pred_{target}"]) for row in rows if row[target]]

    def test_regression_scores_are_those_of_the_saved_model(self):
        result = self.train("--target", "carbons", "--lr", 0.01, epochs=30)
        self.assertEqual((result["metric"], result["device"]), ("rmse", "cpu"))
        for name in ("valid", "test"):
            squares = [(float(y) - float(p)) ** 2 for y, p in self.part(name, "carbons")]
            self.assertEqual(len(squares), 24)
            self.assertAlmostEqual(result[name], statistics.mean(squares) ** 0.5, delta=1e-3)
        self.assertLess(result["test"], 0.4)  # the labels' deviation is 1.0
        history = rows_of(self.folder / "run/history.csv")
        self.assertEqual(len(history), 30)
        self.assertEqual(result["valid"], min(float(row["valid_rmse"]) for row in history))

    def test_a_profile_counts_every_call_and_changes_no_result(self):
        self.assertNotIn("profile", self.train("--target", "carbons", out="plain"))
        result = self.train("--target", "carbons", "--profile")
        self.assertEqual(self.model("run"), self.model("plain"))
        calls = {row["operation"]: row["calls"] for row in result["profile"]}
        steps = 3 * 192 // 32
        self.assertEqual((calls["adamw"], calls["attend_backward"]), (steps, steps))
        self.assertEqual(calls["attend"], steps + 3 + 1)  # with validation and the test
        self.assertRegex(self.done.stdout, rf"linear_backward 16->60 +{steps} ")

    def test_several_binary_targets_with_missing_labels(self):
        result = self.train("--target", "oxygen", "--target", "aromatic", epochs=1)
        areas = []
        for target in ("oxygen", "aromatic"):
            rows = self.part("test", target)
            pairs = [(float(p), float(q)) for y, p in rows if y == "1" for z, q in rows if z == "0"]
            areas.append(statistics.mean(0.5 if p == q else float(p > q) for p, q in pairs))
        self.assertAlmostEqual(result["test"], statistics.mean(areas))

    def test_multiclass(self):
        result = self.train("--target", "end", "--lr", 0.02, epochs=40)
        self.assertAlmostEqual(result["test"], statistics.mean(y == p for y, p in self.part("test", "end")))
        self.assertGreater(result["test"], 0.8)

    def test_forward_only_optimizers_learn(self):
        for optimizer in ("zo", "szo"):
            self.train(
                "--target",
                "carbons",
                "--optimizer",
                optimizer,
                "--queries",
                8,
                "--lr",
                0.01,
                out=optimizer,
                epochs=8,
            )
            losses = [float(row["train_loss"]) for row in rows_of(self.folder / optimizer / "history.csv")]
            self.assertLess(losses[-1], 0.7 * losses[0])

    def test_a_seed_and_a_config_repeat_the_bytes(self):
        options = ["--target", "oxygen", "--arch", "gnn=gat,pe=le+svd", "--dropout", "0.2,0,0.3", "--seed", 4]
        self.train(*options, out="first")
        self.train(*options, out="second")
        self.graft("train", "--config", "first/config.json", "--out", "third")
        self.graft("train", "--config", "first/config.json", "--out", "other", "--seed", 5)
        self.assertEqual(self.model("first"), self.model("second"))
        self.assertEqual(self.model("first"), self.model("third"))
        self.assertEqual(self.json("first/config.json"), self.json("third/config.json"))
        self.assertNotEqual(self.model("first"), self.model("other"))

    def test_a_flag_displaces_what_followed_from_its_old_value(self):
        self.graft("train", "data.csv", "--target", "oxygen", "--layers", 1, "--steps", 2, "--out", "first")
        options = ["--target", "carbons", "--arch", "scale=small", "--epochs", 1]
        self.graft("train", "--config", "first/config.json", "--out", "second", *options)
        config = self.json("second/config.json")
        settled = [config[key] for key in ("layers", "width", "task", "readout", "steps")]
        self.assertEqual(settled, [1, 80, "regression", "sum", None])

    def test_a_flag_keeps_what_the_user_chose(self):
        (self.folder / "two.csv").write_text(
            "smiles,product,a,b\n" + "".join(f"C,{'C' * n}O,{n / 2},{n / 3}\n" for n in range(1, 21))
        )
        self.train("--target", "a", "--loss", "mae", "--smiles-column", "product", data="two.csv")
        self.graft("train", "two.csv", "--config", "run/config.json", "--target", "b", "--out", "second")
        config = self.json("second/config.json")
        self.assertEqual((config["loss"], config["smiles_column"]), ("mae", "product"))

    def test_a_mean_over_some_of_the_targets_says_so(self):
        data = INPUTS / "labels/constant_target.csv"
        result = self.train("--target", "logp", "--target", "constant", data=data)
        self.assertEqual(result["runs"][0]["test_by_target"], {"logp": result["test"], "constant": None})
        self.assertRegex(self.done.stdout, r"test .* \(1 of 2 targets\)")

    def test_rows_without_a_label_take_no_steps(self):
        self.train("--target", "aromatic", "--batch-size", 1, epochs=1)
        steps = int(rows_of(self.folder / "run/history.csv")[0]["steps"])
        self.assertEqual(steps, len(self.part("train", "aromatic")))

    def test_repeat_reports_the_mean_over_fresh_splits(self):
        result = self.train("--target", "carbons", "--repeat", 3, "--seed", 7)
        singles = [self.train("--target", "carbons", "--seed", seed, out=f"{seed}") for seed in (7, 8, 9)]
        for name in ("valid", "test"):
            self.assertAlmostEqual(result[name], statistics.mean(run[name] for run in singles))
        self.assertAlmostEqual(result["test_deviation"], statistics.stdev(run["test"] for run in singles))
        self.assertEqual((self.model("run"), self.model("run/seed-9")), (self.model("7"), self.model("9")))
        self.assertNotEqual(rows_of(self.folder / "7/split.csv"), rows_of(self.folder / "8/split.csv"))

        self.train("--target", "carbons", "--overwrite")
        self.assertEqual(list((self.folder / "run").glob("seed-*")), [])

    def test_a_scaffold_split_keeps_a_ring_system_in_one_part(self):
        self.train("--target", "oxygen", "--split", "scaffold", data=self.ten_scaffolds())
        parts = {}
        for row in rows_of(self.folder / "run/split.csv"):
            parts.setdefault((int(row["line"]) - 2) // 4, set()).add(row["part"])
        self.assertEqual(sorted(map(tuple, parts.values())), [("test",)] + [("train",)] * 8 + [("valid",)])

    def ten_scaffolds(self):
        rings = ["C1" + "C" * size + "C1" for size in range(1, 11)]
        lines = [f"{ring}{end},{int('O' in end)}" for ring in rings for end in ("C", "O", "N", "CO")]
        (self.folder / "rings.csv").write_text("\n".join(["smiles,oxygen", *lines]))
        return "rings.csv"

    def test_an_undefined_score_is_not_a_number(self):
        result = self.train("--target", "one_positive", data=INPUTS / "labels/one_class_task.csv")
        self.assertIn(None, (result["valid"], result["test"]))
        self.assertIn("undefined", self.done.stdout)

    def test_inspect(self):
        report = json.loads(self.graft("inspect", INPUTS / "molecules/unparsable.csv", "--json").stdout)
        counts = [report[key] for key in ("graphs", "nodes", "edges", "skipped", "task", "targets")]
        self.assertEqual(counts, [10, 52, 47, 10, "regression", ["y"]])
        self.assertEqual([row["line"] for row in report["skipped_rows"]], list(range(3, 22, 2)))
        self.assertIn(
            "160 labelled, 80 missing", self.graft("inspect", "data.csv", "--target", "aromatic").stdout
        )
