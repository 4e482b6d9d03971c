#!/usr/bin/env python3
"""Looks for shapes at which qflint is slow: a DQN update, 8-w-w-4, over widths and batches.

It prints a Markdown table. A cell is qflint's speed as a multiple of PyTorch's, and in brackets the
floor's share of qflint's time.
"""

import argparse
from statistics import median

from engines import Engines, parse_options, run_main
from workloads import ACTIVATIONS

WIDTHS = (16, 33, 64, 100, 127, 256, 301, 512, 777, 1024)
BATCHES = (1, 7, 32, 129, 1024, 4096)


def cell(engines: Engines, name: str) -> str:
    result = engines.measure(name)
    if not result:
        raise SystemExit("this processor has no fast bf16")
    return f"{median(result.speed_ups):.1f} ({median(result.floor) / median(result.qflint):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", type=int, nargs="+", default=WIDTHS)
    parser.add_argument("--batches", type=int, nargs="+", default=BATCHES)
    parser.add_argument(
        "--vary",
        nargs="+",
        default=[],
        choices=(*ACTIVATIONS, "norm", "bf16"),
        help="another activation, LayerNorm, or the lower precision",
    )
    parser.add_argument("--compile", action="store_true", help="try torch.compile in each cell too")
    parser.set_defaults(device="cpu", peers=["pytorch"])
    options = parse_options(parser, rounds=3, seconds=0.1)
    if min(*options.widths, *options.batches) < 1:
        parser.error("widths and batches must be at least 1")

    base = "-".join(["mlp", *options.vary])
    with Engines([base], options) as engines:
        print(f"| width \\ batch | {' | '.join(f'{batch:,}' for batch in options.batches)} |")
        print("|--:" * (1 + len(options.batches)) + "|")
        for width in options.widths:
            cells = [cell(engines, f"{base}-{width}x{batch}") for batch in options.batches]
            print(f"| {width:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run_main(main)
