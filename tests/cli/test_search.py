import json

from harness import INPUTS, TINY, GraftTest

SHORT = ["data.csv", "--target", "carbons", *TINY, "--epochs", 1, "--final-epochs", 3]


class SearchTest(GraftTest):
    def trials(self, run="run"):
        return [json.loads(line) for line in (self.folder / run / "trials.jsonl").read_text().splitlines()]

    def test_a_search_and_both_ways_to_repeat_it(self):
        done = self.graft("search", *SHORT, "--samples", 8, "--out", "run")
        self.assertIn("leaves out scale=large", done.stderr)
        trials, result = self.trials(), self.json("run/result.json")
        self.assertEqual(len({trial["arch"] for trial in trials}), 8)
        self.assertTrue(all("large" not in t["arch"] and t["valid"] > 0 and t["epochs"] == 1 for t in trials))
        run = result["runs"][0]
        self.assertEqual(run["epochs"], 3)
        self.assertEqual(len(run["search"]["surrogates"]), 6)
        self.assertEqual(
            run["search"]["surrogate"], min(run["search"]["surrogates"], key=lambda s: s["mse"])["name"]
        )
        self.assertEqual(len(self.predict()), 240)

        for command in ("train", "search"):
            self.graft(command, "--config", "run/config.json", "--out", command)
            self.assertEqual(self.model(command), self.model("run"))
        self.assertEqual([t["valid"] for t in self.trials("search")], [t["valid"] for t in trials])

    def test_the_lowest_error_wins_a_space_that_is_trained_whole(self):
        space = "topology=jk,combine=before,gnn=gcn/gine/none,pe=dc,attn=se,scale=large"
        done = self.graft("search", *SHORT, "--space", space, "--heads", 2, "--repeat", 2, "--out", "run")
        self.assertNotIn("leaves out", done.stderr)
        for run, folder in zip(self.json("run/result.json")["runs"], ("run", "run/seed-1"), strict=True):
            trials = self.trials(folder)
            self.assertEqual(len(trials), 3)
            self.assertEqual(run["arch"], min(trials, key=lambda trial: trial["valid"])["arch"])

    def test_cross_entropy_ranks_where_the_validation_part_lacks_a_class(self):
        data = [INPUTS / "labels/one_class_task.csv", "--target", "one_positive"]
        self.graft("search", *data, *SHORT[3:], "--samples", 1, "--out", "run")
        search, (trial,) = self.json("run/result.json")["runs"][0]["search"], self.trials()
        self.assertEqual((search["ranked_by"], trial["valid"]), ("cross_entropy", None))
        self.assertAlmostEqual(search["predicted_score"], trial["valid_cross_entropy"], places=4)

    def test_candidates_that_diverge_are_recorded(self):
        done = self.graft("search", *SHORT, "--samples", 2, "--lr", 1e30, "--out", "run", status=1)
        self.assertIn("not finite", done.stderr.splitlines()[-1])
        self.assertEqual(
            [(t["valid"], "not finite" in t["error"]) for t in self.trials()], [(None, True)] * 2
        )
