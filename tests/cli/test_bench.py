"""graft bench's options and its three forms of output. No test depends on how long anything takes."""

import csv
import gzip
import json

from harness import GraftTest

TRIANGLE_AND_TAIL = [[1, 2, 0, 2, 0, 1, 3, 2], [0, 0, 1, 1, 2, 2, 2, 3]]


class Bench(GraftTest):
    def bench(self, *options, status=0):
        self.done = self.graft("bench", *options, "--seconds", 0, "--threads", 1, status=status)
        return self.done.stdout

    def report(self, *options):
        return json.loads(self.bench(*options, "--json"))

    def test_every_benchmark_is_checked_and_its_rates_follow_from_its_time(self):
        report = self.report("--data", "data.csv", "--batch-size", 4, "--scale", "mini", "--width", 8)
        names = "attention gin gine mean gcn gat gatv2 bfs proximity linear perturbation forward adam szo"
        self.assertEqual(list(dict.fromkeys(row["name"] for row in report["results"])), names.split())
        for row in report["results"]:
            self.assertEqual(row["status"], "ok")
            self.assertLessEqual(row["error"], row["tolerance"])
            seconds = row["warm"]["median_seconds"]
            self.assertAlmostEqual(row["warm"]["gb_per_second"] * seconds * 1e9 / row["bytes"], 1)
        batch, attention = report["batches"]["4 of data.csv"], report["results"][0]
        self.assertEqual(attention["flops"], 4 * 20 * sum(size**2 for size in batch["sizes"]))

    def test_pairs_that_a_mask_hides_are_not_counted(self):
        (self.folder / "path.txt").write_text("0 1\n1 2\n2 3\n3 4\n")
        options = "attention", "forward", "--edges", "path.txt", "--scale", "mini", "--arch"
        whole, masked = (self.report(*options, f"attn={terms}")["results"] for terms in ("se", "se+mask"))
        self.assertEqual((whole[0]["flops"], masked[0]["flops"]), (4 * 20 * 25, 4 * 20 * 19))
        self.assertEqual(whole[-1]["flops"] - masked[-1]["flops"], 3 * 4 * 20 * 6)

    def test_shapes_are_swept(self):
        options = "MEAN", "--nodes", "1,5", "--batch-size", "2,3", "--width", "3,3,7"
        report = self.report(*options)
        sizes = [batch["sizes"] for batch in report["batches"].values()]
        self.assertEqual(sizes, [[1, 1], [1, 1, 1], [5, 5], [5, 5, 5]])
        rows = list(csv.DictReader(self.bench(*options, "--csv").splitlines()))
        self.assertEqual(len(rows), 4 * 2 * 2)
        for row, result in zip(rows, report["results"], strict=True):
            self.assertEqual(row["shape"], f"width={result['shape']['width']}")
            self.assertEqual((row["hardware"], float(row["bytes"])), (report["hardware"], result["bytes"]))
        self.assertEqual(self.bench(*options).count("\nmean "), len(rows))

    def test_an_edge_list_in_any_usual_form_gives_the_same_graph(self):
        forms = {
            "clean.txt": b"0 1\n1 2\n0 2\n2 3\n",
            "=sheet.csv": b'\xef\xbb\xbfMy graph\r\nSource;Target;w\r\n\r\n"10";"11";1\r\n11;12;1\r\n;;\r\n'
            b"12;10;1\r\n12;900000000000;1\r\n",
            "snap.gz": gzip.compress(b"# nodes: 4\n0\t1\n1\t0\n# more\n1\t2\n2\t2\n0\t2\n3\t2"),
            "pandas.csv": b",0,1\n0,10,11\n1,11,12\n2,10,12\n3,12,13\n",
            "pandas.tsv": b"\ta\tb\n0\t10\t11\n1\t11\t12\n2\t10\t12\n3\t12\t13\n",
            "gephi.csv": b"Id,Kind,Target,Source\n7,a,0,1\n8,a,1,2\n9,b,0,2\n4,b,2,3\n",
            "spaced.csv": b"source node,target node,weight\n0,1,7\n1,2,7\n0,2,7\n2,3,7\n",
            "numpy.txt": b"0.0e+00 1.0e+00\n1.0 2.0\n0 2\n2 3\n",
            "titled.txt": b"Edges from papers to authors\n0 1\n1 2\n0 2\n2 3\n",
            "matrix.mtx": b"%%MatrixMarket matrix coordinate pattern\n%\n9 8 4\n1 2\n2 3\n1 3\n3 4\n",
        }
        for name, content in forms.items():
            (self.folder / name).write_bytes(content)
        report = self.report("gin", "--width", 4, "--with-edges", *(f"--edges={name}" for name in forms))
        self.assertEqual(
            [batch["edge_list"] for batch in report["batches"].values()], [TRIANGLE_AND_TAIL] * len(forms)
        )
        for note in ("2 lines of headings", "more on 4 lines", "1 self loop", "1 repeat"):
            self.assertIn(note, self.done.stderr)
        self.assertIn(",'=sheet.csv,", self.bench("bfs", "--edges", "./=sheet.csv", "--csv"))

    def test_a_case_that_cannot_fit_is_skipped(self):
        (row,) = self.report("proximity", "--nodes", 700000, "--degree", 1)["results"]
        self.assertEqual((row["status"], row["warm"]), ("skipped", None))
        self.assertIn("GB are free", row["reason"])
        (row,) = self.report("forward", "--degree", 2, "--scale", "mini", "--arch", "pe=le")["results"]
        self.assertIn("up to 1500 nodes", row["reason"])

    def test_gine_keeps_its_accuracy_round_a_huge_hub(self):
        (self.folder / "star.txt").write_text("".join(f"0 {leaf}\n" for leaf in range(1, 300000)))
        rows = self.report("gine", "--edges", "star.txt", "--width", 16, "--batch-size", 8)["results"]
        self.assertEqual([row["status"] for row in rows], ["ok", "ok"])
        self.assertIn("--batch-size has no effect", self.done.stderr)

    def test_refusals_name_the_cause(self):
        files = {"cut.txt": "0 1\n2\n", "gap.csv": "1,,3\n1,2,3\n", "r.txt": "from to\n1 10 11\n"}
        for name, text in files.items():
            (self.folder / name).write_text(text)
        for options, cause in [
            (["atention"], "attention"),
            (["--edges", "cut.txt"], "cut.txt: line 2"),
            (["--edges", "gap.csv"], "gap.csv: line 1"),
            (["--edges", "r.txt"], "more cells than the heading"),
            (["--data", ""], "names no file"),
            (["--edges", "data.csv"], "no line starts with two node numbers"),
            (["--data", "missing.csv"], "missing.csv"),
            (["gat", "--width", 6, "--data", "missing.csv"], "not 6"),
            (["--nodes", 16000000, "--batch-size", 2], "at most 16777216"),
            (["--precision", "fp16"], "needs a GPU"),
            (["--json", "--csv"], "not both"),
        ]:
            self.assertEqual(self.bench(*options, status=2), "")
            self.assertIn(cause, self.done.stderr)
