"""Training throughput: `graft train` and each mode of the peer take turns, for several rounds.

graft's figure covers whole epochs, with batch building and validation; the peer's covers only steps on
batches that were built beforehand.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import statistics
import sys
import time
from pathlib import Path

from processes import Failure, Peer, output_of

PREPARING_SHARE = 0.7  # of a group's time


def can_prepare_all_at_once(device: str) -> bool:
    host_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return device == "cuda" and len(os.sched_getaffinity(0)) >= 12 and host_bytes >= 60e9


class StepComparison:
    """Adds a row to the report's `steps` for each scale and mode."""

    def __init__(self, args: argparse.Namespace, report: dict, graphs: Path):
        self.args, self.report, self.graphs = args, report, graphs
        self.epochs = dict.fromkeys(args.scales, 1)

    def graft_run(self, scale: str, deadline: float) -> dict:
        """Lengthens the run until its start-up no longer counts."""
        args, folder = self.args, self.graphs.parent / "run"
        command = [args.graft, "train", args.data, "--arch", f"scale={scale}", "--out", folder, "--overwrite"]
        command += ["--device", args.device, "--precision", args.precision, "--threads", args.threads]
        command += ["--batch-size", args.batch_size, *([f"--target={args.target}"] if args.target else [])]
        while True:
            output_of([*command, "--epochs", self.epochs[scale]], args.threads, deadline)
            result = json.loads((folder / "result.json").read_text())
            run = result["runs"][0]
            if run["train_seconds"] >= args.seconds / 2:
                self.report["hardware"] = result["hardware"]
                self.report["versions"]["graft"] = result["graft_version"]
                return run
            self.epochs[scale] = math.ceil(self.epochs[scale] * args.seconds / run["train_seconds"])

    def start_peer(self, row: dict) -> Peer:
        args = self.args
        slow = args.device == "cpu" and row["scale"] == "large"
        job = {name: getattr(args, name) for name in ("device", "precision", "batch_size", "regional")}
        job |= {"scale": row["scale"], "mode": row["mode"], "graphs": str(self.graphs)}
        return Peer("steps.py", job | {"batches": 4 if slow else 16}, args.threads)

    def take_turns(self, scale: str, live: list[tuple[dict, Peer]], deadline: float) -> None:
        """One round. A row that has failed is left alone."""
        live = [(row, peer) for row, peer in live if row["scale"] == scale and row["status"] == "ok"]
        if not live:
            return
        try:
            ours = self.graft_run(scale, deadline)
        except Failure as failure:
            for row, _ in live:
                row.update(failure.row())
            return
        for row, peer in live:
            try:
                theirs = peer.ask({"seconds": self.args.seconds}, deadline)
                if theirs["parameters"] != ours["parameters"]:
                    raise Failure(f"{theirs['parameters']} weights, and graft has {ours['parameters']}")
            except Failure as failure:
                row.update(failure.row())
                continue
            row["graft_graphs_per_second"].append(ours["graphs_per_second"])
            row["peer_graphs_per_second"].append(theirs["graphs_per_second"])
            row["ratios"].append(ours["graphs_per_second"] / theirs["graphs_per_second"])
            row["ratio"] = statistics.median(row["ratios"])

    def compare(self, rows: list[dict], ready_by: float, deadline: float) -> None:
        """The rows' peers prepare side by side; nothing is timed until all have ended or are idle."""
        print("steps:", ", ".join(f"{row['scale']} {row['mode']}" for row in rows), file=sys.stderr)
        with contextlib.ExitStack() as stack:
            live = [(row, stack.enter_context(contextlib.closing(self.start_peer(row)))) for row in rows]
            for row, peer in live:
                row.update(status="ok", reason=None, ratio=None, ratios=[])
                row.update(graft_graphs_per_second=[], peer_graphs_per_second=[])
                try:
                    self.report["versions"] |= peer.ready(ready_by)
                except Failure as failure:
                    row.update(failure.row())
            for _ in range(self.args.rounds):
                for scale in self.args.scales:
                    self.take_turns(scale, live, deadline)

    def run(self, deadline: float) -> None:
        args = self.args
        rows = [
            {"scale": scale, "batch_size": args.batch_size, "mode": mode}
            for scale in args.scales
            for mode in args.modes
        ]
        groups = [[row for row in rows if row["scale"] == scale] for scale in args.scales]
        if can_prepare_all_at_once(args.device):
            groups = [rows]
        while groups:
            now = time.monotonic()
            ready_by = now + PREPARING_SHARE * (deadline - now) / len(groups)
            group = groups.pop(0)
            self.compare(group, ready_by, deadline)
            if len(group) > 1:  # a mode that may have been crowded out gets the device to itself
                groups += [[row] for row in group if was_short_of_memory(row)]
        self.report["steps"] = rows


def was_short_of_memory(row: dict) -> bool:
    signs = ("memory", "alloc", "signal 9")
    return row["status"] == "failed" and any(sign in row["reason"].lower() for sign in signs)
