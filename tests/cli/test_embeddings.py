"""predict --embeddings: the model's head, computed here from them, must give its predictions."""

import math
import struct

from harness import GraftTest, rows_of


def gelu(x):
    return x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


class EmbeddingsTest(GraftTest):
    def embed(self, *data):
        self.graft("predict", "run", *data, "--out", "plain.csv", "--batch-size", 7)
        self.graft("predict", "run", *data, "--out", "wide.csv", "--batch-size", 7, "--embeddings")
        rows = rows_of(self.folder / "wide.csv")
        names = [name for name in rows[0] if name.startswith("embedding_")]
        self.assertEqual(
            list(rows[0])[-len(names) - 1 :], [*(f"embedding_{i}" for i in range(len(names))), "error"]
        )
        embeddings = [[row.pop(name) for name in names] for row in rows]
        self.assertEqual(rows, rows_of(self.folder / "plain.csv"))
        self.weights = {
            name: [x for (x,) in struct.iter_unpack("<f", raw)] for name, raw in self.tensors("run").items()
        }
        return [(row, [float(x) for x in vector if x]) for row, vector in zip(rows, embeddings)]

    def dense(self, name, values):
        weight, width = self.weights[f"{name}.weight"], len(values)
        self.assertEqual(len(weight), width * len(self.weights[f"{name}.bias"]))
        return [
            bias + sum(w * x for w, x in zip(weight[row * width :], values))
            for row, bias in enumerate(self.weights[f"{name}.bias"])
        ]

    def logits(self, embedding):
        return self.dense("head2", [gelu(x) for x in self.dense("head1", embedding)])

    def check_classes(self, embedded):
        for row, embedding in embedded:
            odds = [math.exp(x) for x in self.logits(embedding)]
            shares = {name[5:]: float(value) for name, value in row.items() if name.startswith("prob_")}
            for odd, share in zip(odds, shares.values(), strict=True):
                self.assertAlmostEqual(odd / sum(odds), share, delta=1e-4)
            self.assertIn(
                max(shares, key=shares.get), [row[name] for name in row if name.startswith("pred_")]
            )

    def test_graphs_and_a_row_that_has_none(self):
        self.train("--target", "end")
        (self.folder / "new.csv").write_text("smiles\nC(\n" + "".join("C" * n + "O\n" for n in range(1, 20)))
        (bad, nothing), *embedded = self.embed("new.csv")
        self.assertTrue(bad["error"] and not nothing)
        self.check_classes(embedded)

    def test_nodes(self):
        self.write_node_tables()
        for options in ([], ["--full-batch"]):
            self.train("--edges", "edges.csv", "--overwrite", *options, data="nodes.csv")
            self.check_classes(self.embed("nodes.csv", "--edges", "edges.csv"))

    def test_grover_has_both_views(self):
        self.train("--target", "oxygen", "--model", "grover", epochs=1)
        for row, embedding in self.embed("data.csv")[::20]:
            shares = [
                sigmoid(*self.dense(f"head2.{view}", [max(x, 0) for x in self.dense(f"head1.{view}", half)]))
                for view, half in (("atom", embedding[:16]), ("bond", embedding[16:]))
            ]
            self.assertAlmostEqual(sum(shares) / 2, float(row["pred_oxygen"]), delta=1e-5)

    def test_compt_has_its_readout(self):
        options = ["--model", "compt", "--layers", 1, "--width", 16, "--head-layers", 0, "--epochs", 1]
        self.graft("train", "data.csv", "--target", "oxygen", *options, "--out", "run")
        for row, embedding in self.embed("data.csv")[::20]:
            self.assertAlmostEqual(
                sigmoid(*self.dense("head2", embedding)), float(row["pred_oxygen"]), delta=1e-5
            )
