"""The examples in the README, the manual and the docstrings run and print what they show."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import simfuse as sf

ROOT = Path(__file__).parents[1]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PUBLIC_MODULES = [sf, sf.steps, sf.cluster, sf.lla, sf.dask, sf.sklearn, sf.plot]


def pages():
    for path in PAGES:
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


def public_names():
    """What the modules export, and the documented methods that we wrote for those classes."""
    for module in PUBLIC_MODULES:
        for name in module.__all__:
            if inspect.ismodule(exported := getattr(module, name)):
                continue
            yield pytest.param(exported, id=f"{module.__name__}.{name}")
            for key, method in inspect.getmembers(exported, inspect.isroutine):
                is_public = not key.startswith("_") and method.__doc__
                if is_public and getattr(method, "__module__", "").startswith("simfuse"):
                    yield pytest.param(method, id=f"{module.__name__}.{name}.{key}")


EXAMPLES = [test for test in (*pages(), *docstrings()) if test.examples]


def cut_at_lacking_library(examples):
    """A recipe stops where it imports a library that is not installed."""
    for at, example in enumerate(examples.examples):
        found = re.match(r"from (rdkit|skbio|umap)\b", example.source)
        if found and find_spec(found[1]) is None:
            del examples.examples[at:]
            return found[1]
    return None


@pytest.mark.filterwarnings("ignore:::umap", "ignore::ImportWarning")
@pytest.mark.parametrize("examples", EXAMPLES, ids=lambda test: test.name)
def test_examples(examples, monkeypatch, request):
    lacking = cut_at_lacking_library(examples)
    monkeypatch.chdir(ROOT)
    pyplot.switch_backend("agg")
    request.addfinalizer(lambda: pyplot.close("all"))
    report = []
    result = doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(
        examples, out=report.append
    )
    assert not result.failed, "".join(report)
    if lacking:
        pytest.skip(f"the rest needs {lacking}")


@pytest.mark.parametrize("public", list(public_names()))
def test_a_public_name_has_an_example_that_is_run(public):
    assert "\nExamples\n--------\n" in inspect.getdoc(public)
    assert public.__doc__ in {test.docstring for test in EXAMPLES}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_no_python_block_escapes_for_want_of_a_prompt(path):
    assert not re.findall(r"(?m)^ *```py\w*\n(?! *>>>).*", path.read_text(encoding="utf-8"))


def test_the_readme_and_the_index_list_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8").splitlines()
    for path in PAGES[1:]:
        name = path.relative_to(ROOT / "docs").as_posix()
        if name != "index.md":
            assert f"(docs/{name})" in readme
            assert name.removesuffix(".md") in index


def test_the_table_of_the_catalog_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "catalog_table.py"))
    current = script["PAGE"].read_text(encoding="utf-8")
    assert current == script["page"](), "Run: python docs/catalog_table.py"


def test_the_quickstart(capsys):
    script = runpy.run_path(str(ROOT / "docs" / "examples" / "quickstart.py"))
    penguins = script["read_penguins"](ROOT / "docs" / "examples" / "penguins.csv")
    script["segment"](*penguins)
    script["search"](*penguins)
    script["compare_with_scipy"](rows=50)
    printed = capsys.readouterr().out
    assert "342 penguins" in printed
    assert re.search(r"around \['Biscoe'.*: 123 Gentoo\n", printed)
    assert printed.count(": Chinstrap\n") == 3
