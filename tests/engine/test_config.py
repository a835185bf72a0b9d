"""`show_config`, the choice of instruction set, and `simfuse.distance`."""

import pytest
import scipy
from scipy.spatial import distance as theirs

import simfuse as sf
from simfuse import distance as ours
from simfuse.engine import isa
from tests.support.common import run_python


def test_show_config(capsys, each_isa):
    facts = sf.show_config("dicts")
    assert capsys.readouterr().out == ""
    assert facts["isa"] == each_isa
    assert {"baseline", each_isa} <= set(facts["available"])
    assert (facts["simfuse"], facts["scipy"]) == (sf.__version__, scipy.__version__)
    assert sf.show_config() is None
    lines = [line.split(":") for line in capsys.readouterr().out.splitlines()]
    assert {key: value.strip() for key, value in lines}["isa"] == each_isa


def test_show_config_refuses_other_modes():
    with pytest.raises(ValueError, match="mode"):
        sf.show_config("json")


def test_the_fixture_switches_kernels(each_isa):
    assert isa.kernels(False).__name__.endswith(f"{each_isa}_float64")
    assert isa.kernels(True).__name__.endswith(f"{each_isa}_float32")


@pytest.mark.parametrize("name", ["baseline", ""])
def test_environment_chooses_the_instruction_set(name):
    script = (
        "import sys, simfuse as sf; print(sf.pdist([[0, 0], [3, 4]])[0], "
        "*(m.rpartition('.')[2] for m in sys.modules if 'simfuse.engine.kernels.' in m))"
    )
    expected = name or sf.show_config("dicts")["available"][-1]
    result = run_python("-c", script, SIMFUSE_ISA=name)
    assert result.stdout.split() == ["5.0", f"{expected}_float64"], result.stderr


def test_unknown_instruction_set():
    result = run_python("-c", "import simfuse", SIMFUSE_ISA="mmx")
    assert "ImportError: SIMFUSE_ISA is 'mmx'" in result.stderr


def test_distance_has_every_public_name_of_scipy():
    assert sf.distance is ours
    assert sorted(ours.__all__) == sorted(theirs.__all__)
    for name in theirs.__all__:
        source = sf if name in ("pdist", "cdist", "squareform") else theirs
        assert getattr(ours, name) is getattr(source, name)


def test_unknown_attribute():
    assert not hasattr(sf, "pdsit")


def test_the_kernels_have_a_case_for_every_operation():
    assert isa.Op.WHERE < 48  # the cases of `specialise` in simd.h
    assert max(isa.Op) - isa.Op.WHERE <= 16  # and of `specialise_from`
