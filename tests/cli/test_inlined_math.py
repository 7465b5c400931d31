"""Every function of CUDA's math library, inlined in ordinary PTX, against MPFR."""

import re
import runpy
import subprocess
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pytest

FUNCTIONS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "conformance" / "functions.py"))
COUNT = 32
KERNEL = """extern "C" __global__ void k_{name}({real} *out, const {real} *in, {real} divisor)
{{
    int i = threadIdx.x, n = i % 7, q;
    {real} x = in[i] / divisor, y = fabs(in[{count} + i]) / divisor, z = in[2 * {count} + i] / divisor;
    {real} v[] = {{x, y, z}}, s, c;
    out[i] = {call};
}}
"""
BESSEL = re.compile(r"[jy][01n]f?")  # CUDA bounds their absolute error
LONG_DIVISION = {"fmod", "remainder", "remquo"}  # they work on integers, and so on the rounded operands


def operands(kind, spread):
    """Thirds have digits beyond their type, which must survive what the functions do to their operands' bits. The
    wide operands cover the type's range, and take the rarer paths."""
    rng, limits = np.random.default_rng(11), np.finfo(kind)
    half = (3, COUNT // 2)
    if spread == "thirds":
        sizes = 3 * np.hstack([10 ** rng.uniform(-3, 0, half), rng.uniform(0, 8, half)])
        sizes[2] = 3 * rng.uniform(0, 1, COUNT)
    else:
        sizes = np.hstack([2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, half),
                           rng.uniform(0, limits.maxexp, half)])
        sizes[2] = 2 ** -rng.uniform(0, 60, COUNT)
        sizes[0, :4] = [0, 1, np.inf, np.nan]
    return (rng.choice([-1, 1], sizes.shape) * sizes).astype(kind)


def write_cases(folder):
    source, script = "", 'local spread = param("spread", "thirds")\nlocal divisor = spread == "thirds" and 3 or 1\n'
    with h5py.File(folder / "in.h5", "w") as file:
        for real, kind, calls in ("double", "f64", FUNCTIONS["DOUBLE"]), ("float", "f32", FUNCTIONS["FLOAT"]):
            for spread in "thirds", "wide":
                file[kind + spread] = operands({"f64": "f8", "f32": "f4"}[kind], spread)
            script += f'local {kind} = array("{kind}", "{kind}", nil, dataset("in.h5", "{kind}" .. spread))\n'
            for name, call in calls.items():
                # A tiny y would make the sum itself a test of the reference.
                operand_kept = call.replace("1 + y", "y < 1e-9 ? 1 : 1 + y")
                source += KERNEL.format(name=name, real=real, count=COUNT, call=operand_kept)
                out = f'array("{name}", "{kind}", {{{COUNT}}})'
                script += f'launch("k_{name}", {{grid = 1, block = {COUNT}}}, {out}, {kind}, divisor)\n'
    (folder / "all.cu").write_text(source)
    for name, path in [("calls", "all.cu"), ("fused", "fused.ptx"), ("unfused", "unfused.ptx")]:
        (folder / f"{name}.lua").write_text(f'source "{path}"\n{script}')


@pytest.fixture(scope="module")
def reference_of(module_fpcompare, nvcc):
    """Runs a case, and returns its JSON and each array's reference with its residual in ULPs."""
    folder = module_fpcompare.folder
    write_cases(folder)
    for name, fmad in ("fused", "true"), ("unfused", "false"):
        subprocess.run([nvcc, "-ptx", "-w", "-arch=sm_90", f"-fmad={fmad}", "all.cu", "-o", f"{name}.ptx"],
                       cwd=folder, check=True)

    @cache
    def run(name, spread):
        (case,) = module_fpcompare.json("run", f"{name}.lua", "--device", "emulated", "--set", f"spread={spread}",
                                        "-o", "out.h5")["cases"]
        with h5py.File(folder / "out.h5") as dump:
            return case, {array: (values[...], dump["residual"][array][...]) for array, values in dump["reference"].items()}

    return run


@pytest.mark.long
@pytest.mark.parametrize("ptx, spread", [("fused", "thirds"), ("unfused", "thirds"), ("fused", "wide")])
def test_the_reference_is_as_exact_as_the_inlined_function(reference_of, ptx, spread):
    (_, exact), (case, inlined) = reference_of("calls", spread), reference_of(ptx, spread)
    assert inlined.keys() == FUNCTIONS["CALLS"].keys()
    assert case["settling"] != "settled" and any("only as exact as they are" in note for note in case["notes"])
    worst = {}
    for name, (right, right_residual) in exact.items():
        values, residual = inlined[name]
        is_finite = np.isfinite(right)
        assert np.array_equal(values[~is_finite], right[~is_finite], equal_nan=True), name
        ulp = np.spacing(abs(right[is_finite])).astype("f8")
        errors = abs((values[is_finite].astype("f8") - right[is_finite]) / ulp + (residual - right_residual)[is_finite])
        if BESSEL.fullmatch(name):
            errors *= ulp / np.maximum(ulp, 2e-6 if name.endswith("f") else 5e-12)
        if name in LONG_DIVISION and spread == "thirds":
            errors *= ulp / np.maximum(ulp, np.spacing(8.0))
        worst[name] = errors.max(initial=0)
    assert {name: error for name, error in worst.items() if not error < 3} == {}
    assert max(worst[name] for name in ["exp", "expf", "log", "logf", "pow", "powf"]) < 0.2 or spread == "wide"


def test_ptx_without_math_functions_has_an_exact_reference(fpcompare, nvcc):
    (fpcompare.folder / "k.cu").write_text('extern "C" __global__ void k(double *x) { *x = sqrt(*x * *x + 0.1) / 3; }')
    subprocess.run([nvcc, "-ptx", "-arch=sm_90", "k.cu"], cwd=fpcompare.folder, check=True)
    (fpcompare.folder / "k.lua").write_text('source "k.ptx"\nlaunch("k", {grid = 1, block = 1}, array("x", "f64", {1}, {0.7}))')
    (case,) = fpcompare.json("run", "k.lua", status=0)["cases"]
    assert case["settling"] == "settled" and not any("inlined" in note for note in case["notes"])


@pytest.mark.long
@pytest.mark.parametrize("reference", ["mpfr", "dd"])
def test_cancellation_before_an_inlined_function_is_still_seen(fpcompare, nvcc, reference):
    (fpcompare.folder / "k.cu").write_text("""extern "C" __global__ void k(double *wide, float *narrow, double t)
        { *wide = log(1 + t); *narrow = logf(1 + (float)t); }""")
    subprocess.run([nvcc, "-ptx", "-arch=sm_90", "k.cu"], cwd=fpcompare.folder, check=True)
    (fpcompare.folder / "k.lua").write_text("""source "k.ptx"
        launch("k", {grid = 1, block = 1}, array("wide", "f64", {1}), array("narrow", "f32", {1}), 3e-5)""")
    (case,) = fpcompare.json("run", "k.lua", "--reference", reference, "-o", "out.h5", status=0)["cases"]
    assert case["settings"]["reference"] == reference
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        for name, digits in ("wide", 1e-15), ("narrow", 2e-7):
            assert dump["reference"][name][0] == pytest.approx(np.log1p(3e-5), rel=digits, abs=0)
            assert dump["cpu"][name][0] != pytest.approx(np.log1p(3e-5), rel=100 * digits, abs=0)
