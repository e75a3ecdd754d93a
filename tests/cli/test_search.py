from html.parser import HTMLParser

from harness import INPUTS, TINY, GraftTest

SHORT = ["data.csv", "--target", "carbons", *TINY, "--epochs", 1, "--final-epochs", 3]
STAGED = [*SHORT[:-4], "--epochs", 3, "--final-epochs", 2, "--threads", 1]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += [name for name, _ in attributes]

    def handle_data(self, data):
        self.text += data


class SearchTest(GraftTest):
    def search(self, *options, out="run"):
        self.done = self.graft("search", *options, "--out", out)
        return self.json(f"{out}/result.json")["runs"][0]["search"]

    def test_the_default_stops_the_weak_and_any_number_of_workers_finds_the_same(self):
        search, trials = self.search(*STAGED, "--budget", 10), self.trials()
        self.assertEqual({(t["epochs"], t["stopped_early"]) for t in trials}, {(2, True), (3, False)})
        self.assertAlmostEqual(search["cost"], sum(t["epochs"] for t in trials) / 3)
        self.assertTrue(9 < search["cost"] <= 10 < len(trials))
        winner = trials[search["winner_trial"]]
        self.assertEqual((winner["arch"], winner["epochs"]), (self.json("run/result.json")["arch"], 3))

        self.search(*STAGED, "--budget", 10, "--workers", 3, out="three")
        self.graft("train", "--config", "three/config.json", "--out", "again")
        self.assertEqual(self.curves("three"), self.curves("run"))
        self.assertEqual([self.model("three"), self.model("again")], [self.model("run")] * 2)

        # A pause changes nothing.
        alone = self.train("--target", "carbons", "--threads", 1, "--arch", winner["arch"], out="alone")
        self.assertEqual(
            (alone["valid"], alone["runs"][0]["parameters"]), (winner["valid"], winner["parameters"])
        )

    def test_samples_count_architectures_under_every_strategy_and_optimizer(self):
        for strategy, optimizer in (("adaptive", "szo"), ("random", "jitter"), ("egtas", "sam")):
            options = ["--strategy", strategy, "--optimizer", optimizer, "--queries", 1, "--samples", 3]
            search = self.search(*STAGED, *options, out=strategy)
            self.assertEqual((search["strategy"], len(self.trials(strategy))), (strategy, 3))

    def test_limits_on_cost_and_the_front(self):
        search = self.search(*SHORT, "--budget", 10, "--max-params", 8000)
        trials = self.trials()
        self.assertLessEqual(max(t["parameters"] for t in trials), 8000)
        self.assertLess(search["models"], 12288)
        for cost, front in search["pareto"].items():
            beaten = [t for t in trials for o in trials if o[cost] <= t[cost] and o["valid"] < t["valid"]]
            self.assertEqual({m["trial"] for m in front}, {t["trial"] for t in trials if t not in beaten})

        small = [*SHORT, "--space", "micro,scale=mini,pe=none"]
        self.assertEqual(self.search(*small, "--budget", 2, "--max-latency", 1e6, out="b")["too_slow"], 0)
        for limit, message in (("--max-latency=0.00001", "fastest"), ("--max-params=5", "smallest")):
            self.assertIn(message, self.graft("search", *small, limit, "--out", "c", status=2).stderr)

    def test_a_time_budget_ends_the_search_with_a_winner(self):
        for strategy in ("adaptive", "egtas", "random"):
            search = self.search(*STAGED, "--strategy", strategy, "--time-budget", "0.001s", out=strategy)
            self.assertTrue(search["out_of_time"])
            self.assertEqual([t["epochs"] for t in self.trials(strategy)], [1])
        self.graft("search", *STAGED, "--time-budget", "soon", "--out", "run", status=2)

    def test_a_time_budget_keeps_a_small_space_adaptive_and_ends_a_screening(self):
        space = ["--space", "scale=mini,pe=none,attn=none,topology=jk"]
        self.search(*STAGED, *space, "--time-budget", "1h")
        self.assertEqual({t["stopped_early"] for t in self.trials()}, {True, False})
        limits = ["--time-budget", "0.001s", "--max-latency", 1e-5]
        self.assertIn(
            "within --time-budget", self.graft("search", *STAGED, *limits, "--out", "b", status=2).stderr
        )

    def test_the_named_spaces(self):
        for space, varied in (
            ("macro,gnn=gin/gcn", {"topology", "combine"}),
            ("micro", {"gnn", "pe", "attn", "scale"}),
        ):
            self.search(*SHORT, "--space", space, "--budget", 6, out=space)
            genes = {gene for trial in self.trials(space) for gene in trial["arch"].split(",")}
            names = [gene.split("=")[0] for gene in genes]
            self.assertEqual({name for name in names if names.count(name) > 1}, varied)
            self.graft("search", "--config", f"{space}/config.json", "--out", "again", "--overwrite")
            self.assertEqual(self.curves("again"), self.curves(space))
        self.assertEqual(self.search(*SHORT, "--space", "extended,scale=mini", "--budget", 1)["models"], 9728)

    def test_the_papers_protocol_yields_to_flags(self):
        keys = ("strategy", "lr", "batch_size", "dropout", "steps", "warmup", "final_steps", "final_warmup")
        paper = [*SHORT[:-4], "--protocol", "paper", "--samples", 2]
        self.search(*paper, "--steps", 3, "--final-steps", 5)
        config = self.json("run/config.json")
        self.assertEqual(
            [config["search"][key] for key in keys], ["egtas", 2e-4, 128, [0.5, 0.1, 0.5], 3, 0.4, 5, 0.04]
        )
        self.graft("train", "--config", "run/config.json", "--out", "again")
        self.assertEqual(self.model("again"), self.model("run"))

        (self.folder / "data.csv").rename(self.folder / "ZINC_12k.csv")
        self.search("ZINC_12k.csv", *paper[1:], "--epochs", 1, "--final-epochs", 1, out="zinc")
        config = self.json("zinc/config.json")["search"]
        self.assertEqual(
            [config[key] for key in keys[1:]], [1e-3, 32, [0.5, 0.1, 0.5], None, 0.2, None, 0.025]
        )

    def test_the_report_stands_alone_and_keeps_the_users_text_as_text(self):
        name = "<script src=x>&amp;"
        (self.folder / "<b>.csv").write_text((self.folder / "data.csv").read_text().replace("carbons", name))
        search = self.search("<b>.csv", "--target", name, *STAGED[3:], "--budget", 6)
        page, result = Page(self.folder / "run/report.html"), self.json("run/result.json")
        self.assertEqual(page.tags.count("figure"), 5)
        self.assertFalse({"script", "b", "link", "img", "src", "href"} & {*page.tags, *page.attributes})
        for text in (
            name,
            "<b>.csv",
            result["arch"],
            f"{result['test']:#.4g}",
            *(f"{s['mse']:#.4g}" for s in search["surrogates"]),
        ):
            self.assertIn(text, page.text)
        self.assertNotRegex(page.text, r"\b(nan|inf|null)\b")

        self.train("--target", "carbons", "--overwrite")
        self.assertFalse((self.folder / "run/report.html").exists())

    def test_the_papers_search_and_both_ways_to_repeat_it(self):
        done = self.graft("search", *SHORT, "--strategy", "egtas", "--samples", 8, "--out", "run")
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
        self.assertFalse((self.folder / "run/resume").exists())
        self.assertEqual(
            [(t["valid"], "not finite" in t["error"]) for t in self.trials()], [(None, True)] * 2
        )

    def test_a_winner_that_diverges_leaves_its_config(self):
        options = ["--optimizer", "sgd", "--lr", 1e4, "--weight-decay", 1e-3, "--samples", 1]
        done = self.graft(
            "search", *SHORT[:-4], *options, "--steps", 1, "--final-steps", 200, "--out", "run", status=1
        )
        self.assertIn("--config run/config.json", done.stderr)
        self.graft("train", "--config", "run/config.json", "--lr", 0.01, "--out", "again")
        self.assertEqual(self.json("again/result.json")["arch"], self.trials()[0]["arch"])
