"""Arrays of 16-bit floats and of small integers."""

import h5py
import numpy as np
import pytest

SOURCE = """\
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <class T> __global__ void scale(T *y, const T *x, T by) { y[threadIdx.x] = x[threadIdx.x] * by; }
__global__ void pairs(__half2 *y) { y[threadIdx.x] = __hadd2(y[threadIdx.x], y[threadIdx.x]); }
"""
TYPES = {"f16": "__half", "bf16": "__nv_bfloat16", "i16": "short", "u16": "unsigned short", "i8": "signed char"}
# Ties, a value just past one, and the smallest subnormal.
VALUES = {"f16": [1 + 2 ** -11, 1 + 3 * 2 ** -11, 1 + 2 ** -11 + 2 ** -40, 2 ** -24, -1365.25, 0.1],
          "bf16": [1 + 2 ** -8, 1 + 3 * 2 ** -8, 1 + 2 ** -8 + 2 ** -40, 2 ** -133, -1e30, 0.1],
          "i16": [-10922, 10922, 0, 1, -1, 300], "u16": [21845, 0, 1, 2, 3, 300], "i8": [-42, 42, 0, 1, -1, 7]}
CASE = "".join(f"""
    local x = array("x_{name}", "{name}", 6, {{{", ".join(map(repr, VALUES[name]))}}})
    launch("scale<{cxx}>", {{grid = 1, block = 6}}, array("{name}", "{name}", 6), x, 3)
    """ for name, cxx in TYPES.items()) + """
    local h = array("h", "f16", {3, 2}, undefined)
    fill(h, 1.5)
    launch("pairs", {grid = 1, block = 3}, h)"""


def spacing(values, name):
    bits, lowest = {"f16": (11, -14), "bf16": (8, -126)}[name]
    return np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 1, lowest) + 1 - bits)


def rounded(values, name):
    return np.rint(values / spacing(values, name)) * spacing(values, name)


@pytest.fixture(scope="module")
def result(module_fpcompare):
    case = module_fpcompare.json("run", module_fpcompare.own_case(SOURCE, CASE), "-o", "out.h5", status=0)["cases"][0]
    with h5py.File(module_fpcompare.folder / "out.h5") as dump:
        yield {array["name"]: array for array in case["arrays"]}, dump


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_halves_are_rounded_to_nearest_and_measured_in_their_own_units(result, name):
    arrays, dump = result
    exact = 3 * rounded(np.array(VALUES[name]), name)
    assert arrays[name]["type"] == name
    for side in ["device", "cpu", "reference"]:
        assert dump[side][name][...].astype(float).tolist() == rounded(exact, name).tolist()
    residual = (exact - rounded(exact, name)) / spacing(exact, name)
    assert residual.any() and dump["residual"][name][...].tolist() == residual.tolist()


@pytest.mark.parametrize("name, dtype", [("i16", np.int16), ("u16", np.uint16), ("i8", np.int8)])
def test_small_integers_keep_their_type(result, name, dtype):
    values = result[1]["device"][name][...]
    assert values.dtype == dtype and values.tolist() == [3 * value for value in VALUES[name]]


def test_a_pair_of_halves_takes_their_array(result):
    assert result[1]["device/h"][...].tolist() == [[3, 3]] * 3


@pytest.mark.parametrize("line, wanted", [
    ('array("a", "f16", 1, 65520)', "a number that fits f16"),
    ('array("a", "i8", 1, 128)', "a whole number that fits i8"),
    ('array("a", "u16", 1, -1)', "a whole number that fits u16"),
    ('launch("pairs", {grid = 1, block = 1}, array("a", "bf16", 2))', """holds bf16; make it "f16\""""),
    ('launch("scale<__half>", {grid = 1, block = 1}, h, h, 1e6)', "is __half, but it is given 1000000, which does not fit"),
])
def test_what_a_small_type_cannot_hold_is_refused(fpcompare, line, wanted):
    assert wanted in fpcompare.error("run", fpcompare.own_case(SOURCE, CASE + line))
