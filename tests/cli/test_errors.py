from harness import INPUTS, GraftTest

TRAIN = ["train", "data.csv", "--target", "carbons", "--out", "run"]


class ErrorTest(GraftTest):
    def test_each_fault_is_named_and_leaves_no_model(self):
        (self.folder / "typo.json").write_text('{"epoch": 3}')
        (self.folder / "range.json").write_text('{"batch_size": 0}')
        for status, arguments, message in [
            (2, ["train", "absent.csv", "--out", "run"], "absent.csv"),
            (
                2,
                ["train", "data.csv", "--target", "carbon", "--out", "run"],
                'no column "carbon"; the columns are',
            ),
            (2, ["train", "data.csv", "--out", "run"], "--target"),
            (2, ["train", INPUTS / "labels/only_one_class.csv", "--out", "run"], "only_one_class.csv"),
            (2, ["train", "data.csv"], "--out"),
            (2, [*TRAIN, "--precision", "fp16"], "fp16 needs a GPU"),
            (2, ["train", "--out", "run"], "DATA"),
            (2, [*TRAIN, "--arch", "gn=gin"], 'no gene "gn"'),
            (2, [*TRAIN, "--arch", "gnn=gim"], 'no value "gim"'),
            (2, [*TRAIN, "--arch", "gnn=gat", "--width", 10], "multiple of 4"),
            (2, [*TRAIN, "--lr", "nan"], "--lr"),
            (2, [*TRAIN, "--epochs", 0], "--epochs"),
            (2, [*TRAIN, "--epochs", 2, "--steps", 2], "not both"),
            (2, [*TRAIN, "--dropout", "0.1,0.2"], "one rate, or three"),
            (2, [*TRAIN, "--loss", "binary"], "does not suit"),
            (2, [*TRAIN, "--optimizer", "sgdd"], "szo"),
            (2, [*TRAIN, "--config", "absent.json"], "absent.json"),
            (2, [*TRAIN, "--config", "data.csv"], "not a JSON object"),
            (2, [*TRAIN, "--config", "typo.json"], 'no option "epoch"'),
            (2, [*TRAIN, "--config", "range.json"], "range.json: --batch-size"),
            (2, [*TRAIN[:-1], "data.csv"], "cannot be made a folder"),
            (2, ["search", *TRAIN[1:], "--space", "depth=3"], 'no gene "depth"'),
            (2, ["predict", "absent", "data.csv", "--out", "out.csv"], "absent"),
            (2, ["predict", "data.csv", "data.csv", "--out", "out.csv"], "not a safetensors file"),
            (2, [], "name a command"),
            (1, [*TRAIN, "--lr", 1e30], "not finite"),
            (1, [*TRAIN, "--optimizer", "zo", "--queries", 1, "--lr", 1e30], "not finite"),
            (1, [*TRAIN, "--layers", 255, "--width", 8192, "--ffn-width", 8192], "GB are free"),
            (1, [*TRAIN, "--device", "cuda"], "no GPU can be used"),
            (1, ["check"], "no GPU can be used"),
        ]:
            with self.subTest(arguments):
                done = self.graft(*arguments, status=status)
                self.assertIn(message, done.stderr[done.stderr.index("graft: ") :])
                self.assertEqual(done.stdout, "")
                self.assertEqual(list(self.folder.glob("run/*")), [])

    def test_a_finished_run_is_kept_until_another_can_replace_it(self):
        self.train("--target", "carbons")
        model = self.model("run")
        self.assertIn("--overwrite", self.graft(*TRAIN, status=2).stderr)
        self.graft(*TRAIN, "--overwrite", "--lr", 1e30, status=1)
        self.graft("predict", "run", "data.csv", "--out", "run/model.safetensors", status=2)
        self.assertEqual(self.model("run"), model)

    def test_a_search_that_fails_leaves_the_earlier_run_whole(self):
        self.train("--target", "carbons")
        before = {path: path.read_bytes() for path in self.folder.glob("run/*")}
        self.graft("search", *TRAIN[1:], "--overwrite", "--samples", 2, "--lr", 1e30, status=1)
        self.assertEqual({path: path.read_bytes() for path in before}, before)
        self.assertEqual(len((self.folder / "run/trials.jsonl.new").read_text().splitlines()), 2)
        self.train("--target", "carbons", "--overwrite")
        self.assertEqual(set(self.folder.glob("run/*")), set(before))

    def test_a_users_files_are_never_replaced_unasked(self):
        data = (self.folder / "data.csv").read_text()
        for name in (
            "a/split.csv",
            "b/seed-3/config.json",
            "c/seed-bank/history.csv",
            "c/seed-1/result.json",
        ):
            (self.folder / name).parent.mkdir(parents=True)
            (self.folder / name).write_text(data)
        for arguments, message in [
            (["data.csv", "--out", "a"], "a/split.csv exists"),
            (["data.csv", "--out", "b"], "b/seed-3/config.json exists"),
            (["a/split.csv", "--out", "a", "--overwrite"], "would replace its data"),
            (["data.csv", "--out", "c", "--overwrite", "--repeat", 2], "a run of its own"),
        ]:
            self.assertIn(message, self.graft("train", "--target", "carbons", *arguments, status=2).stderr)
        self.train("--target", "carbons", "--overwrite", out="c")
        for name in ("a/split.csv", "c/seed-bank/history.csv", "c/seed-1/result.json"):
            self.assertEqual((self.folder / name).read_text(), data)

    def test_a_flag_without_effect_is_pointed_out(self):
        self.train("--target", "carbons", "--queries", 4)
        self.assertIn("--queries has no effect with --optimizer adamw", self.done.stderr)
        self.assertNotIn("no effect", self.graft("train", "--config", "run/config.json", "--out", "b").stderr)

    def test_the_cpu_is_taken_with_a_reason(self):
        self.train("--target", "carbons")
        self.assertRegex(self.done.stderr, r"device: cpu \(.*\), since \w+")
        self.assertRegex(self.graft("--version").stdout, r"graft \S+\nCUDA: .+\nRDKit: \d")
        for command in ("train", "search", "predict", "inspect", "check"):
            self.assertIn(f"Example:\n  graft {command}", self.graft(command, "--help").stdout)
