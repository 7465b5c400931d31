"""--reference gpu and --budget. The emulated device runs the same rewritten PTX as a GPU does."""

import json
import re
import subprocess

import h5py
import numpy as np
import pytest
from conftest import ROOT
from test_driver import driver  # noqa: F401 (a fixture)

TAILS = ROOT / "tests" / "kernels" / "tails.lua"
LABELS = json.loads((ROOT / "tests" / "cases" / "labels.json").read_text())
BENCHMARK = ROOT / "tests" / "bench" / "kernels" / "kernels.lua"
EMULATED = ["--device", "emulated"]
SAMPLED = [*EMULATED, "--reference", "gpu", "--budget", "0.00001"]


def case_of(fpcompare, *arguments, **options):
    return fpcompare.json(*arguments, **options)["cases"][0]


def reference_of(fpcompare, kind, *arguments):
    """The report, and each array's reference with its residuals. It uses a GPU if there is one."""
    case = case_of(fpcompare, "run", *arguments, "--reference", kind, "-o", f"{kind}.h5", status=0)
    with h5py.File(fpcompare.folder / f"{kind}.h5") as dump:
        residuals = dump.get("residual", {})
        return case, {name: (values[...], residuals[name][...] if name in residuals else 0 * values[...])
                      for name, values in dump["reference"].items()}


def assert_equals_mpfr(fpcompare, *arguments, in_ulps=1e-3):
    case, ours = reference_of(fpcompare, "gpu", *arguments)
    assert case["settings"]["reference"] == "gpu", case["notes"]
    has_floats = any(array["type"].startswith("f") for array in case["arrays"])
    assert any(re.match(r"MPFR recomputed .* and agreed on all", note) for note in case["notes"]) == has_floats, case["notes"]
    for name, (exact, residual) in reference_of(fpcompare, "mpfr", *arguments)[1].items():
        counts = abs(exact) > 1e-9 * abs(exact).max()
        assert np.array_equal(ours[name][0][counts], exact[counts]), name
        assert np.allclose(ours[name][1][counts], residual[counts], rtol=0, atol=in_ulps), name


@pytest.mark.long
@pytest.mark.parametrize("real", ["f64", "f32"])
def test_further_digits_survive_every_path(fpcompare, real):
    assert_equals_mpfr(fpcompare, TAILS, "--set", f"type={real}", in_ulps=1e-9)


@pytest.mark.long
@pytest.mark.parametrize("kind, n", [("scatter", 600), ("reduction", 20000), ("n-body", 40), ("matrix", 32), ("sparse", 300),
                                     ("math", 300)])
def test_benchmark_kernels_equal_mpfr(fpcompare, kind, n):
    assert_equals_mpfr(fpcompare, BENCHMARK, "--set", f"kind={kind}", "--set", f"n={n}")


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name, label in LABELS.items()
                                  if not label["defect"] and "ill-conditioned" not in (label["cause"], *label["also"])])
def test_labelled_cases_equal_mpfr(fpcompare, name):
    assert_equals_mpfr(fpcompare, ROOT / "tests" / "cases" / f"{name}.lua")


def test_the_stencil_equals_mpfr(fpcompare):
    assert_equals_mpfr(fpcompare, "lbm", "--set", "n=16", "--steps", 3)


@pytest.mark.long
def test_ptxas_takes_the_rewritten_ptx(fpcompare, driver):  # noqa: F811
    """The stand-in for the driver runs nothing, but with a GPU in sight the code is assembled before it is used."""
    result = fpcompare("run", TAILS, "--reference", "gpu", "--budget", "0.00001", env=driver)
    assert "cannot be compiled" not in result.stderr and "stand-in" in result.stdout + result.stderr, result.stderr


