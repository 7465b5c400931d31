"""The three sides against things that share no code with them, and against a real GPU's dumps."""

from fractions import Fraction
from pathlib import Path

import h5py
import mpmath
import numpy as np
import pytest

GPU_DUMPS = sorted((Path(__file__).resolve().parents[2] / "data").glob("gpu-*.h5"))
LOGISTIC = """
__global__ void k(double *x, int rounds) {
    double v = x[threadIdx.x];
    for (int i = 0; i < rounds; i++) v = 3.9 * v * (1 - v);
    x[threadIdx.x] = v;
}"""
SCALE = "__global__ void k(double *y, const double *x) { y[threadIdx.x] = x[threadIdx.x] * 0.1 - 3; }"


def run(fpcompare, *words, status=0):
    (case,) = fpcompare.json("run", *words, "-o", "out.h5", status=status)["cases"]
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        sides = {side: {name: values[...] for name, values in dump[side].items()}
                 for side in ["device", "cpu", "reference", "residual"] if side in dump}
    return case, sides


def same_bits(a, b):
    return a.keys() == b.keys() and all(a[name].tobytes() == b[name].tobytes() for name in a)


def logistic(fpcompare, rounds):
    return fpcompare.own_case(LOGISTIC, f'launch("k", {{grid = 1, block = 2}}, array("x", "f64", {{2}}, {{0.3, 0.7}}), {rounds})')


@pytest.mark.parametrize("dump", GPU_DUMPS, ids=[path.stem for path in GPU_DUMPS])
def test_the_emulated_device_gives_the_bits_of_a_real_gpu(fpcompare, dump):
    (stored,) = fpcompare.json("report", dump, status=0)["cases"]
    settings = stored["settings"]
    assert stored["device"]["kind"] == "gpu"
    options = ["--tpb", settings["tpb"], "--device", "emulated", "--no-cpu"]
    options += ["--nofma"] * (not settings["fma"]) + ["--ftz"] * (settings["ftz"] == "all")
    options += [word for name, value in settings["parameters"].items() for word in ["--set", f"{name}={value}"]]
    _, sides = run(fpcompare, stored["name"], *options)
    with h5py.File(dump) as file:
        assert same_bits(sides["device"], {name: values[...] for name, values in file["device"].items()})


def test_gpu_dumps_are_there():
    assert len(GPU_DUMPS) >= 4


@pytest.mark.parametrize("case", [["lbm", "--steps", "3"], ["ibm", "--set", "spread=gather"]])
def test_without_fma_the_device_and_the_cpu_agree(fpcompare, case):
    result, sides = run(fpcompare, *case, "--nofma", "--reference", "none")
    assert result["verdict"] == "identical" and same_bits(sides["device"], sides["cpu"])


def test_the_first_line_says_that_the_device_is_emulated(fpcompare):
    assert "emulated" in fpcompare("run", "column", "--device", "emulated", status=0).stdout.splitlines()[0]


def test_each_setting_changes_the_result_that_it_should(fpcompare):
    def device(*words):
        return run(fpcompare, *words, "--no-cpu")[1]["device"]

    assert not same_bits(device("column"), device("column", "--nofma"))
    kept, flushed = device("decay")["tracer"], device("decay", "--ftz")["tracer"]
    assert np.array_equal(flushed, np.where(kept < np.finfo(float).tiny, 0, kept)) and 0 < (flushed == 0).sum() < kept.size
    small, large = device("reduce", "--tpb", "32"), device("reduce", "--tpb", "256")
    assert small["ill_tree"][0] != large["ill_tree"][0]
    assert small["ill_reproducible"].tobytes() == large["ill_reproducible"].tobytes()


@pytest.mark.parametrize("reference", ["mpfr", "dd"])
def test_atomics_add_in_thread_order_and_the_reference_is_their_exact_sum(fpcompare, reference):
    rng = np.random.default_rng(5)
    terms, cells = rng.normal(size=(3000, 2)) * 10.0 ** rng.integers(-6, 6, (3000, 2)), rng.integers(0, 70, (3000, 2))
    with h5py.File(fpcompare.folder / "in.h5", "w") as file:
        file["terms"], file["cells"] = terms, cells.astype("i4")
    name = fpcompare.own_case("""
        __global__ void k(double *sums, const double *terms, const int *cells, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            for (int j = 2 * i; i < n && j < 2 * i + 2; j++) atomicAdd(&sums[cells[j]], terms[j]);
        }""", """
        launch("k", {threads = 3000}, array("sums", "f64", {70}), array("terms", "f64", nil, dataset("in.h5", "terms")),
               array("cells", "i32", nil, dataset("in.h5", "cells")), 3000)""")
    _, sides = run(fpcompare, name, "--tpb", "100", "--reference", reference)
    serial, exact = [0.0] * 70, [Fraction(0)] * 70
    for cell, term in zip(cells.flat, terms.flat):
        serial[cell] += term
        exact[cell] += Fraction(term)
    assert list(sides["cpu"]["sums"]) == serial and list(sides["reference"]["sums"]) == [float(x) for x in exact]
    residuals = [float((x - Fraction(float(x))) / Fraction(np.spacing(abs(float(x))))) for x in exact]
    assert sides["residual"]["sums"] == pytest.approx(residuals, abs=1e-6)


