"""Runs each check of scale in a process of its own, and prints a Markdown table."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from bench import machine, report
from bench.scale.cases import CASES


def in_own_process(case, options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(case, options).result()


def main():
    parser = argparse.ArgumentParser("python -m bench.scale", description=__doc__)
    add = parser.add_argument
    add("--case", action="append", choices=CASES, help="run only this one (repeatable)")
    add("--shrink", type=int, default=1, help="divide the rows by this, for a trial")
    add("--folder", default=".", help="for the large file: on a disk, not in memory")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = [
        [check, figure, target, "met" if met else "MISSED"]
        for name in options.case or CASES
        for check, figure, target, met in in_own_process(CASES[name], options)
    ]
    facts = machine.describe(()) | {"Command": f"`{' '.join([parser.prog, *sys.argv[1:]])}`"}
    print(*(f"- {key}: {value}" for key, value in facts.items()), "", sep="\n")
    print(*report.table(["Check", "Measured", "Target", "Verdict"], rows), sep="\n")


if __name__ == "__main__":
    main()
