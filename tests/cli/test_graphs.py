"""Sets of graphs that are not SMILES, the named models, and splits that the data brings."""

import json
import math
import shutil

from harness import INPUTS, GraftTest, rows_of

TU = INPUTS / "tu"


class GraphTest(GraftTest):
    def probabilities(self, data):
        rows = self.predict(data)
        return [float(value) for row in rows for key, value in row.items() if key.startswith("prob_")]

    def test_awkward_tu_sets_train_and_predict(self):
        for name in ("SIGNED", "GAPS", "NO_NODE_LABELS", "DISCONNECTED", "TINY", "HUB"):
            genes = "gnn=gine,pe=le+svd+dc+rwse,attn=pem+se+mask"
            self.train("--arch", genes, "--overwrite", data=TU / name)
            values = self.probabilities(TU / name)
            self.assertTrue(values and all(map(math.isfinite, values)), name)
            if name == "SIGNED":
                rows = rows_of(self.folder / "predictions.csv")
                self.assertEqual([row["graph"] for row in rows], list("123456"))
                self.assertLessEqual({"prob_-1", "prob_1"}, rows[0].keys())
                self.assertTrue({row[key] for row in rows for key in row if "pred_" in key} <= {"-1", "1"})

    def test_the_same_graphs_written_otherwise_get_the_same_predictions(self):
        self.train(data=TU / "CLEAN")
        expected = self.probabilities(TU / "CLEAN")
        for name in ("ONE_WAY", "LOOPS_DUPLICATES"):
            self.assertEqual(self.probabilities(TU / name), expected)
        self.predict(TU / "GAPS")
        self.assertRegex(self.done.stderr, r"5, 1000")
        self.graft("train", "--config", "run/config.json", "--out", "again")
        self.assertEqual(self.model("again"), self.model("run"))

    def test_predictions_replace_no_file_of_the_data_but_their_own(self):
        shutil.copytree(TU / "CLEAN", self.folder / "set")
        self.train(data="set", epochs=1)
        labels = self.folder / "set/CLEAN_graph_labels.txt"
        self.graft("predict", "run", "set", "--out", labels, status=2)
        self.assertEqual(labels.read_bytes(), (TU / "CLEAN" / labels.name).read_bytes())
        for _ in range(2):
            self.graft("predict", "run", "set", "--out", "set/predictions.csv")

    def test_an_ogb_row_that_is_no_molecule_keeps_its_place(self):
        self.train("--target", "oxygen", epochs=1)
        for name in ("mapping", "split"):
            (self.folder / "ogb" / name).mkdir(parents=True)
        (self.folder / "ogb/mapping/mol.csv").write_text("y,smiles\n0,C(\n1,CO\n0,C1\n1,CC\n0,N(\n")
        found = [(row["graph"], bool(row["error"])) for row in self.predict("ogb")]
        self.assertEqual(found, [(str(row), row % 2 == 0) for row in range(5)])

    def test_broken_tu_sets_are_refused_by_line(self):
        for name, message in (("BAD_CROSS_EDGE", "line 41"), ("BAD_ZERO_BASED", "line 1")):
            self.assertIn(message, self.graft("train", TU / name, "--out", "run", status=2).stderr)
            self.assertFalse((self.folder / "run/model.safetensors").exists())

    def test_the_nodes_of_many_graphs_are_scored_by_balanced_accuracy(self):
        data = "builtin:cluster:24"
        result = self.train("--model", "gat", data=data, epochs=1)
        self.assertEqual([result[key] for key in ("metric", "split")], ["balanced_accuracy", "given"])
        self.assertEqual(self.json("run/config.json")["class_weights"], "balanced")
        rows = self.predict(data)
        self.assertEqual(len(rows), json.loads(self.graft("inspect", data, "--json").stdout)["nodes"])
        self.assertEqual([(row["graph"], row["node"]) for row in rows[:2]], [("0", "0"), ("0", "1")])
        self.assertEqual(rows[-1]["graph"], "23")

    def test_named_models_have_their_genes_and_learn(self):
        plain = {name: f"gnn={name},pe=none,attn=none" for name in ("gcn", "sage", "gat", "gatv2", "gin")}
        for name, genes in {
            "graphormer": "gnn=none,pe=dc,attn=pem+se",
            "gmt": "gnn=none,pe=none,attn=mask",
            "gps": "combine=parallel,gnn=gine,pe=le+rwse,attn=none",
            **plain,
        }.items():
            result = self.train("--target", "oxygen", "--model", name, "--lr", 0.02, out=name, epochs=6)
            self.assertEqual(result["model"], name)
            self.assertIn(genes, result["arch"])
            self.assertGreater(result["test"], 0.9, name)
            self.assertEqual(b"qkv" in self.model(name), name not in plain)
        self.assertEqual(len(self.predict(model="gcn")), 240)
        result = self.train("--model", "gps", data=TU / "CLEAN")
        self.assertIn("gnn=gin,", result["arch"])  # it has no edge features

    def test_a_column_gives_the_split(self):
        parts = ["Train", "val", "train", "TEST", ""] * 4
        rows = "".join(f"{'C' * (n + 1)},{n * n},{part}\n" for n, part in enumerate(parts))
        (self.folder / "parts.csv").write_text("smiles,y,set\n" + rows)
        self.assertEqual(self.train("--split-column", "set", data="parts.csv")["split"], "given")
        found = [row["part"] for row in rows_of(self.folder / "run/split.csv")]
        self.assertEqual(found, ["train", "valid", "train", "test", "unused"] * 4)
