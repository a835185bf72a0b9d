"""Gower's distance from a pandas frame, with the conversion of the frame."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import squareform

import simfuse as sf
from bench.declarations import OURS, Call, Workload, baseline, ours
from bench.targets import AtLeast, AtMost

# R starts and reads the table beforehand, then runs daisy once for each line that it is sent.
DAISY = """
x <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
invisible(loadNamespace("cluster"))
requests <- file("stdin", "r")
repeat {
  cat("ready\\n"); flush(stdout())
  request <- readLines(requests, 1)
  if (!length(request)) break
  if (request == "run") d <- cluster::daisy(x, "gower") else writeBin(as.vector(d), request)
}
"""


class Daisy:
    """An R process that holds one table. It ends when this object is dropped."""

    def __init__(self, table):
        self.folder = tempfile.TemporaryDirectory()
        script, csv = Path(self.folder.name, "daisy.R"), Path(self.folder.name, "table.csv")
        script.write_text(DAISY)
        table.to_csv(csv, index=False)
        self.process = subprocess.Popen(
            ["Rscript", script, csv], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.wait()

    def wait(self):
        if self.process.stdout.readline() != "ready\n":
            raise RuntimeError("Rscript failed. Is its package 'cluster' installed?")

    def run(self, request="run"):
        print(request, file=self.process.stdin, flush=True)
        self.wait()
        return self

    def result(self):
        path = Path(self.folder.name, "distances")
        self.run(path)
        return np.fromfile(path)

    def __del__(self):
        self.process.communicate()
        self.folder.cleanup()


def gower_matrix(table):
    import gower

    return gower.gower_matrix(table)


def as_objects(table):
    """The gower package fails on pandas' own type for text."""
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))


PEERS = [
    Call(
        "R daisy",
        Daisy.run,
        # The harness looks for a Python module, and reports the peer missing without it.
        module="pandas" if shutil.which("Rscript") else "Rscript",
        prepare=Daisy,
        convert=Daisy.result,
    ),
    Call(
        "gower",
        gower_matrix,
        module="gower",
        prepare=as_objects,
        convert=lambda square: squareform(square, checks=False),
        tolerance=1e-5,
        shrink=2,
        once=True,
    ),
]


def mixed(rng, rows=4000, each=10):
    import pandas as pd

    numeric = {f"x{k}": rng.random(rows) for k in range(each)}
    nominal = {f"c{k}": rng.choice(list("abcde"), rows) for k in range(each)}
    return (pd.DataFrame(numeric | nominal),)


def with_gaps(table):
    return table.mask(np.random.default_rng(1).random(table.shape) < 0.1)


def codes(rng):
    """A million distinct values against enough rows that the pairs outweigh the reading."""
    import pandas as pd

    many = rng.permutation(1_000_000)
    return (pd.DataFrame({"code": many, "x": rng.random(len(many))}),)


def workloads(rng):
    gower = ours("pdist", metric="gower")
    yield Workload(
        "pdist gower 4000x20",
        "tables",
        mixed,
        gower,
        PEERS,
        [AtLeast(50, "R daisy"), AtLeast(500, "gower")],
    )
    complete = baseline("complete table", "pdist", metric="gower")
    yield Workload(
        "pdist gower 4000x20, 10% missing",
        "tables",
        mixed,
        replace(gower, prepare=with_gaps),
        [complete],
        [AtMost(2, complete.name)],
    )
    search = Call(OURS, nearest_of_first_rows)
    three = Call("three values", nearest_of_first_rows, prepare=three_codes, baseline=True)
    yield Workload(
        "kneighbors gower 10000 by 1000000, a million values",
        "tables",
        codes,
        search,
        [three],
        [AtMost(1.5, three.name)],
    )


def three_codes(table):
    return table.assign(code=table["code"] % 3)


def nearest_of_first_rows(table):
    return sf.kneighbors(table, 1, "gower", queries=table[:10_000], types={"code": "nominal"})
