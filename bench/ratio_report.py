"""A comparison's report as Markdown tables, and as a plot."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from pathlib import Path


def plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(str(text).split()))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(plain, line)) + " |\n" for line in lines)


def median_of(values: list[float], unit: float = 1) -> str:
    return f"{statistics.median(values) / unit:,.1f}" if values else ""


def outcome(row: dict) -> list[str]:
    """The median ratio, and each round's, with what stopped the rest."""
    notes = [f"{ratio:.2f}" for ratio in row["ratios"]]
    if row["status"] != "ok":
        notes.append(f"{row['status']}: {row['reason']}")
    return [f"{row['ratio']:.2f}" if row["ratios"] else "", ", ".join(notes)]


def summarise(steps: list[dict]) -> list[dict]:
    """For each scale, the ratio to eager and to the mode that graft leads by least."""
    summary = []
    for scale in dict.fromkeys(row["scale"] for row in steps):
        rows = [row for row in steps if row["scale"] == scale]
        ratios = {row["mode"]: row["ratio"] for row in rows if row["ratios"]}
        best = min(ratios, key=ratios.__getitem__, default=None)
        summary.append(
            {
                "scale": scale,
                "ratio_to_eager": ratios.get("eager"),
                "ratio_to_best": ratios.get(best),
                "best_mode": best,
                "unmeasured_modes": [row["mode"] for row in rows if not row["ratios"]],
            }
        )
    return summary


def shape_of(row: dict) -> str:
    shape = row["shape"]
    if "heads" in shape:
        return f"{shape['heads']} heads of {shape['head_width']}"
    return f"width {shape['width']}" if shape else ""


def step_tables(report: dict) -> list[str]:
    def cells(entry: dict) -> list[str]:
        ratios = [f"{r:.2f}" if r else "" for r in (entry["ratio_to_eager"], entry["ratio_to_best"])]
        return [entry["scale"], *ratios, entry["best_mode"] or "", ", ".join(entry["unmeasured_modes"])]

    rates = ("graft_graphs_per_second", "peer_graphs_per_second")
    regions = ", compiled by regions" if report["regional"] else ""
    return [
        f"Training on {plain(report['data'])} at batch {report['steps'][0]['batch_size']}{regions}:\n",
        table(
            ["scale", "peer's mode", "graft, graphs/s", "peer, graphs/s", "ratio", "each round"],
            [
                [row["scale"], row["mode"], *(median_of(row[rate]) for rate in rates), *outcome(row)]
                for row in report["steps"]
            ],
        ),
        table(
            ["scale", "ratio to eager", "ratio to best mode", "best mode", "modes not measured"],
            [cells(entry) for entry in report["summary"]],
        ),
    ]


def kernel_table(rows: list[dict]) -> str:
    return table(
        ["kernel", "batch", "shape", "pass", "graft, µs", "peer, µs", "peer's best", "ratio", "each round"],
        [
            [row["name"], row["batch"], shape_of(row), row["pass"] or ""]
            + [median_of(row["graft_seconds"], 1e-6), median_of(row["peer_seconds"], 1e-6)]
            + [row["variant"] or "", *outcome(row)]
            for row in rows
        ],
    )


def setting_of(report: dict) -> str:
    versions = [f"{name} {version}" for name, version in report["versions"].items()]
    return "; ".join([report["hardware"] or report["device"], report["precision"], ", ".join(versions)])


def markdown(report: dict) -> str:
    parts = [f"{plain(setting_of(report))}. A ratio above 1 means that graft is faster.\n"]
    if report["steps"]:
        parts += step_tables(report)
    if report["kernels"]:
        parts += ["Single kernels:\n", kernel_table(report["kernels"])]
    return "\n".join(parts)


def plot(report: dict, path: Path) -> None:
    """A bar for each median ratio, and a tick for each round. Raises ImportError without matplotlib."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9})
    panels = {
        f"Training on {report['data']}": [
            (f"{row['scale']}, batch {row['batch_size']}: {row['mode']}", row) for row in report["steps"]
        ],
        "Kernels, forward and backward": [
            (f"{row['name']}, {row['batch']}, {shape_of(row)}", row)
            for row in report["kernels"]
            if row["pass"] != "forward"
        ],
    }
    panels = {title: bars for title, bars in panels.items() if bars}
    heights = [len(bars) for bars in panels.values()]
    figure = Figure(figsize=(9, 0.6 + 0.6 * len(panels) + 0.22 * sum(heights)), layout="constrained")
    figure.suptitle(setting_of(report), fontsize=9)
    grid = figure.subplots(len(panels), squeeze=False, sharex=True, gridspec_kw={"height_ratios": heights})
    ratios = [1, *(ratio for bars in panels.values() for _, row in bars for ratio in row["ratios"])]
    for axes, (title, bars) in zip(grid[:, 0], panels.items()):
        for place, (_, row) in enumerate(bars):
            if row["ratios"]:
                axes.barh(place, row["ratio"] - 1, left=1, color="C0" if row["ratio"] >= 1 else "C3")
                axes.plot(row["ratios"], [place] * len(row["ratios"]), "k|", markersize=6)
            note = f"{row['ratio']:.2f}×" if row["ratios"] else row["status"]
            axes.text(1.04 * max([1, *row["ratios"]]), place, note, va="center")
        axes.set(title=title, xscale="log", xlim=(0.8 * min(ratios), 2 * max(ratios)))
        axes.set_yticks(range(len(bars)), [label for label, _ in bars])
        axes.set_ylim(len(bars) - 0.4, -0.6)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
    grid[-1, 0].set_xlabel("graft's speed over the peer's (bar: median; ticks: rounds)")
    figure.savefig(path, dpi=110)
