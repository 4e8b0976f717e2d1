#!/usr/bin/python3
"""Times unchanged OpenCL programs on one driver, and under yoke-run, in alternating rounds.

It prints each figure's medians, and the median of the rounds' ratios. The programs check their own
results. YOKE_DEVICES and the other settings apply as usual.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PATTERNS = ["start", "launch", "event", "round-trip", "read", "write", "cold-build", "warm-build"]
PROGRAMS = ["one-queue", "two-queues", "nbody", "stencil", "cg", "triad", "arrays"]
ROOT = Path(__file__).resolve().parents[2]
CLPEAK = ["compute-sp", "global-bandwidth", "transfer-bandwidth"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        help=f"of {', '.join(PATTERNS + PROGRAMS + CLPEAK)}; or a command to time",
    )
    add("--driver", default="pocl.icd", help="the peer, as OCL_ICD_VENDORS names it")
    add("--members", help="the same for yoke's drivers; the default is the peer alone")
    add("--rounds", type=int, default=7)
    add("--built", type=Path, help="a folder with the programs, as Bazel lays them out")
    return parser.parse_args()


def measure(name: str, prefix: list[str], driver: str, built: Path) -> Iterator[tuple[str, float]]:
    is_plain = name in PATTERNS + PROGRAMS
    command = [f"{built}/bench/driver/yoke-bench-plain", name] if is_plain else shlex.split(name)
    command = ["clpeak", f"--{name}"] if name in CLPEAK else command
    if name == "arrays":
        command = [f"{ROOT}/tools/python", f"{ROOT}/bench/driver/arrays.py"]
    start = time.monotonic()
    settings = os.environ | {"OCL_ICD_VENDORS": driver}
    settings.pop("OCL_ICD_FILENAMES", None)  # It would add drivers.
    text = subprocess.check_output(prefix + command, env=settings, text=True)
    if name in CLPEAK:  # Rates, of which more is better.
        for label, rate in re.findall(r"(?m)^ +(\S.*?) *: ([\d.]+)$", text.partition("MHz")[2]):
            yield f"{name}, {label}", float(rate)
    else:
        yield f"{name[:60]} (s)", float(text) if is_plain else time.monotonic() - start


def main() -> None:
    options = parse_options()
    build = [
        f"{ROOT}/tools/build",
        "//icd:yoke-run",
        "//bench/driver:yoke-bench-plain",
    ]
    built = options.built or Path(subprocess.check_output(build, text=True).strip())
    sides = [([], options.driver), ([f"{built}/icd/yoke-run"], options.members or options.driver)]
    print("| Figure | Bare | yoke | Ratio |\n| --- | ---: | ---: | ---: |")
    for name in options.names or PATTERNS + PROGRAMS:
        figures: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
        for turn in range(options.rounds + 1):  # The first fills the caches.
            for side in (turn % 2, 1 - turn % 2):
                for label, figure in measure(name, *sides[side], built):
                    figures[label][side].append(figure)
        for label, (bare, yoke) in figures.items():
            ratios = [b / a for a, b in zip(bare, yoke, strict=True)]
            medians = (f"{statistics.median(own[1:]):.3g}" for own in (bare, yoke, ratios))
            print("|", " | ".join([label, *medians]), "|", flush=True)


if __name__ == "__main__":
    main()
