"""Each element is judged by its own rounding error. tests/cli/test_mutants.py has the bulk of the planted bugs."""

import re
import subprocess

import h5py
import numpy as np
import pytest

F = np.float32
SOURCE = r"""
#include <cstdio>
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__device__ float tree(float mine) {
    __shared__ float part[256];
    part[threadIdx.x] = mine;
    __syncthreads();
    for (int width = 128; width; width /= 2) {
        if (threadIdx.x < width) part[threadIdx.x] += part[threadIdx.x + width];
        __syncthreads();
    }
    return part[0];
}
enum { PARTS, FINAL, ATOMIC, SHUFFLE, SCALE, FLOOR, NEWTON, QUEUE, FADE, DIFFERENCE, WAVE, SQUARE, ROUND, DIFFUSE, PRINT, IDLE };
__global__ void k(float *o, const float *x, int *count, int n, int which) {
    int i = I;
    float v = i < n ? x[i] : 0;
    if (which == PARTS || which == FINAL) {
        for (int j = i + 256; which == FINAL && j < n; j += 256) v += x[j];
        v = tree(v);
        if (threadIdx.x == 0) o[blockIdx.x] = v;
    }
    if (which == ATOMIC && (v = tree(v), threadIdx.x == 0)) atomicAdd(o, v / n);
    if (which == SHUFFLE) {
        for (int width = 16; width; width /= 2) v += __shfl_down_sync(~0u, v, width);
        if (i % 32 == 0) atomicAdd(o, v);
    }
    if (i >= n) return;
    if (which == SCALE) o[i] = v * 0.1f;
    if (which == FLOOR) o[i] = floorf(v * 0.1f * 7000 + 0.3f);
    if (which == NEWTON) {
        float root = v, last;
        do { last = root; root = root - (root * root - v) / (2 * root); } while (root < last);
        do { last = root; root = (root + v / root) / 2; } while (root != last);
        o[i] = root;
    }
    if (which == QUEUE) o[atomicAdd(count, 1)] = v * 0.1f;
    if (which == FADE) o[i] = v * 1e-30f * (i % 2 ? 1e-10f : 1e10f);
    if (which == DIFFERENCE) o[i] = v * x[(i + 1) % n] - 0.3f * x[(i + 2) % n];
    if (which == WAVE) o[i] = expf(-0.05f * i) * (v * x[(i + 1) % n] - 0.3f * x[(i + 2) % n]);
    if (which == SQUARE) o[i] = v * v * expf(-0.05f * i);
    if (which == ROUND) o[i] = __fadd_rn(v, 12582912.f) - 12582912.f + 0.1f * v;
    auto step = [&](int by) { return x[(i + n + by) % n] - v; };
    if (which == DIFFUSE) o[i] = v + 0.2f * (step(-2) + step(-1) + step(1) + step(2));
    if (which == PRINT) printf("%d: %g\n", i, v * v - x[0] * x[n]);
}
"""
KERNELS = re.search(r"enum \{ (.*) \}", SOURCE)[1].lower().split(", ")


def launch(name, out, terms, n, threads):
    return f'launch("k", {{threads = {threads}, block = 256}}, {out}, {terms}, count, {n}, {KERNELS.index(name)})\n'


