"""Node tasks, on a made-up graph whose classes show only in a node's neighbours."""

import json
import random
from collections import Counter

from harness import FIXTURES, GraftTest, rows_of

NODES = 240
FAST = ["--lr", 0.02, "--depth", 1, "--fanout", 6]
TABLE = ["nodes.csv", "--edges", "edges.csv"]


class NodeTest(GraftTest):
    def setUp(self):
        """Even nodes have a label and no colour. Odd ones are their neighbours, and have a colour only."""
        super().setUp()
        draw = random.Random(1)
        self.rows, self.edges = [], []
        for node in range(NODES):
            kind = ["red", "green", "=blue"][node // 2 % 3]
            colour, label = ("grey", kind) if node % 2 == 0 else (kind, "")
            self.rows.append(f"n{node},{colour},{draw.gauss(50, 10):.2f},{label}")
            if node % 2 == 0:
                self.edges += [f"n{node},n{(node + 1 + 6 * draw.randrange(40)) % NODES}" for _ in range(3)]
        self.write("nodes.csv", "id,colour,age,label", self.rows)
        self.write("edges.csv", "source,target", self.edges)

    def write(self, name, header, rows):
        (self.folder / name).write_text("\n".join([header, *rows]) + "\n")

    def fit(self, *options, **keywords):
        return self.train(*TABLE[1:], *options, data=TABLE[0], **keywords)

    def scores(self, *options, data="nodes.csv", model="run"):
        self.done = self.graft("predict", model, data, *TABLE[1:], "--out", "predictions.csv", *options)
        return rows_of(self.folder / "predictions.csv")

    def assert_same(self, found, expected):
        for one, other in zip(found, expected, strict=True):
            self.assertAlmostEqual(float(one["prob_red"]), float(other["prob_red"]), delta=1e-4)

    def test_both_modes_learn_and_predict_repeats_the_test_score(self):
        for options, epochs in ((FAST, 15), (["--full-batch", "--lr", 0.02, "--model", "sage"], 40)):
            result = self.fit(*options, "--ratios", "60/20/20", "--overwrite", epochs=epochs)
            self.assertEqual([result[key] for key in ("level", "split")], ["node", "stratified"])
            self.assertGreater(result["test"], 0.9)
            parts = {row["node"]: row["part"] for row in rows_of(self.folder / "run/split.csv")}
            self.assertEqual(Counter(parts.values()), {"train": 72, "valid": 24, "test": 24, "unused": 120})
            rows = self.scores()
            self.assertEqual([row["id"] for row in rows], [f"n{node}" for node in range(NODES)])
            hits = [row["pred_label"] == row["label"] for row in rows if parts[row["id"]] == "test"]
            self.assertAlmostEqual(sum(hits) / len(hits), result["test"])
            self.assertIn("'=blue", {row["pred_label"] for row in rows})

    def test_a_prediction_depends_on_neither_batch_nor_threads_nor_column_order(self):
        self.fit("--fanout", 2, "--arch", "pe=le+svd+dc+rwse")
        expected = self.scores()
        self.assert_same(self.scores("--batch-size", 5, "--threads", 1), expected)
        cells = [row.split(",") for row in self.rows]
        shuffled = [f"{age};{name};{colour}" for name, colour, age, _ in cells]
        self.write("other.csv", "AGE;ID;Colour", [*shuffled[:3], "a ragged;row", *shuffled[3:]])
        rows = self.scores(data="other.csv")
        self.assertTrue(rows.pop(3)["error"])
        self.assert_same(rows, expected)

    def test_a_config_repeats_the_run_and_flags_overrule_it(self):
        self.fit("--model", "gat", "--arch", "topology=jk", "--fanout", 2, "--class-weights", "balanced")
        self.graft("train", "--config", "run/config.json", "--out", "again")
        self.assertEqual(self.model("again"), self.model("run"))
        changes = ["--full-batch", "--model", "gmt", "--folds", 3]
        self.graft("train", "--config", "run/config.json", "--out", "other", *changes)
        config = self.json("other/config.json")
        self.assertEqual([config[key] for key in ("readout", "fanout", "split")], ["node", None, "kfold"])
        self.assertIn("topology=vanilla,combine=alternate,gnn=none,pe=none,attn=mask", config["arch"])
        self.assertEqual(config["repeat"], 3)

    def test_markers_of_missing_labels_are_no_class(self):
        for marker, names in (("-1", ["0", "1", "2"]), ("?", ["a", "b", "c"])):
            rows = [f"n{node},{node % 7},{marker if node % 2 else names[node % 3]}" for node in range(NODES)]
            self.write("nodes.csv", "id,size,label", rows)
            labels = json.loads(self.graft("inspect", *TABLE, "--json").stdout)["labels"][0]
            self.assertEqual(
                [labels[key] for key in ("classes", "class_counts", "missing")], [names, [40] * 3, 120]
            )

    def test_kfold_tests_every_labelled_node_once(self):
        result = self.fit("--split", "kfold", "--folds", 3, "--seed", 5, epochs=1)
        self.assertEqual(len(result["runs"]), 3)
        splits = [rows_of(self.folder / "run" / name / "split.csv") for name in ("", "seed-6", "seed-7")]
        tested = [row["node"] for split in splits for row in split if row["part"] == "test"]
        self.assertCountEqual(tested, [f"n{node}" for node in range(0, NODES, 2)])
        self.graft("train", "--config", "run/seed-7/config.json", "--out", "again")
        self.assertEqual(self.model("again"), self.model("run/seed-7"))

    def test_search_and_forward_only_training_take_nodes(self):
        brief = ["--samples", 3, "--epochs", 1, "--final-epochs", 1, "--space", "scale=mini"]
        for name, mode in (("sampled", ["--fanout", 2]), ("full", ["--full-batch"])):
            self.graft("search", *TABLE, "--out", name, *brief, *mode)
            self.assertEqual(len(self.scores(model=name)), NODES)
        result = self.fit("--optimizer", "szo", "--queries", 2, "--profile", epochs=1)
        self.assertIn("sample", [row["operation"] for row in result["profile"]])

    def test_options_that_do_not_suit_the_data_are_refused(self):
        for arguments, message in (
            ([*TABLE, "--full-batch", "--depth", 2], "takes no --depth"),
            ([*TABLE, "--readout", "mean"], "does not suit"),
            ([*TABLE, "--metric", "rmse"], "does not suit a multiclass"),
            ([*TABLE, "--split", "given"], "no split of its own"),
            ([*TABLE, "--split", "scaffold"], "only molecules"),
            ([*TABLE, "--split", "kfold", "--ratios", "6/2/2"], "takes no --ratios"),
            ([*TABLE, "--model", "gcn", "--arch", "attn=se"], "plain GNN"),
            (["data.csv", "--target", "oxygen", "--fanout", 3], "nodes of one graph"),
            ([FIXTURES / "inputs/edge_list/sparse_ids.txt"], "no labels"),
        ):
            self.assertIn(message, self.graft("train", *arguments, "--out", "run", status=2).stderr)
            self.assertFalse((self.folder / "run/model.safetensors").exists())
        self.fit(epochs=1)
        for arguments, message in (
            (["data.csv", "--out", "p.csv"], "not trained on molecules"),
            (["absent.npz", "--out", "p.csv"], "No such file"),
            ([*TABLE, "--out", "edges.csv"], "replace their input"),
        ):
            self.assertIn(message, self.graft("predict", "run", *arguments, status=2).stderr)

    def test_fine_tuning_reads_new_rows_in_the_models_codes(self):
        self.fit(*FAST, epochs=10)
        expected = {row["id"]: row for row in self.scores()}
        self.write("nodes.csv", "id,colour,age,label", self.rows[::-1])
        self.graft("train", *TABLE, "--init", "run", "--out", "tuned", "--lr", 0, "--epochs", 1)
        self.assertEqual(self.model("tuned"), self.model("run"))
        self.assertGreater(self.json("tuned/result.json")["test"], 0.9)
        self.assertEqual({row["id"] for row in self.scores(model="tuned")}, expected.keys())

    def test_forward_only_methods_learn_on_nodes(self):
        for batches in (FAST, ["--full-batch", "--lr", 0.02, "--model", "sage"]):
            for method in (["jitter"], ["zo", "--estimator", "cge", "--active", "head2"]):
                self.fit(*batches, "--optimizer", *method, "--overwrite", epochs=30)
                history = rows_of(self.folder / "run/history.csv")
                self.assertLess(float(history[-1]["train_loss"]), 0.98 * float(history[0]["train_loss"]))

    def test_a_run_folder_of_format_2_still_opens(self):
        old = FIXTURES / "format-2"
        self.graft("predict", old, old / "graph", "--out", "p.csv")
        self.assert_same(rows_of(self.folder / "p.csv"), rows_of(old / "predictions.csv"))
        self.graft("train", old / "graph", "--config", old / "config.json", "--out", "run")
        self.assertEqual(rows_of(self.folder / "run/split.csv"), rows_of(old / "split.csv"))
        self.assertLessEqual(self.json(old / "result.json").keys(), self.json("run/result.json").keys())
