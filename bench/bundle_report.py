"""A bundle's report: report.md to read, and report.json, beside each step's log and raw results."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path

import ratio_report
from ratio_report import plain, table

LOG_LINES = 25


def headline(report: dict) -> str:
    counts = Counter(step["status"] for step in report["steps"])
    where = "On the GPU" if report["device"] == "cuda" else "On the CPU only"
    return f"{where}: {', '.join(f'{count} {status}' for status, count in counts.items())}."


def bench_table(bench: dict) -> str:
    def cells(result: dict) -> list[object]:
        shape = ", ".join(f"{name} {value}" for name, value in result["shape"].items())
        case = [result["name"], result["pass"], result["batch"] or "", shape, result["implementation"]]
        if not (warm := result["warm"]):
            return [*case, f"{result['status']}: {result['reason']}", *[""] * 5]
        cold = f"{1e6 * result['cold']['median_seconds']:,.1f}" if result["cold"] else ""
        percent, rate, ratio = warm["roofline_percent"], result["graphs_per_second"], result["time_ratio"]
        figures = [f"{1e6 * warm['median_seconds']:,.1f}", f"{warm['spread']:.0%}", cold]
        figures += [f"{percent:.0f}%" if percent else "", f"{rate:,.0f}" if rate else ""]
        return [*case, *figures, f"{ratio:.2f}" if ratio else ""]

    versions = ", ".join(f"{name} {version}" for name, version in bench["versions"].items() if version)
    header = ["case", "pass", "batch", "shape", "by", "warm, µs", "spread", "cold, µs", "of roofline"]
    rows = table([*header, "graphs/s", "time over graft's"], [cells(r) for r in bench["results"]])
    return f"{plain(bench['hardware'])}; {plain(versions)}.\n\n{rows}"


def details(step: dict, folder: Path) -> list[str]:
    """A step's results, if it left any, and the end of its log where that tells more."""
    parts = []
    try:
        results = json.loads((folder / step["results"]).read_text()) if step["results"] else None
    except (OSError, ValueError):
        results = None
    if results:
        parts.append(bench_table(results) if step["kind"] == "bench" else ratio_report.markdown(results))
        if (folder / step["name"] / "ratios.png").exists():
            parts.append(f"![The ratios]({step['name']}/ratios.png)\n")
        elif step["kind"] == "peers":
            parts.append("No plot: it needs matplotlib.\n")
    if step["log"] and (step["status"] != "passed" or step["kind"] == "check"):
        lines = (folder / step["log"]).read_text(errors="replace").splitlines()[-LOG_LINES:]
        parts.append("".join(f"    {line[:300]}\n" for line in lines))
    return [f"## {step['name']}: {step['status']}\n", *parts] if parts else []


def write(report: dict, folder: Path) -> None:
    steps, bundle = report["steps"], report["bundle"]
    report["passed"] = all(step["status"] in ("passed", "skipped") for step in steps)
    facts = {"started": report["started"], "graft": bundle["graft"], "commit": bundle["commit"] or "unknown"}
    facts |= {"data": ", ".join([bundle["data"], *bundle["edges"]]), **report["host"]}
    parts = ["# graft on this machine\n", f"**{headline(report)}**\n"]
    if report["why_no_gpu"]:
        parts.append(f"Nothing here ran on a GPU: {plain(report['why_no_gpu'])}.\n")
    rows = [[s["name"], s["status"], f"{s['seconds']:.0f}" if s["seconds"] else "", s["note"]] for s in steps]
    parts += [table(["", ""], list(facts.items())), table(["step", "status", "seconds", "note"], rows)]
    for step in steps:
        parts += details(step, folder)
    (folder / "report.json").write_text(json.dumps(report, indent=1) + "\n")
    (folder / "report.md").write_text("\n".join(parts), encoding="utf-8")