def case(fpcompare, kernel, x, expected=None, n=None):
    """A case that runs one kernel on x. "parts" is followed by "final"."""
    n = n or len(x)
    with h5py.File(fpcompare.folder / "in.h5", "w") as file:
        file["x"] = F(x)
        file["o"] = F(0 if expected is None else expected)
    script = f"""local x, count = array("x", "f32", nil, dataset("in.h5", "x")), array("count", "i32", {{1}})
                 local o = array("o", "f32", {{{n if expected is None else len(expected)}}})\n"""
    if kernel == "parts":
        script += f'local parts = array("parts", "f32", {{{n // 256}}})\n'
        script += launch("parts", "parts", "x", n, n) + launch("final", "o", "parts", n // 256, 256)
    else:
        script += launch(kernel, "o", "x", n, n)
    return fpcompare.own_case(SOURCE, script + ('expect(o, dataset("in.h5", "o"))' if expected is not None else ""))


def run(fpcompare, name, *options, status, command="run", device="emulated", **more):
    return fpcompare.json(command, name, "--device", device, *options, status=status, **more)["cases"][0]


def array_of(result, name="o"):
    return next(array for array in result["arrays"] if array["name"] == name)


def loop(terms):
    return np.cumsum(F(terms), dtype=F)[-1:]


def uniform(low, high, count, seed=1):
    return F(np.random.default_rng(seed).uniform(low, high, count))


N = 1 << 17
SERIES = {"nearly equal": uniform(0.1, 0.1001, N), "swamped": 1 / np.arange(1.0, N + 1) ** 2,
          "smooth with no mean": np.sin(np.arange(N) * 2 * np.pi / N) + 1e-3 * uniform(0, 1, N),
          "of both signs": uniform(-1, 1, N), "sorted": np.sort(uniform(0, 1, N) ** 8)[::-1]}


@pytest.mark.long(every=8)
@pytest.mark.parametrize("series, kernel", [(series, "parts") for series in SERIES] +
                         [("nearly equal", "atomic"), ("swamped", "shuffle")])
def test_a_plain_loop_matches_a_tree_but_not_with_a_large_error(fpcompare, series, kernel):
    terms = F(SERIES[series])
    scale = F(N if kernel == "atomic" else 1)
    exact, looped = terms.sum(dtype=np.float64), loop(terms)
    result = run(fpcompare, case(fpcompare, kernel, terms, looped / scale), status=0)
    if series != "of both signs":
        assert any("allowance for the order of summation" in note for note in result["notes"])
    error = max(abs(loop(order)[0] - exact) for order in [terms, terms[::-1], np.roll(terms, N // 3)])
    run(fpcompare, case(fpcompare, kernel, terms, [(exact + 100 * error) / scale]), status=1)


def test_a_stencil_earns_no_allowance_from_its_earlier_steps(fpcompare):
    u = field = F(np.sin(np.arange(1024) * 2 * np.pi / 128))
    for _ in range(60):
        u = u + F(0.2004) * (sum(np.roll(u, shift) for shift in [-2, -1, 1, 2]) - 4 * u)
    name = case(fpcompare, "diffuse", field, u)
    script = (fpcompare.folder / name).read_text()
    one_step = next(line for line in script.splitlines() if line.startswith("launch"))
    (fpcompare.folder / name).write_text(script.replace(one_step, f"for _ = 1, 60 do {one_step} copy(x, o) end"))
    run(fpcompare, name, status=1)


def test_whole_numbers_get_no_allowance(fpcompare):
    result = run(fpcompare, case(fpcompare, "parts", np.ones(N), [N]), status=0)
    assert not any("allowance" in note for note in result["notes"])
    run(fpcompare, case(fpcompare, "parts", np.ones(N), [N - 1]), status=1)


def test_values_on_the_edge_of_a_bin_may_fall_either_way(fpcompare):
    x = uniform(0, 100, 20000)
    bins = np.floor(x * F(700) + F(0.3))
    assert np.count_nonzero(bins != np.floor(x * F(0.1) * F(7000) + F(0.3))) > 10
    run(fpcompare, case(fpcompare, "floor", x, bins), status=0)
    bins[np.argmin(abs((x.astype(float) * 700 + 0.3) % 1 - 0.5))] += 1
    assert array_of(run(fpcompare, case(fpcompare, "floor", x, bins), status=1))["expected_beyond_rounding"]["count"] == 1


@pytest.mark.long
def test_a_loop_that_waits_for_its_last_bit_is_still_measured(fpcompare):
    x = uniform(2, 100, 256)
    result = run(fpcompare, case(fpcompare, "newton", x, np.sqrt(x) * (1 + 1e-4 * (np.arange(256) == 7))), status=1)
    assert array_of(result)["expected_beyond_rounding"] == {"count": 1, "first": [[7]]}
    assert "compute different things" in result["headline"]


def test_rounding_on_purpose_excuses_nothing(fpcompare):
    x = uniform(2, 100, 256)
    run(fpcompare, case(fpcompare, "round", x, np.rint(x) + F(0.1) * x), status=0)
    result = run(fpcompare, case(fpcompare, "round", x, np.floor(x) + F(0.1) * x), status=1)
    assert array_of(result)["expected_beyond_rounding"]["count"] == np.count_nonzero(np.rint(x) != np.floor(x))


def test_small_wrong_elements_are_located_and_are_not_near_zero(fpcompare):
    x = F(10.0 ** -np.arange(20))
    expected = x * F(0.1) * np.where(np.arange(20) >= 15, -1, 1)
    result = run(fpcompare, case(fpcompare, "scale", x, expected), "-o", "out.h5", status=1)
    assert "5 of its 20 elements, within o[15..19]" in result["headline"]
    assert array_of(result)["expected"]["near_zero"] == 0
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        assert list(np.flatnonzero(dump["expected_beyond/o"])) == [15, 16, 17, 18, 19]


def test_flushed_elements_are_no_rounding_and_not_near_zero(fpcompare):
    result = run(fpcompare, case(fpcompare, "fade", uniform(1, 2, 64)), "--ftz", status=0)
    assert "more than rounding in 32 elements" in result["headline"]
    assert array_of(result)["device"]["near_zero"] == 0 and not array_of(result)["device_unexplained"]


def test_a_tolerance_takes_the_place_of_rounding_for_an_expected_array(fpcompare):
    x = uniform(1, 2, 64)
    name = case(fpcompare, "scale", x, np.nextafter(np.nextafter(x * F(0.1), F(1)), F(1)))
    run(fpcompare, name, status=0)
    assert array_of(run(fpcompare, name, "--ulp", 1, status=1))["expected_beyond_tolerance"] == 64
    name = case(fpcompare, "scale", x, x * 0.1001)
    run(fpcompare, name, "--rtol", 1e-4, status=1)
    assert run(fpcompare, name, "--rtol", 1e-2, status=0)["verdict"] == "unexplained"
    run(fpcompare, case(fpcompare, "scale", x, x * np.nan), "--rtol", 1e-2, status=1)


def test_no_tolerance_excuses_an_element_that_was_never_written(fpcompare, root):
    run(fpcompare, root / "tests/answers/verdicts/unwritten_edge.lua", "--atol", 1e9, status=1)


def test_a_queue_may_be_in_any_order_but_must_hold_the_right_values(fpcompare):
    x = uniform(1, 2, 1024)
    result = run(fpcompare, case(fpcompare, "queue", x, x[::-1] * F(0.1)), status=0)
    assert result["verdict"] == "order-dependent" and any("another order" in note for note in result["notes"])
    run(fpcompare, case(fpcompare, "queue", x, np.append(x[1:], x[1]) * F(0.1)), status=1)


@pytest.mark.parametrize("kernel, count", [("difference", 16), ("difference", 1000), ("wave", 1000), ("square", 1000)])
def test_a_suggested_tolerance_holds_for_other_inputs_and_fails_a_gross_error(fpcompare, kernel, count):
    result = run(fpcompare, case(fpcompare, kernel, uniform(-1, 1, count)), "-o", "a.h5", command="explain", status=0)
    flags = result["tolerance_flags"]
    fpcompare("report", "a.h5", *flags, status=0)
    for seed in range(2, 6):
        run(fpcompare, case(fpcompare, kernel, uniform(-1, 1, count, seed)), *flags, status=0)
    with h5py.File(fpcompare.folder / "a.h5") as dump, h5py.File(fpcompare.folder / "good.h5", "w") as good, \
            h5py.File(fpcompare.folder / "bad.h5", "w") as bad:
        good["o"] = values = dump["device/o"][:]
        bad["o"] = values * F(np.where(np.arange(count) == count - 1, 2, 1))
    is_warned = any("real bug" in advice for advice in result["advice"])
    assert is_warned == (kernel == "wave")
    assert fpcompare("diff", "bad.h5", "good.h5", *flags).returncode == 1 or is_warned


def test_printed_lines_say_which_side_they_are_from(fpcompare):
    name = case(fpcompare, "print", [1.1, 1.1], n=1)
    unfused, fused = (fpcompare("run", name, "--device", "emulated", *options, status=0).stderr.replace("fpcompare: ", "")
                      for options in [["--nofma"], []])
    assert unfused == "printf on the CPU side:\n0: 0\n"
    assert re.fullmatch(r"printf on the CPU side:\n0: 0\nprintf on the emulated device:\n0: -?\d\.\d+e-0\d\n", fused)


@pytest.mark.parametrize("command", ["run", "explain"])
def test_a_kernel_that_writes_no_array_is_still_checked(fpcompare, command):
    result = run(fpcompare, case(fpcompare, "idle", [1, 2]), command=command, status=0)
    assert result["verdict"] == "none" and "found no defect" in result["headline"]
    result = run(fpcompare, case(fpcompare, "print", [1, 2]), command=command, status=1)
    assert [cause["cause"] for cause in result["causes"]] == ["out-of-bounds"]


@pytest.mark.parametrize("body, arch, words", [
    ("mov.u64 %v, 7;", "sm_90", "a GPU gives the same bits"),
    ("mov.u64 %v, 7;", "sm_80", "not been compared with a GPU of sm_80"),
    ("mov.u64 %v, %p;", "sm_90", "o holds addresses"),
    ("mov.u64 %v, %globaltimer;", "sm_90", "reads %globaltimer"),
    ("mov.u32 %r, %warpid; cvt.u64.u32 %v, %r;", "sm_90", "reads %warpid"),
    ("activemask.b32 %r; cvt.u64.u32 %v, %r;", "sm_90", "active lanes"),
])
def test_the_emulation_is_called_exact_only_where_that_is_known(fpcompare, body, arch, words):
    (fpcompare.folder / "k.ptx").write_text(f""".version 8.0\n.target {arch}\n.address_size 64
        .entry k(.param .u64 o) {{ .reg .b64 %p, %v; .reg .b32 %r; ld.param.u64 %p, [o]; {body} st.u64 [%p], %v; ret; }}""")
    (fpcompare.folder / "k.lua").write_text('source "k.ptx" launch("k", {grid = 1, block = 1}, array("o", "u64", {1}))')
    notes = " ".join(run(fpcompare, "k.lua", "--nofma", status=0)["notes"])
    assert words in notes and ("same bits" in notes) == ("same bits" in words)


STAND_IN = r"""
#include <stdio.h>
#include <string.h>
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "stand-in"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute) { *value = attribute == 75 ? 9 : 0; return 0; }
int cuDeviceTotalMem_v2(size_t *size) { *size = 1000000000; return 0; }
int cuMemGetInfo_v2(size_t *available) { *available = 500000000; return 0; }
int cuFuncGetAttribute(int *value) { *value = 1024; return 0; }
int cuMemcpyDtoH_v2(void *to, long from, size_t size) {
    FILE *file = fopen("gpu.bin", "rb");
    return fread(to, 1, size, file) != size || fclose(file);
}
"""


def test_a_gpu_is_judged_element_by_element(fpcompare, root):
    """A stand-in for the driver hands back the contents of a file."""
    symbols = map("".join, re.findall(r'X\((cu\w+), "(\w*)"', (root / "src/device/driver.h").read_text()))
    rest = "".join(f"int {symbol}(void) {{ return 0; }}\n" for symbol in symbols if symbol + "(" not in STAND_IN)
    (fpcompare.folder / "driver.c").write_text(STAND_IN + rest)
    subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], cwd=fpcompare.folder, check=True)
    x = uniform(-1, 1, 1000)
    name = case(fpcompare, "wave", x)
    decay = np.exp(F(-0.05) * F(np.arange(1000)))
    values = decay * F(x * np.roll(x, -1) - float(F(0.3)) * np.roll(x, -2).astype(float))
    for factor, status in [(1, 0), (1.001, 1)]:
        (values * F(np.where(np.arange(1000) == 900, factor, 1))).tofile(fpcompare.folder / "gpu.bin")
        result = run(fpcompare, name, device="gpu", status=status, env={"LD_LIBRARY_PATH": fpcompare.folder})
        assert array_of(result)["device_beyond_rounding"]["first"] == [[900]] * status
