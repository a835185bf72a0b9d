"""Redraws the pictures of plots.md by running that page's examples."""

import contextlib
import doctest
import re
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

DOCS = Path(__file__).resolve().parent

if __name__ == "__main__":
    page = (DOCS / "plots.md").read_text(encoding="utf-8")
    pyplot.switch_backend("agg")
    with contextlib.chdir(DOCS.parent):
        exec(doctest.script_from_examples(page), {})
    names = re.findall(r"\((pictures/.*\.png)\)", page)
    for number, name in zip(pyplot.get_fignums(), names, strict=True):
        pyplot.figure(number).savefig(DOCS / name, dpi=80)
        Image.open(DOCS / name).convert("RGB").quantize().save(DOCS / name, optimize=True)
