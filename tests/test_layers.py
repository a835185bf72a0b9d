"""Imports point one way, and the package shows only what is public."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import simfuse as sf

PACKAGE = Path(sf.__file__).parent
LAYERS = [
    {"messages", "display", "options"},
    {"engine"},
    {"inputs"},
    {"measures"},
    {"plan"},
    {"composing", "config"},
    {"pairs"},
    {"search"},
    {"cluster"},
    {"lla"},
    {"dask", "sklearn", "plot"},
    {"__init__", "distance", "hierarchy", "steps"},
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(module):
    """Also under TYPE_CHECKING and inside functions."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in (n.removeprefix("simfuse.") for n in names if n.startswith("simfuse.")):
            parent = name.rpartition(".")[0]
            known = (name, f"{name}.__init__", parent, f"{parent}.__init__")
            yield next((each for each in known if each in MODULES), name)


def layer_of(module):
    (number,) = (at for at, layer in enumerate(LAYERS) if module.split(".")[0] in layer)
    return number


@pytest.mark.parametrize("module", sorted(MODULES))
def test_a_module_imports_nothing_above_it(module):
    assert [name for name in imported_by(module) if layer_of(name) > layer_of(module)] == []


def test_imports_have_no_cycle():
    graph = {module: set(imported_by(module)) for module in MODULES}
    assert "plan" in graph["composing"]
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(MODULES)


def sources_with(pattern, *folders):
    found = (name for name in MODULES if name.startswith(folders))
    return [name for name in found if re.search(pattern, MODULES[name].read_text())]


def test_only_terms_ask_how_rows_are_stored():
    pattern = r"\.storage\b|is_sparse|is_compressed|\bBits\b"
    assert sources_with(pattern, "measures.terms")
    assert sources_with(pattern, "measures.formulas", "measures.steps") == []


def test_a_measure_keeps_its_fields_to_itself():
    assert sources_with(r"\._(definition|maker)\b", "") == ["composing"]


def test_dir_lists_the_public_names():
    lazy = {"cluster", "dask", "distance", "hierarchy", "lla", "plot", "sklearn"}
    assert set(dir(sf)) == {*sf.__all__, *lazy, "__version__"}
