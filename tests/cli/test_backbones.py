import math
import statistics

from harness import FIXTURES, INPUTS, GraftTest, rows_of

SMALL = {
    "grover": ["--model", "grover", "--width", 8, "--ffn-width", 8],
    "compt": ["--model", "compt", "--width", 8, "--heads", 2, "--layers", 1],
}


class BackboneTest(GraftTest):
    def fit(self, model, target, *options, out="run", status=0):
        arguments = ["train", "data.csv", "--target", target, *SMALL[model], "--threads", 1, *options]
        self.done = self.graft(*arguments, "--out", out, status=status)
        return self.json(f"{out}/result.json") if status == 0 else self.done.stderr

    def test_each_learns_predicts_and_repeats(self):
        for model in SMALL:
            result = self.fit(model, "carbons", "--epochs", 30, "--lr", 0.01, out=model)
            self.assertEqual((result["arch"], result["model"]), (model, model))
            rows = self.predict(model=model)
            self.assertLess(result["test"], 0.6 * statistics.pstdev(float(row["carbons"]) for row in rows))
            tested = [
                rows[int(r["line"]) - 2]
                for r in rows_of(self.folder / model / "split.csv")
                if r["part"] == "test"
            ]
            errors = [(float(row["pred_carbons"]) - float(row["carbons"])) ** 2 for row in tested]
            self.assertAlmostEqual(math.sqrt(statistics.mean(errors)), result["test"], 3)
            self.graft("train", "--config", f"{model}/config.json", "--out", "again", "--overwrite")
            self.assertEqual(self.model("again"), self.model(model))

    def test_the_published_defaults_and_rates(self):
        def rates(run):
            return [float(row["learning_rate"]) for row in rows_of(self.folder / run / "history.csv")]

        self.fit("grover", "oxygen", out="grover")
        expected = [5.5e-4] + [1e-3 * 0.1 ** (epoch / 28) for epoch in range(29)]
        for found, wanted in zip(rates("grover"), expected, strict=True):
            self.assertAlmostEqual(found / wanted, 1, 4)

        self.fit("compt", "oxygen", "--patience", 0, "--epochs", 40, "--warmup", 0.75, out="compt")
        for epoch, found in enumerate(rates("compt"), 1):  # an epoch is 6 steps
            self.assertAlmostEqual(
                found / (0.2 * min((6 * epoch) ** -0.5, 6 * epoch * 180**-1.5) / 8**0.5), 1, 4
            )

        keys = [
            "layers",
            "distance_kernel",
            "norm",
            "lr_factor",
            "loss",
            "epochs",
            "patience",
            "weight_decay",
        ]
        for target, values in (
            ("oxygen", [4, "exp", "layer", 0.2, "binary", 150, 21, 0]),
            ("carbons", [3, "softmax", "scale", 0.1, "rmse", 150, 21, 0]),
        ):
            self.graft(
                "train", "data.csv", "--target", target, "--model", "compt", "--steps", 1, "--out", target
            )
            self.assertEqual([self.json(f"{target}/config.json")[key] for key in keys], values)

        run = self.fit("compt", "carbons", "--patience", 2, "--lr", 0.5)["runs"][0]
        self.assertEqual(run["epochs"], run["best_epoch"] + 2)

    def test_every_kind_of_optimizer_and_task(self):
        for model in SMALL:
            for target, options in (
                ("end", ["--optimizer", "graphsam", "--dropout", 0.1]),
                ("aromatic", ["--optimizer", "szo", "--queries", 2, "--objective", "roc_auc"]),
                ("carbons", ["--optimizer", "jitter", "--queries", 2, "--dropout", 0.1]),
            ):
                self.assertGreater(self.fit(model, target, "--steps", 3, *options, "--overwrite")["valid"], 0)

    def test_fine_tuning_keeps_all_but_a_last_layer_that_changes(self):
        for model in SMALL:
            self.fit(model, "carbons", "--epochs", 1, out=model)
            tune = [
                "train",
                "data.csv",
                "--target",
                "end",
                "--init",
                model,
                "--epochs",
                1,
                "--out",
                "tuned",
                "--overwrite",
            ]
            self.graft(*tune, "--active", "head2")
            old, new = self.tensors(model), self.tensors("tuned")
            self.assertEqual({name.split(".")[0] for name in old if old[name] != new[name]}, {"head2"})
            self.graft("train", "--config", "tuned/config.json", "--out", "again", "--overwrite")
            self.assertEqual(self.model("again"), self.model("tuned"))
            self.assertEqual(self.json("tuned/config.json")["model"], model)
            self.assertIn(f"is {model}", self.graft(*tune, "--model", "gin", status=2).stderr)

    def test_compts_input_is_its_embedding_of_atoms_alone(self):
        self.fit("compt", "carbons", "--epochs", 1)
        tune = [
            "train",
            "data.csv",
            "--target",
            "carbons",
            "--init",
            "run",
            "--epochs",
            1,
            "--active",
            "input",
        ]
        self.graft(*tune, "--out", "tuned")
        old, new = self.tensors("run"), self.tensors("tuned")
        self.assertEqual(
            {name.split(".")[0] for name in old if old[name] != new[name]}, {"atoms", "positions"}
        )

    def test_a_config_gives_way_to_another_models_defaults(self):
        self.fit("compt", "carbons", "--steps", 1, "--batch-size", 7)
        for model, start, width in (("gin", "run", 64), ("grover", "gin", 100)):
            self.graft("train", "--config", f"{start}/config.json", "--model", model, "--out", model)
            config = self.json(f"{model}/config.json")
            found = [config[key] for key in ("width", "loss", "lr", "norm", "batch_size")]
            self.assertEqual(found, [width, "mse", 0.001, None, 7])

    def test_a_config_keeps_what_was_typed_under_another_optimizer_or_target(self):
        def changed(keys, *options):
            self.graft("train", "--config", "run/config.json", *options, "--out", "again", "--overwrite")
            return [self.json("again/config.json")[key] for key in keys]

        self.fit("grover", "carbons", "--steps", 1, "--optimizer", "zo", "--lr", 0.01, "--queries", 2)
        self.assertEqual(changed(["lr"], "--optimizer", "szo"), [0.01])
        self.fit("compt", "carbons", "--steps", 1, "--dropout", 0.1, "--lr", 0.001, "--overwrite")
        self.assertEqual(changed(["lr", "dropout"], "--optimizer", "sam"), [0.001, [0.1] * 3])
        self.fit("compt", "carbons", "--steps", 1, "--overwrite")
        self.assertEqual(changed(["lr_factor"], "--optimizer", "sgd"), [None])
        keys = ["layers", "norm", "lr_factor", "loss"]
        self.assertEqual(changed(keys, "--target", "oxygen"), [1, "layer", 0.2, "binary"])

    def test_refusals_and_a_molecule_that_is_too_large(self):
        for model, options, message in (
            ("grover", ["--norm", "scale"], "only for --model compt"),
            ("grover", ["--heads", 2], "has 4 heads"),
            ("grover", ["--arch", "gnn=gat"], "means nothing"),
            ("grover", ["--mask-hops", 1], "means nothing"),
            ("compt", ["--readout", "sum"], "mean"),
            ("compt", ["--lr", 0.1, "--lr-factor", 1], "one of the two"),
        ):
            self.assertIn(message, self.fit(model, "carbons", *options, status=2))
        graphs = ["train", INPUTS / "tu/CLEAN", "--model", "grover", "--out", "run"]
        self.assertIn("table of SMILES", self.graft(*graphs, status=2).stderr)

        with open(self.folder / "data.csv", "a") as file:
            file.write("C" * 100 + ",150,0,0,long\n")
        self.assertEqual(self.fit("compt", "carbons", "--steps", 1)["skipped"], 1)
        self.assertIn("too large for CoMPT", self.predict()[-1]["error"])

    def test_a_run_folder_of_format_4_still_opens(self):
        old, data = FIXTURES / "format-4", INPUTS / "layout/plain.csv"
        for found, expected in zip(self.predict(data, old), rows_of(old / "predictions.csv"), strict=True):
            self.assertAlmostEqual(float(found["pred_logp"]), float(expected["pred_logp"]), delta=1e-4)
        self.graft("train", data, "--config", old / "config.json", "--out", "run")
        self.assertLessEqual(self.json(old / "result.json").keys(), self.json("run/result.json").keys())
