"""Runs under the launcher named by $MPIRUN."""

import os

from harness import TINY, GraftTest, rows_of

RUN = ["data.csv", "--target", "carbons", "--threads", 1, *TINY]
SZO = ["--optimizer", "szo", "--queries", 5]


class ProcessTest(GraftTest):
    def launch(self, count, *arguments, status=0):
        return self.graft(*arguments, status=status, launcher=[os.environ["MPIRUN"], "-n", count])

    def test_one_two_and_three_ranks_write_the_same_run(self):
        cge = ["--estimator", "cge,rge", "--sides", 1, "--active", "key,head2", "--active-share", 0.02]
        for options in (SZO, [*SZO, *cge], ["--optimizer", "jitter", "--queries", 7]):
            runs = []
            for count in (1, 2, 3):
                done = self.launch(
                    count, "train", *RUN, *options, "--steps", 8, "--out", count, "--overwrite"
                )
                self.assertEqual((done.stdout.count("test"), done.stderr.count("device:")), (1, 1))
                result = self.json(f"{count}/result.json")
                self.assertEqual(result["processes"], count)
                losses = [row["train_loss"] for row in rows_of(self.folder / f"{count}/history.csv")]
                runs.append((self.model(f"{count}"), losses, result["sharpness"]))
            self.assertEqual(runs, [runs[0]] * 3)

    def test_a_search_shares_its_candidates(self):
        for options in ([], [*SZO[:-1], 1]):
            search = [
                "search",
                *RUN,
                *options,
                "--budget",
                6,
                "--epochs",
                3,
                "--final-epochs",
                1,
                "--repeat",
                2,
            ]
            self.graft(*search, "--out", "one", "--overwrite")
            self.launch(2, *search, "--out", "two", "--overwrite")
            for seed in ("", "/seed-1"):
                self.assertEqual(self.curves("one" + seed), self.curves("two" + seed))
                self.assertEqual(self.model("one" + seed), self.model("two" + seed))

    def test_ranks_go_on_with_what_one_process_began(self):
        for command in (
            ["train", *RUN, *SZO, "--epochs", 2],
            ["search", *RUN, "--budget", 6, "--epochs", 3, "--final-epochs", 1],
        ):
            whole, cut = f"{command[0]}-whole", f"{command[0]}-cut"
            self.graft(*command, "--repeat", 2, "--out", whole)
            self.stop_at_second_seed(*command, "--repeat", 2, out=cut)
            self.assertIn("resuming", self.launch(2, *command, "--repeat", 2, "--out", cut).stderr)
            self.assertEqual(self.model(f"{cut}/seed-1"), self.model(f"{whole}/seed-1"))

    def test_a_failure_anywhere_ends_all_the_ranks_with_one_message(self):
        (self.folder / "taken").mkdir()
        (self.folder / "taken/result.json").write_text("{}")
        train = ["train", *RUN, "--steps", 2, "--out", "run"]
        for name, rows in (("a.csv", "0,1,2"), ("b.csv", "3,1,2")):
            (self.folder / name).write_text(f"train,valid,test\n{rows}\n4,5,6\n")
        splits = [["--split-file", name] for name in ("a.csv", "b.csv")]
        second = [":", "-n", 1, os.environ["GRAFT"]]
        for count, arguments, status, message in [
            (2, train, 2, "has none"),
            (2, [*train[:-1], "taken", *SZO], 2, "--overwrite"),
            (2, [*train, *SZO, "--lr", 1e30], 1, "not finite"),
            (1, [*train, *SZO, *second, *train, *SZO, "--seed", 1], 2, "differ in their options"),
            (1, [*train, *SZO, *second, "train", "absent.csv", *train[2:], *SZO], 2, "absent.csv"),
            (1, [*train, *SZO, *second, *train, "--bogus"], 2, "--bogus"),
            (1, [*train, *SZO, *splits[0], *second, *train, *SZO, *splits[1]], 2, "differ in their options"),
        ]:
            with self.subTest(message):
                done = self.launch(count, *arguments, status=status)
                self.assertEqual(done.stderr.count("graft: "), 1)
                self.assertIn(message, done.stderr)