KERNELS = r"""
#include <cuda_fp16.h>
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void smooth(double *y, const double *x, int n, int) { y[I] = (x[I] + x[(I + 1) % n]) / 3 * 1.5; }
__global__ void tiny(double *y, const double *x, int, int) { y[I] = x[I] * 1e-200 * 1e-100 + 1; }
__global__ void fading(double *y, const double *x, int, int) { y[I] = exp(-800 * x[I]) + x[I] / 3; }
__global__ void vast(double *y, const double *x, int, int) { y[I] += 1 / (x[I] * 1e200 * 1e200) + 0.1; }
__global__ void vast_sum(double *y, const double *x, int, int) { y[I] = 1 / (x[I] * 8e307 + 1.7e308) + 1; }
__global__ void infinite(double *y, const double *x, int n, int) { y[I] = 1 / (1 / (x[I] - x[(I + n) % n]) * x[I] + 3) + 0.1; }
__global__ void bessel(double *y, const double *x, int, int) { y[I] = j0(x[I]); }
__global__ void halved(double *y, const double *x, int, int) { y[I] = __half2float(__float2half(x[I])); }
__global__ void on_heap(double *y, const double *x, int, int) {
    double *p = new double(x[I]); y[I] = *(volatile double *)p; delete p; }
__global__ void tie(double *y, const double *x, int, int) { double third = x[I] / 3; y[I] = 1e9 + ((third + 1e-40) > third); }
__global__ void overrun(double *y, const double *x, int, int) { y[I] = x[I + 1]; }
__global__ void across_blocks(double *y, const double *x, int n, int) { y[I] = threadIdx.x ? x[I] : y[(I + n - 1) % n] + 1; }
__global__ void in_last_step(double *y, const double *x, int, int last) { y[last ? I / 2 : I] = x[I] + I; }
__global__ void accumulate(double *y, const double *x, int, int) { y[I] += x[I]; }
__global__ void total(double *y, const double *x, int, int) { atomicAdd(y + I % 3, x[I] / 3); }
__global__ void many_lines(double *y, const double *x, int, int)
{
    double v = x[I] / 3;
""" + "".join(f"v = v * 0.9 + x[I] / {line + 5};\n" if line != 8 else "v = (v + 1e6) - 1e6;\n" for line in range(13)) + """
    y[I] = v;
}
__global__ void cancel(double *y, const double *x, int, int)
{
    double shifted = x[I] + 1e4;
    double small = shifted - 1e4;
    y[I] = small / 3;
}
"""
SCRIPT = """
local n, steps, kernel = 4096, param("steps", 1), param("kernel", "smooth")
local x, y = array("x", "f64", {n}, uniform(1, 2, 1)), array("y", "f64", {n}, 0)
if kernel == "accumulate" then y = array("unset", "f64", {n}, undefined) end
for count = 1, steps do
  launch(kernel, {grid = 64, block = 64}, y, x, n, count == steps and 1 or 0)
  if kernel == "smooth" then x, y = y, x end
  step()
end
"""


@pytest.fixture(scope="module")
def own(module_fpcompare):
    """Runs one of KERNELS."""
    name = module_fpcompare.own_case(KERNELS, SCRIPT)
    return lambda command, kernel, *options, how=module_fpcompare: how(command, name, "--set", f"kernel={kernel}", *options)


@pytest.fixture(scope="module")
def own_case(own, module_fpcompare):
    return lambda *arguments: own(*arguments, how=module_fpcompare.json)["cases"][0]


@pytest.mark.parametrize("kernel, words", [("bessel", "the function j0"), ("halved", "half precision"), ("on_heap", "malloc")])
def test_what_cannot_be_rewritten_is_refused_by_name(own, module_fpcompare, kernel, words):
    message = own("run", kernel, *EMULATED, "--reference", "gpu", how=module_fpcompare.error)
    assert re.search(r"own\.cu:\d+: the reference on the GPU does not support", message) and words in message


@pytest.mark.parametrize("kernel, reason", [("vast", "a value left its range"), ("vast_sum", "a value left its range"),
                                            ("tie", "differed from MPFR")])
def test_a_doubtful_reference_is_replaced_or_not_called_exact(own, own_case, kernel, reason):
    small = own_case("run", kernel, *EMULATED, "--reference", "gpu")
    assert small["settings"]["reference"] == "mpfr" and any(reason in note for note in small["notes"])
    report = " ".join(own("run", kernel, *SAMPLED).stdout.split())
    assert "NOT SETTLED" in report and reason in report


@pytest.mark.parametrize("kernel, underflows", [("tiny", True), ("fading", True), ("infinite", False)])
def test_an_underflow_limits_the_reference_and_a_true_infinity_does_not(own_case, kernel, underflows):
    assert (own_case("run", kernel, *EMULATED, "--reference", "gpu")["settings"]["reference"] == "mpfr") == underflows
    sampled = own_case("run", kernel, *SAMPLED)
    assert any("below 1e-291" in note for note in sampled["notes"]) == underflows
    assert sampled["settling"] == "limited" if underflows else sampled["settling"] != "unsettled"


