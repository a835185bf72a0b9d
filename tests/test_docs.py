"""The examples in the README, the manual and the docstrings run and print what they show."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import simfuse as sf

ROOT = Path(__file__).parents[1]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def pages():
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        # A blank line in place of each fence ends the output, and keeps the line numbers.
        text = re.sub(r"(?m)^ *```.*$", "", path.read_text(encoding="utf-8"))
        name = path.relative_to(ROOT).as_posix()
        yield doctest.DocTestParser().get_doctest(text, {"__name__": "page"}, name, name, 0)


def docstrings():
    found = pkgutil.walk_packages(sf.__path__, "simfuse.")
    # Importing the kernels of another instruction set could crash this CPU.
    names = [module.name for module in found if ".kernels." not in module.name]
    for module in map(importlib.import_module, ["simfuse", *names]):
        yield from doctest.DocTestFinder().find(module, globs={"sf": sf, "np": np})


@pytest.mark.parametrize(
    "examples",
    [test for test in (*pages(), *docstrings()) if test.examples],
    ids=lambda test: test.name,
)
def test_examples(examples, monkeypatch):
    monkeypatch.chdir(ROOT)
    report = []
    result = doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(
        examples, out=report.append
    )
    assert not result.failed, "".join(report)


def test_the_table_of_the_catalog_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "catalog_table.py"))
    current = script["PAGE"].read_text(encoding="utf-8")
    assert current == script["page"](), "Run: python docs/catalog_table.py"
