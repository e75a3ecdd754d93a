"""Single kernels: `graft bench` and the peer take turns on the batches that graft bench describes."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterator

from processes import Failure, Peer, out_of_time, output_of

AGGREGATIONS = ["gin", "gine", "mean", "gcn", "gat", "gatv2"]
PASSES = {"forward": ["forward"], "forward+backward": ["forward", "backward"]}
SECONDS_PER_TIMING = 0.03


def workloads(args: argparse.Namespace) -> Iterator[tuple[str, list[str], list[object]]]:
    """A label, kernels, and the options of graft bench that give their batches."""
    attention = [name for name in args.kernels if name == "attention"]
    aggregations = [name for name in args.kernels if name != "attention"]
    molecules = ["--data", args.data, "--batch-size", ",".join(map(str, args.kernel_batch_sizes))]
    yield args.data.name, attention, molecules
    yield "128 graphs of 120 nodes", attention, ["--batch-size", 128, "--nodes", 120]
    yield args.data.name, aggregations, molecules
    for path in args.edges:
        yield path.name, aggregations, ["--edges", path]


def cases_of(results: list[dict]) -> list[tuple[dict, dict[str, dict]]]:
    """Each kernel, batch and shape of graft's own, with its result for each pass."""
    cases: dict[str, tuple[dict, dict[str, dict]]] = {}
    for result in results:
        if result["implementation"] == "graft":
            case = {name: result[name] for name in ("name", "batch", "shape")}
            cases.setdefault(json.dumps(case), (case, {}))[1][result["pass"]] = result
    return list(cases.values())


def add_round(row: dict, ours: list[dict], theirs: dict[str, float]) -> None:
    for result in ours:
        if result["status"] != "ok":
            raise Failure(f"graft bench: {result['reason']}", result["status"])
    if not theirs:
        raise Failure("the peer does not fit in the device's memory", "skipped")
    row["variant"] = min(theirs, key=theirs.__getitem__)
    row["graft_seconds"].append(sum(result["warm"]["median_seconds"] for result in ours))
    row["peer_seconds"].append(theirs[row["variant"]])
    row["ratios"].append(row["peer_seconds"][-1] / row["graft_seconds"][-1])
    row["ratio"] = statistics.median(row["ratios"])


class KernelComparison:
    """Adds a row to the report's `kernels` for each kernel, batch, shape and pass."""

    def __init__(self, args: argparse.Namespace, report: dict):
        self.args, self.report = args, report
        self.peer: Peer | None = None

    def row(self, case: dict, name: str | None) -> dict:
        key = case | {"pass": name}
        for row in self.report["kernels"]:
            if key.items() <= row.items():
                return row
        blank = {"status": "ok", "reason": None, "ratio": None, "variant": None}
        self.report["kernels"].append(key | blank | {"ratios": [], "graft_seconds": [], "peer_seconds": []})
        return self.report["kernels"][-1]

    def ask_peer(self, request: dict, deadline: float) -> dict:
        """A peer that fails is replaced for the next case."""
        if time.monotonic() >= deadline:
            raise out_of_time("other kernels were timed")
        try:
            if not self.peer:
                job = {"device": self.args.device, "precision": self.args.precision}
                self.peer = Peer("kernels.py", job, self.args.threads)
                self.report["versions"] |= self.peer.ready(deadline)
            return self.peer.ask(request, deadline)
        except Failure:
            self.peer = None
            raise

    def take_turns(self, names: list[str], options: list[object], deadline: float) -> None:
        args = self.args
        command = [args.graft, "bench", *names, *options, "--json", "--with-edges", "--device", args.device]
        command += ["--precision", args.precision, "--threads", args.threads]
        command += ["--scale", ",".join(args.scales), "--width", ",".join(map(str, args.widths))]
        bench = json.loads(output_of(command, args.threads, deadline, accepted=(0, 1)))
        self.report["hardware"], self.report["versions"]["graft"] = bench["hardware"], bench["graft"]
        for case, ours in cases_of(bench["results"]):
            rows = {name: row for name in PASSES if (row := self.row(case, name))["status"] == "ok"}
            request = {"case": case, "batch": bench["batches"][case["batch"]], "seconds": SECONDS_PER_TIMING}
            try:
                theirs = self.ask_peer(request, deadline) if rows else {}
            except Failure as failure:
                for row in rows.values():
                    row.update(failure.row())
                continue
            for name, row in rows.items():
                try:
                    add_round(row, [ours[part] for part in PASSES[name]], theirs[name])
                except Failure as failure:
                    row.update(failure.row())

    def run(self, deadline: float) -> None:
        try:
            for number in range(self.args.rounds):
                for label, names, options in workloads(self.args):
                    if not names:
                        continue
                    print(f"kernels, round {number + 1}: {' '.join(names)} on {label}", file=sys.stderr)
                    try:
                        self.take_turns(names, options, deadline)
                    except Failure as failure:
                        case = {"name": " ".join(names), "batch": label, "shape": {}}
                        self.row(case, None).update(failure.row())
        finally:
            if self.peer:
                self.peer.close()
