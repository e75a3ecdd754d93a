import math

from harness import FIXTURES, INPUTS, GraftTest, rows_of

PLAIN = INPUTS / "layout/plain.csv"


class PredictTest(GraftTest):
    def values(self, data, model="run"):
        return [float(row["pred_logp"]) for row in self.predict(data, model)]

    def assert_close(self, found, expected):
        for a, b in zip(found, expected, strict=True):
            self.assertAlmostEqual(a, b, delta=1e-4)

    def test_an_unusable_row_keeps_its_place(self):
        data = INPUTS / "molecules/unparsable.csv"
        self.train(data=data)
        self.assertIn("line 9 cannot be used", self.done.stderr)
        rows = self.predict(data, "run/model.safetensors")
        self.assertEqual([row["smiles"] for row in rows], [row["smiles"] for row in rows_of(data)])
        self.assertEqual(
            [(bool(row["pred_y"]), bool(row["error"])) for row in rows], [(True, False), (False, True)] * 10
        )

    def test_the_positive_class_is_named_and_nothing_predicted_is_an_error(self):
        rows = "".join(f"{'C' * n},{'High' if n > 10 else 'Low'}\n" for n in range(1, 21))
        (self.folder / "levels.csv").write_text("smiles,level\n" + rows)
        self.train(data="levels.csv")
        done = self.graft("predict", "run", "levels.csv", "--out", "-")
        self.assertIn('pred_level is the probability of "High"', done.stderr)
        self.assertEqual(len(done.stdout.splitlines()), 21)
        (self.folder / "bad.csv").write_text("smiles\nC(\nC1\n")
        self.assertIn(
            "no row could", self.graft("predict", "run", "bad.csv", "--out", "p.csv", status=2).stderr
        )
        self.assertEqual([bool(row["error"]) for row in rows_of(self.folder / "p.csv")], [True, True])

    def test_a_prediction_depends_on_the_molecule_alone(self):
        self.train("--arch", "pe=le+svd+dc+rwse", data=PLAIN)
        plain = self.values(PLAIN)
        self.assertGreater(len(set(plain)), 20)
        self.assert_close(self.values(INPUTS / "layout/one_row_no_label.csv"), plain[6:7])
        groups = {}
        for row in self.predict(INPUTS / "molecules/same_molecule_spellings.csv"):
            groups.setdefault(row["group"], []).append(float(row["pred_logp"]))
        for values in groups.values():
            self.assert_close(values, values[:1] * len(values))

    def test_a_giant_molecule_leaves_its_batch_alone(self):
        self.train(data=PLAIN)
        values = self.values(INPUTS / "molecules/one_giant.csv")
        self.assertTrue(math.isfinite(values.pop(12)))
        self.assert_close(values, self.values(PLAIN))

    def test_awkward_molecules_and_labels_train(self):
        for name in ("molecules/no_bonds_anywhere", "molecules/rare_chemistry", "labels/missing_labels"):
            data = INPUTS / f"{name}.csv"
            self.train("--arch", "gnn=gine,pe=le+svd+dc", "--batch-size", 1, "--overwrite", data=data)
            values = [float(v) for row in self.predict(data) for k, v in row.items() if k.startswith("pred_")]
            self.assertTrue(values and all(map(math.isfinite, values)), name)

    def test_a_constant_target_is_predicted_as_it_is(self):
        data = INPUTS / "labels/constant_target.csv"
        self.train("--target", "logp", "--target", "constant", data=data)
        self.assertEqual({float(row["pred_constant"]) for row in self.predict(data)}, {7.3})

    def test_a_run_folder_of_format_1_still_opens(self):
        old = FIXTURES / "format-1"
        expected = [float(row["pred_logp"]) for row in rows_of(old / "predictions.csv")]
        self.assert_close(self.values(PLAIN, old), expected)
        self.graft("train", PLAIN, "--config", old / "config.json", "--out", "run")
        self.assertEqual(rows_of(self.folder / "run/split.csv"), rows_of(old / "split.csv"))
        self.assertEqual(self.json("run/result.json")["arch"], self.json(old / "result.json")["arch"])
        self.assertLessEqual(self.json(old / "result.json").keys(), self.json("run/result.json").keys())
