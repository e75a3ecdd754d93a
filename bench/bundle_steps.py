"""What a bundle runs, most valuable first, and each step's share of the time."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bundle_host import Host

MEMCHECK_CASES = "golden*,a recorded step*,gather*,attention: graphs,aggregation*,neighbour*,pair encodings"
RACECHECK_CASES = "golden*"
KERNEL_BATCH_SIZES = [128, 1024]


@dataclass
class Step:
    name: str  # also names its files in the report's folder
    kind: str  # tests, check, bench or peers
    seconds: float  # its share of the time, among the steps that are not skipped
    command: Sequence[object]
    skip: str | None = None


def plan(bundle: Path, manifest: dict, host: Host, gpu: bool) -> list[Step]:
    programs, data = bundle / "bin", bundle / "data" / manifest["data"]
    device = ["--device", "cuda" if gpu else "cpu"]
    no_gpu = None if gpu else "needs a GPU"
    edges = [option for name in manifest["edges"] for option in ("--edges", bundle / "data" / name)]
    sizes = KERNEL_BATCH_SIZES if gpu else KERNEL_BATCH_SIZES[:1]
    molecules = ["--data", data, "--batch-size", ",".join(map(str, sizes))]
    long_graphs = ["--batch-size", 128, "--nodes", 120]
    steps_on_molecules = ["--data", data, "--batch-size", 128 if gpu else 32]
    # One SZO step of the large model is 80 forward passes, which takes a CPU a while.
    small_scales = ["--scale", "mini,small"]

    def tests(name: str, seconds: float, program: str, skip: str | None) -> Step:
        return Step(name, "tests", seconds, [programs / program], skip)

    def sanitizer(tool: str, cases: str, *options: str) -> Step:
        command: list[object] = [host.sanitizer, "--tool", tool, "--error-exitcode", 1]
        command += ["--target-processes", "all"]  # the program is started by a script
        command += ["--report-api-errors", "no", *options]  # graft checks each call, and cuBLAS probes some
        command += [programs / "graft_tests_gpu", f"--test-case={cases}"]
        absent = None if host.sanitizer else "compute-sanitizer was not found"
        return Step(tool, "tests", 25, command, no_gpu or absent)

    def bench(name: str, seconds: float, precision: str, *options: object) -> Step:
        command = [programs / "graft", "bench", *options, *device, "--precision", precision, "--json"]
        skip = no_gpu if precision == "fp16" else None
        return Step(f"bench-{name}-{precision}", "bench", seconds, command, skip)

    def peers(part: str, seconds: float, precision: str, *options: object) -> Step:
        command = [sys.executable, "-B", bundle / "bench" / "against_peer.py", data, "--only", part, *device]
        command += ["--graft", programs / "graft", "--precision", precision, *options]
        command += [f"--target={manifest['target']}"] if manifest["target"] else []
        skip = no_gpu if precision == "fp16" else None
        return Step(f"peer-{part}-{precision}", "peers", seconds, command, skip or host.peer_problem)

    batch_size = min(128 if gpu else 32, max(1, manifest["molecules"] // 2))
    training: list[object] = ["--batch-size", batch_size, "--regional", "--seconds", 0.5]
    kernels: list[object] = ["--rounds", 1, "--kernel-batch-sizes", *sizes, *edges, "--kernels", "attention"]
    if not gpu:  # what a CPU can do in the time
        training += ["--scales", "mini", "small"]
    return [
        tests("tests-gpu", 35, "graft_tests_gpu", no_gpu),
        Step("check", "check", 10, [programs / "graft", "check"], no_gpu),
        bench("steps", 15, "fp32", "adam", "forward", *steps_on_molecules),
        bench("molecules", 25, "fp32", "attention", "aggregation", "bfs", "proximity", *molecules),
        bench("long-graphs", 8, "fp32", "attention", *long_graphs),
        bench("large-graphs", 15, "fp32", "aggregation", *(edges or ["--degree", 16])),
        sanitizer("memcheck", MEMCHECK_CASES),
        sanitizer("racecheck", RACECHECK_CASES, "--kernel-name", "kns=graft"),
        peers("steps", 110, "fp32", *training),
        peers("kernels", 40, "fp32", *kernels, "gin", "gcn", "gat"),
        bench("molecules", 15, "fp16", "attention", "linear", "adam", "forward", *steps_on_molecules),
        bench("long-graphs", 5, "fp16", "attention", *long_graphs),
        tests(
            "tests-turing", 40, "graft_tests_turing", no_gpu or ("tests-gpu ran it" if host.turing else None)
        ),
        peers("steps", 75, "fp16", *training, "--modes", "eager", "graphs", "compile+graphs"),
        peers("kernels", 22, "fp16", *kernels),
        bench(
            "dense-and-szo", 15, "fp32", "linear", "perturbation", "szo", *steps_on_molecules, *small_scales
        ),
        tests("tests-cpu", 20, "graft_tests_cpu", None),
    ]
