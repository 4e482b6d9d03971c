#!/usr/bin/env python3
"""Times an update of qflint beside its peers on one pinned core, and prints a Markdown table.

A time is the median over the rounds of each round's median. Peers that this Python lacks are
installed in build/bench-venv.
"""

import argparse
from pathlib import Path
from statistics import median

from chart import Bar, draw
from engines import ENGINES, Engines, Result, microseconds, parse_options, peers_for, run_main, say
from workloads import WORKLOADS

HEADER = """\
| workload | qflint, µs | floor / time | PyTorch | JAX | other | times the fastest peer | rounds |
|---|--:|--:|--:|--:|--:|--:|--:|"""


def engine_of(label: str) -> str:
    return label.split()[0]


def row(name: str, result: Result) -> str:
    """Each peer has the time of its best set-up."""
    best: dict[str, str] = {}
    for label in sorted(result.peers, key=lambda label: median(result.peers[label])):
        best.setdefault(engine_of(label), microseconds(median(result.peers[label])))
    time, floor, ratios = median(result.qflint), median(result.floor), result.speed_ups
    cells = [f"`{name}`", microseconds(time), f"{floor / time:.0%}" if floor else "-"]
    cells += [best.pop("PyTorch", "-"), best.pop("JAX", "-")]
    cells += [", ".join(f"{time} ({engine})" for engine, time in best.items()) or "-"]
    cells += [f"**{median(ratios):.2f}**", f"{min(ratios):.2f} to {max(ratios):.2f}"]
    return f"| {' | '.join(cells)} |"


def bar(name: str, result: Result) -> Bar:
    peer = result.fastest_peer
    ours, theirs = (microseconds(median(each)) for each in (result.qflint, result.peers[peer]))
    return Bar(name, median(result.speed_ups), f"{ours} µs; {engine_of(peer)} {theirs}")


def choose_workloads(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[str]:
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"unknown workload '{name}': choose from {', '.join(WORKLOADS)}")
        if not peers_for(name, options):
            parser.error(f"none of the chosen peers runs '{name}' on {options.device}")
    chosen = options.workloads or [name for name in WORKLOADS if peers_for(name, options)]
    if not chosen:
        parser.error(f"none of the chosen peers runs on {options.device}")
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--peers", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument(
        "--compile",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="try torch.compile too, which at first takes about a minute for each workload",
    )
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the updates' ratios in")
    options = parse_options(parser, rounds=5, seconds=1)
    workloads = choose_workloads(parser, options)
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"there is no folder {options.chart.parent} for the chart")

    results: dict[str, Result] = {}
    with Engines(workloads, options) as engines:
        print(HEADER)
        for name in workloads:
            if result := engines.measure(name):
                results[name] = result
                print(row(name, result), flush=True)
            else:
                say(f"{name} is left out, since this {options.device} lacks its precision")
    print("\nThe kernels and set-ups, with each one's median microseconds:\n")
    for name, result in results.items():
        times = {f"qflint on {result.device}": result.qflint, **result.peers}
        parts = [f"{label}: {microseconds(median(each))}" for label, each in times.items()]
        print(f"- `{name}`. {'; '.join(parts)}.")
    if options.chart:
        bars = [bar(name, result) for name, result in results.items() if any(result.floor)]
        title = "One whole update: qflint's speed, as a multiple of the fastest peer's"
        options.chart.write_text(draw(title, bars, "the fastest peer"), encoding="utf-8")


if __name__ == "__main__":
    run_main(main)