def test_a_sampled_reference_on_the_cpu_runs_on_past_its_range(own_case):
    case = own_case("run", "vast", "--steps", 9, *EMULATED, "--budget", "0.00001")
    assert case["settling"] == "unsettled" and 0 < case["arrays"][0]["cpu"]["max_ulp"] < 9


def test_a_sample_is_stated_and_gives_the_same_results(own, own_case, module_fpcompare):
    whole = own_case("run", "smooth", "--steps", 20, *EMULATED, "--budget", 100, "-o", "whole.h5")
    sampled = own_case("run", "smooth", "--steps", 20, *SAMPLED, "-o", "sampled.h5")
    assert whole["kernels"][0]["checked_launches"] == 20 and "sample" not in whole["headline"]
    checked = sampled["kernels"][0]["checked_launches"]
    assert 0 < checked < 20 and f"{checked} of 20 launches" in sampled["headline"]
    sample = sampled["sample"]
    assert (sample["launches"], sample["blocks"], sample["checked_launches"]) == (20, 20 * 64, checked)
    assert 0 < sample["checked_blocks"] < 64 * checked and whole["sample"] is None
    assert case_of(module_fpcompare, "report", "sampled.h5") == sampled
    assert sampled["verdict"] == whole["verdict"] and sampled["kernels"][0]["own_error"]["max_ulp"] > 0.5
    with h5py.File(module_fpcompare.folder / "whole.h5") as a, h5py.File(module_fpcompare.folder / "sampled.h5") as b:
        for side in ["device", "cpu", "reference"]:
            assert np.array_equal(a[side]["x"], b[side]["x"]), side


@pytest.mark.parametrize("options", [SAMPLED, [*EMULATED, "--budget", "0.00001"]], ids=["rewritten", "executor"])
@pytest.mark.parametrize("kernel, cause", [("overrun", "out-of-bounds"), ("across_blocks", "data-race"),
                                           ("in_last_step", "data-race"), ("accumulate", "uninitialized")])
def test_a_sample_finds_defects(own_case, kernel, cause, options):
    case = own_case("run", kernel, "--steps", 5, *options)
    assert case["verdict"] == "defect" and case["causes"][0]["cause"] == cause
    assert any(f"stopped before launch {5 if kernel == 'in_last_step' else 1}," in note for note in case["notes"])


def test_mpfr_checks_atomic_sums_on_a_part_of_the_blocks(own_case):
    notes = " ".join(own_case("run", "total", *SAMPLED)["notes"])
    assert 0 < int(re.search(r"MPFR recomputed (\d+) blocks? in 1 launch of the reference, and agreed on all 3", notes)[1]) < 64


@pytest.mark.parametrize("kernel, worst", [("cancel", "x[I] + 1e4"), ("many_lines", "v + 1e6")])
def test_explain_ranks_lines_as_rewritten_ptx(own_case, kernel, worst):
    whole, sampled = (own_case("explain", kernel, *options)["line_errors"] for options in (EMULATED, SAMPLED))
    assert worst in sampled[0]["text"] and sampled[0]["error"] == pytest.approx(whole[0]["error"], rel=1e-3)


def test_a_long_run_says_at_once_what_makes_it_quick(fpcompare):
    words = [fpcompare.path, "run", "lbm", "--set", "n=256", "--steps", "100000", *EMULATED]
    with subprocess.Popen(words, cwd=fpcompare.folder, env=fpcompare.environment(), stderr=subprocess.PIPE, text=True) as run:
        first = run.stderr.readline()
        run.terminate()
    assert re.search(r"will take about \d+ min; --budget", first), first


def test_a_case_whose_tails_do_not_fit_is_refused(fpcompare, driver):  # noqa: F811
    name = fpcompare.own_case("__global__ void k(double *y) { *y /= 3; }", 'launch("k", {threads = 1}, array("y", "f64", {4e7}))')
    message = fpcompare.error("run", name, "--reference", "gpu", env=driver)
    assert "further digits" in message and "0.5 GB free" in message


@pytest.mark.parametrize("value", ["0", "-1", "nan", "soon", "1s", "1e99"])
def test_a_bad_budget_is_refused(fpcompare, value):
    assert "--budget wants a number of seconds" in fpcompare.error("run", "lbm", f"--budget={value}")
