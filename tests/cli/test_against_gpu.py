"""Whole programs under `exec`. tests/programs/NAME.txt is what NAME.cu printed on an H100 or H200, built by nvcc 13.0 with
-arch=sm_90 -fmad=false and run with NVIDIA's own runtime."""

import re

import pytest
from conftest import ROOT

PROGRAMS = ROOT / "tests" / "programs"
NAMES = re.findall(r"^namespace (\w+)", (PROGRAMS / "all.cu").read_text(), re.M)
EMULATED = ["exec", "--device", "emulated", "--nofma"]


@pytest.fixture(scope="module")
def built(module_fpcompare):
    module_fpcompare("nvcc", "-arch=sm_90", "-fmad=false", PROGRAMS / "all.cu", "-o", "all", status=0)
    return module_fpcompare


def test_there_are_twenty():
    assert len(NAMES) >= 20


@pytest.mark.parametrize("name", NAMES)
def test_prints_what_a_gpu_printed(built, name):
    assert built(*EMULATED, "--", "./all", name, status=0).stdout == (PROGRAMS / f"{name}.txt").read_text()


@pytest.mark.parametrize("name, message", [
    ("sticky", "sticky.cu:6: an access far outside any array"),
    ("printing", "printing.cu:12: thread 0 of block 0 failed the assertion `value > 0`"),
    ("surfaces", "surfaces.cu:20: an access far outside any array"),
])
def test_a_fault_is_given_its_line(built, name, message):
    assert message in built(*EMULATED, "--", "./all", name, status=0).stderr


@pytest.mark.parametrize("name", ["conjugate_gradients", "managed", "whole_grid", "textures", "symbols"])
def test_the_cpu_side_agrees_where_only_contraction_could_differ(built, name):
    assert built("exec", "--side", "cpu", "--", "./all", name, status=0).stdout == (PROGRAMS / f"{name}.txt").read_text()


@pytest.mark.long
@pytest.mark.parametrize("name", ["thrust", "children", "small_floats", "conditions", "tensor_cores"])
def test_a_program_that_is_built_by_itself(fpcompare, name):
    assert fpcompare(*EMULATED, PROGRAMS / f"{name}.cu", status=0).stdout == (PROGRAMS / f"{name}.txt").read_text()