@pytest.mark.parametrize("reference", ["mpfr", "dd"])
def test_atomics_on_several_arrays_keep_their_order_around_one_whose_result_is_read(fpcompare, reference):
    terms = np.random.default_rng(6).normal(size=700).astype("f4") * 1000
    with h5py.File(fpcompare.folder / "in.h5", "w") as file:
        file["terms"] = terms
    name = fpcompare.own_case("""
        __global__ void k(float *narrow, double *wide, float *seen, const float *terms, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i >= n) return;
            if (i % 3) atomicAdd(&narrow[i % 5], terms[i]);
            atomicAdd(&wide[i % 2], terms[i] * 1e-9);
            if (i % 50 == 7) seen[i / 50] = atomicAdd(&narrow[2], 1.0f);
            atomicAdd(&wide[2], (double)terms[i]);
        }""", """
        launch("k", {threads = 700}, array("narrow", "f32", {5}), array("wide", "f64", {3}), array("seen", "f32", {14}),
               array("terms", "f32", nil, dataset("in.h5", "terms")), 700)""")
    _, sides = run(fpcompare, name, "--reference", reference, status=0)  # what `seen` gets depends on the order
    for side, single, double in [("cpu", np.float32, float), ("reference", Fraction, Fraction)]:
        narrow, wide, seen = [single(0)] * 5, [double(0)] * 3, []
        for i, term in enumerate(map(float, terms)):
            narrow[i % 5] += single(term if i % 3 else 0)
            wide[i % 2] += double(term) * double(1e-9)
            if i % 50 == 7:
                seen.append(narrow[2])
                narrow[2] += single(1)
            wide[2] += double(term)
        for array, values in [("narrow", narrow), ("wide", wide), ("seen", seen)]:
            assert list(sides[side][array]) == list(np.array(list(map(float, values)), sides[side][array].dtype))


@pytest.mark.parametrize("kind, reference", [("double", "dd"), ("double", "mpfr"), ("float", "dd")])
def test_a_block_of_two_dimensions_reads_tiles_in_any_direction(fpcompare, kind, reference):
    source = """
        __global__ void thirds(T *a) { a[threadIdx.x] = threadIdx.x / T(3); }
        __global__ void k(T *out, const T *a, int shift) {
            int x = threadIdx.x, y = threadIdx.y;
            out[y * 16 + x] = 3 * (a[y * 40 + x] + 2 * a[y * 7] + 4 * a[x] + 8 * a[x * 20 + y] + 16 * a[shift - y * 40 - x]);
        }""".replace("T", kind)
    name = fpcompare.own_case(source, """
        local a = array("a", "%s", {320})
        launch("thirds", {grid = 1, block = 320}, a)
        launch("k", {grid = 1, block = {16, 8}}, array("out", "%s", {8, 16}), a, param("shift", 295))
        """ % (("f64", "f64") if kind == "double" else ("f32", "f32")))
    _, sides = run(fpcompare, name, "--reference", reference)
    y, x = np.mgrid[:8, :16]
    exact = y * 40 + x + 2 * y * 7 + 4 * x + 8 * (x * 20 + y) + 16 * (295 - y * 40 - x)
    assert np.array_equal(sides["reference"]["out"], exact) and abs(sides["residual"]["out"]).max() < 1e-6
    assert sides["cpu"]["out"] == pytest.approx(exact, rel=1e-6)
    case, _ = run(fpcompare, name, "--reference", "none", "--set", "shift=294", status=1)
    assert [cause["cause"] for cause in case["causes"]] == ["out-of-bounds"]


