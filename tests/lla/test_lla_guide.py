"""The examples of docs/lla.md."""

import doctest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_guide(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile("docs/lla.md", module_relative=False, encoding="utf-8")
    assert attempted
    assert not failed
