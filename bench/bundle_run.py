"""Runs a bundle's tests, sanitizers, benchmarks and peers, and writes one report.

It carries on past a step that fails or runs out of time; the exit status is then 1.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import bundle_host
import bundle_report
from against_peer import duration
from bundle_steps import Step, plan

BUNDLE = Path(__file__).resolve().parents[1]
PEER_MARGIN = 4  # seconds that a comparison gets past its own limit, to write what it has


def execute(command: list[str], seconds: float, output: Path, log: Path) -> int | None:
    """The exit status, or None if the time ran out. Nothing that the command started outlives this."""
    with output.open("ab") as stdout, log.open("ab") as stderr:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):  # a hung driver can hold even a killed process
            process.wait(2)


def verdict(step: Step, exit_status: int | None, log: str) -> tuple[str, str]:
    if exit_status is None:
        return "timed out", ""
    if step.kind == "tests" and "Device not supported" in log:
        return "skipped", "compute-sanitizer does not support this device"
    cases = re.search(r"test cases: *(\d+) \| *(\d+) passed", log)
    note = f"{cases[2]} of {cases[1]} cases" if cases else ""
    if exit_status != 0:
        return "failed", "; ".join(filter(None, [f"exit status {exit_status}", note]))
    if step.kind == "tests" and not (cases and int(cases[1]) > 0):
        return "failed", "no case ran"
    return "passed", note


def run_step(step: Step, seconds: float, folder: Path) -> dict:
    command, log, start = list(map(str, step.command)), folder / f"{step.name}.log", time.monotonic()
    results = {"bench": f"{step.name}.json", "peers": f"{step.name}/ratios.json"}.get(step.kind)
    if step.kind == "peers":
        command += ["--out", str(folder / step.name), "--time-limit", f"{max(1, seconds - PEER_MARGIN):.0f}"]
    try:
        exit_status = execute(
            command, seconds, folder / results if results and step.kind == "bench" else log, log
        )
        status, note = verdict(step, exit_status, log.read_text(errors="replace"))
    except OSError as error:
        status, note = "failed", str(error)
    row = {"status": status, "note": note, "seconds": time.monotonic() - start, "command": command}
    return row | {"log": log.name, "results": results}


def run_steps(steps: list[Step], report: dict, folder: Path, deadline: float) -> None:
    """A step may use its share of the time, and all that earlier steps left unused."""
    rows = [
        {"name": step.name, "kind": step.kind, "status": "skipped" if step.skip else "not run"}
        | {"note": step.skip or "", "seconds": None, "command": None, "log": None, "results": None}
        for step in steps
    ]
    report["steps"] += rows
    due, shares = time.monotonic(), sum(step.seconds for step in steps if not step.skip)
    seconds_per_share = (deadline - due) / (shares or 1)
    for step, row in zip(steps, rows):
        if not step.skip:
            bundle_report.write(report, folder)
            due += step.seconds * seconds_per_share
            row |= run_step(step, max(0, due - time.monotonic()), folder)
        took = f"{row['seconds']:.0f} s" if row["seconds"] else ""
        print(f"{step.name:26}{row['status']:10}{took:>6}  {row['note']}".rstrip(), flush=True)
    bundle_report.write(report, folder)


def main() -> int:
    start = time.monotonic()
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit(1))  # so that the running step is ended too
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help="run only the steps whose names start so")
    parser.add_argument("--out", type=Path, help="a new folder for the report (default: report-DATE-TIME)")
    parser.add_argument("--time-limit", type=duration, default=470, help="seconds in all (%(default)s)")
    parser.add_argument("--cpu", action="store_true", help="leave the GPU alone")
    args = parser.parse_args()
    folder = (args.out or Path(time.strftime("report-%Y%m%d-%H%M%S"))).absolute()

    if args.cpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    manifest = json.loads((BUNDLE / "manifest.json").read_text())
    host = bundle_host.examine(BUNDLE / "bin" / "graft", manifest["graft"])
    os.environ["GRAFT_CUDA_LIBRARIES"] = host.cuda_libraries
    problem = "--cpu was given" if args.cpu else host.gpu_problem
    steps = plan(BUNDLE, manifest, host, gpu=not problem)
    for prefix in args.steps:
        if not any(step.name.startswith(prefix) for step in steps):
            parser.error(f"no step {prefix}; the steps are {', '.join(step.name for step in steps)}")
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        parser.error(f"cannot make the report's folder: {error}")

    report: dict = {"format_version": 1, "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"), "steps": []}
    report |= {"device": "cpu" if problem else "cuda", "why_no_gpu": problem}
    report |= {"bundle": manifest, "host": host.facts}
    if problem:
        print(f"Running on the CPU only: {problem}.", flush=True)
    if problem and host.cards and not args.cpu:
        unusable = {"name": "gpu", "kind": "check", "status": "failed", "note": problem}
        report["steps"].append(unusable | dict.fromkeys(("seconds", "command", "log", "results")))
    chosen = [step for step in steps if step.name.startswith(tuple(args.steps or [""]))]
    run_steps(chosen, report, folder, start + args.time_limit)
    print(f"{bundle_report.headline(report)} See {folder / 'report.md'}")
    return 0 if report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