@pytest.mark.parametrize("kind, reference", [("double", "dd"), ("double", "mpfr"), ("float", "mpfr")])
def test_threads_that_leave_a_loop_at_different_times_keep_their_own_values(fpcompare, kind, reference):
    name = fpcompare.own_case("""
        __global__ void thirds(T *a) { a[threadIdx.x] = threadIdx.x / T(3); }
        __global__ void k(T *out, int *counts, const T *a, int size) {
            int i = threadIdx.x;
            T sum = 0;
            #pragma unroll 1
            for (int j = 0; j < i * 7 % 5; j++) sum += 3 * a[(i * 11 + j) % size];
            out[i] = sum;
            atomicAdd(&counts[i % 3], i);
        }""".replace("T", kind), """
        local a = array("a", "%s", {90})
        launch("thirds", {grid = 1, block = 90}, a)
        launch("k", {grid = 1, block = 200}, array("out", "%s", {200}), array("counts", "i32", {3}), a, param("size", 90))
        """ % (("f64", "f64") if kind == "double" else ("f32", "f32")))
    _, sides = run(fpcompare, name, "--reference", reference)
    exact = [sum((i * 11 + j) % 90 for j in range(i * 7 % 5)) for i in range(200)]
    assert list(sides["reference"]["out"]) == exact and abs(sides["residual"]["out"]).max() < 1e-6
    assert sides["cpu"]["out"] == pytest.approx(exact, rel=1e-6)
    assert list(sides["cpu"]["counts"]) == [sum(range(first, 200, 3)) for first in range(3)]
    case, _ = run(fpcompare, name, "--reference", "none", "--set", "size=91", status=1)
    assert [cause["cause"] for cause in case["causes"]] == ["out-of-bounds"]


@pytest.mark.parametrize("case", [["ibm"], ["reduce"], ["ibm", "--set", "spread=racy"]], ids=" ".join)
def test_no_bit_depends_on_the_number_of_threads(fpcompare, case):
    one, many = (run(fpcompare, *case, "--device", "emulated", "--threads", threads, status=None) for threads in [1, 16])
    assert all(same_bits(one[1][side], many[1][side]) for side in one[1]) and one[0]["causes"] == many[0]["causes"]


@pytest.mark.parametrize("rounds, options, precision", [(20, [], 256), (700, [], 1024), (150, ["--reference", "dd"], 256)])
def test_the_reference_raises_its_precision_until_it_settles(fpcompare, rounds, options, precision):
    case, sides = run(fpcompare, logistic(fpcompare, rounds), *options)
    with mpmath.workprec(4000):
        exact = [mpmath.mpf(0.3), mpmath.mpf(0.7)]
        for _ in range(rounds):
            exact = [mpmath.mpf(3.9) * v * (1 - v) for v in exact]
    assert list(sides["reference"]["x"]) == [float(v) for v in exact]
    assert case["settings"]["reference"] == "mpfr" and case["settling"] == "settled"
    assert case["settings"]["precision"] <= precision


def test_a_reference_that_never_settles_is_not_called_exact(fpcompare):
    case, _ = run(fpcompare, logistic(fpcompare, 20000))
    assert case["settling"] == "unsettled" and "exact result" not in case["headline"]


def test_double_double_gives_the_same_reference_as_mpfr(fpcompare):
    (case, quick), (_, slow) = (run(fpcompare, "lbm", "--reference", kind) for kind in ["dd", "mpfr"])
    assert case["settings"]["reference"] == "dd"
    for name, values in slow["reference"].items():
        regular = abs(values) > 1e-12 * abs(values).max()
        assert np.array_equal(quick["reference"][name][regular], values[regular])


def test_mpfr_takes_over_where_double_double_lacks_the_range(fpcompare):
    case, _ = run(fpcompare, "decay", "--reference", "dd")
    assert case["settings"]["reference"] == "mpfr" and any("range" in note for note in case["notes"])


@pytest.mark.parametrize("program, status", [(lambda x: x * 0.1 - 3, 0), (lambda x: (x - 30) / 10, 0),
                                             (lambda x: x * 0.1 + 3, 1), (lambda x: x * 0.10000001 - 3, 1)])
def test_the_users_own_result_is_held_to_rounding(fpcompare, program, status):
    x = np.linspace(1, 200, 64)
    with h5py.File(fpcompare.folder / "in.h5", "w") as file:
        file["x"], file["y"] = x, program(x)
    name = fpcompare.own_case(SCALE, """
        local y = array("y", "f64", {64})
        launch("k", {grid = 1, block = 64}, y, array("x", "f64", nil, dataset("in.h5", "x")))
        expect(y, dataset("in.h5", "y"))""")
    case, _ = run(fpcompare, name, status=status)
    assert (case["verdict"] == "unexplained") == bool(status)


def test_a_defect_is_reported_even_if_no_store_hit_an_array(fpcompare):
    name = fpcompare.own_case("__global__ void k(double *y) { y[4 + threadIdx.x] = 1; }",
                    'launch("k", {grid = 1, block = 4}, array("y", "f64", {4}))')
    case, _ = run(fpcompare, name, status=1)
    assert [cause["cause"] for cause in case["causes"]] == ["out-of-bounds"]
