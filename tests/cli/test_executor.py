"""The executor gives what Python computes, for the features of CUDA C++ and its libraries."""

import re
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest

KERNELS = Path(__file__).resolve().parents[1] / "kernels"
T = np.arange(128)
X = T * 37 % 128 / 128
LANE = T % 32


def each(function):
    return np.array([function(int(t)) for t in T], dtype=float)


def over(size, function, values=X):
    """A function of each group of `size` threads, given to all of them."""
    return np.repeat([function(group) for group in values.reshape(-1, size)], size)


def word(t, salt):
    return (t * 37 % 128 + salt) * 2654435761 % 2**32


def parts(t, kind):
    return [np.array([word(t, salt)], "<u4").view(kind).astype(int) for salt in (1, 500)]


def joined(values, kind):
    return int(np.asarray(values).astype(kind).view("<u4")[0])


def mask(bits):
    return sum(int(bit) << lane for lane, bit in enumerate(bits))


def packed_bytes(t):
    a, b = parts(t, "u1")
    return (abs(a - b).sum() + joined(abs(a - b), "u1") + joined(np.minimum(a + b, 255), "u1")
            + joined(np.maximum(*parts(t, "<u2")), "<u2"))


def video(t):
    total, (a, b), (low, high) = sum(parts(t, "i1")), parts(t, "u1"), parts(t, "<i2")
    return (joined((total + (total >= 0)) >> 1, "i1") + joined([7, min(low[0], high[1])], "<i2")
            + (a < b).sum() + 10 + a[2] + (word(t, 500) >> 16) + 3 + (word(t, 1) >> t % 40))


def local_sort(t):
    values = np.sort(X[(t + np.arange(8)) % 128])
    return values[2] * (t % 8 > 2) + values[7]


def atomics(t):
    squares = np.bitwise_xor.reduce(np.arange(64) ** 2)
    return [2**32 - 2016, 49, 2**20 - 1, 2**32 - 2**20, squares, 4, 6, 5, -63 * 2**40, 2016][min(t % 64, 9)]


def switches(t):
    v = X[t]
    return [v + X[1], v * X[2] - X[3], v - X[3], X[4], -v, v * v, v / 4, 9, 0, 9][t % 10]


FEATURES = {
    "vectors": X[(T ^ 2) & ~1] - 2 * X[(T ^ 2) | 1] + (T ^ 1) + 200,
    "halves": 2 * X + (X > 0.25) + 2,
    "by_value": 2.0 ** (T % 3) * X + 13,
    "calls": 1 + T % 4 * (2 * X + 2),
    "recursion": np.array([1, 1, 2, 3, 5, 8, 13, 21, 34])[T % 9] * X,
    "pointers": np.choose(T % 3, [2 * X, X * X, -X]),
    "virtuals": X * X / (2 - T % 2),
    "switches": each(switches),
    "local_sort": each(local_sort),
    "dynamic_shared": X[T // 64 * 64 + (63 - T % 64) * 5 % 64],
    "atomics": each(atomics),
    "votes": (over(32, mask, X > 0.5) + 1 + 4 + over(64, sum, X > 0.5) + 1
              + each(lambda t: mask((t - t % 32 + np.arange(32)) % 5 == t % 5))),
    "shuffles": (X[np.where(T % 8 >= 3, T - 3, T)] + 2 * X[np.where(T % 16 < 11, T + 5, T)] + 4 * X[T ^ 9]
                 + 8 * X[T // 4 * 4 + 2]),
    "warp_sum": over(32, sum, T),
    "packed_bytes": each(packed_bytes),
    "video": each(video),
    "wide_integers": each(lambda t: (word(t, 1) << 70 | word(t, 2)) * 12345 // (word(t, 3) | 1) % 1000003),
    "named_barriers": 3 * X[T ^ 63] * (T % 64 < 32),
    "pipeline": X[2 * (63 - T % 64)],
    "waits_for_clock": np.ones(128),
    "prints": np.ones(128),
}
LIBRARIES = {
    "tiles": over(16, sum) + X.reshape(-1, 16).cumsum(axis=1).ravel(),
    "tile_minimum": over(32, min) + over(32, np.argmin) + T - LANE,
    "large_tile": over(64, sum),
    "coalesced": (over(32, sum, X * (T % 3 == 0)) + LANE // 3) * (T % 3 == 0),
    "group_copy": X[T ^ 63],
    "dropping_out": over(64, sum) * (T % 64 == 0),
    "staged": X.reshape(4, 32).sum(axis=0)[LANE] * (T % 64 >= 32),
    "split_barrier": 2 * X[T ^ 31],
    "bulk_copy": X[T ^ 63],
    "atomic_refs": np.r_[X.sum(), X.max(), np.zeros(126)],
    "block_maximum": over(64, lambda block: block[:41].max()) * (T % 64 == 0),
    "block_scan": X.reshape(2, 64).cumsum(axis=1).ravel() - X,
    "block_sort": np.sort(X.reshape(2, 64)).ravel(),
    "complex_numbers": (X * X + 0.25) / 2,
}
WHOLE_PATHS = ["scaled_by_exponent", "shuffled", "as_vector", "as_bytes", "as_halves", "as_float", "swapped_in",
               "raised_as_integer",
               "through_calls", "sign_flipped"]


def case(source, kernels):
    return ["run", KERNELS / "features.lua", "--set", f"source={source}", "--set", "kernels=" + ",".join(kernels),
            "-o", "out.h5"]


def marked_line(source, mark):
    lines = (KERNELS / source).read_text().splitlines()
    return next(f"{source}:{number}" for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def check_sides(fpcompare, wanted):
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        wrong = [f"{side}/{name}" for side in ["device", "cpu", "reference"] for name in wanted
                 if not np.array_equal(dump[side][name], wanted[name])]
    assert not wrong


@pytest.mark.parametrize("options", ["--arch sm_75", "--arch sm_90 --fast-math", "--arch sm_100",
                                     "--arch sm_120 --fast-math"])
def test_the_language(fpcompare, options):
    result = fpcompare(*case("features.cu", FEATURES), "--device", "emulated", *options.split(), status=0)
    check_sides(fpcompare, FEATURES)
    assert "thread 65  | 0.79|10000000000|z|1  |-1|%\n" in result.stderr
    assert "-G build failed" not in result.stdout


def test_the_libraries(fpcompare):
    result = fpcompare(*case("libraries.cu", LIBRARIES), status=0)
    check_sides(fpcompare, LIBRARIES)
    assert "-G build failed" not in result.stdout


@pytest.mark.parametrize("options", ["--arch sm_90", "--arch sm_100", "--reference dd"])
def test_the_reference_keeps_its_digits_or_says_where_it_lost_them(fpcompare, options):
    totals = {"rounded_by_adding": [3 * round(100 * x / 3 + 0.001) - 20 for x in X],
              "long_totals": [3 * 2**23 + 44] * 128}
    report = fpcompare(*case("precision.cu", [*WHOLE_PATHS, "stepped_by_bits", *totals]), "--device", "emulated",
                       *options.split(), status=0).stdout
    assert re.findall(r"precision\.cu:\d+", report) == [marked_line("precision.cu", "lost")]
    exact = [Fraction(x) / 3 for x in X]
    residuals = [float((r - Fraction(float(r))) / Fraction(np.spacing(float(r)))) for r in exact]
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        assert {name: list(dump["reference"][name]) for name in totals} == totals
        for name in WHOLE_PATHS:
            assert list(dump["reference"][name]) == [float(r) for r in exact], name
            assert dump["residual"][name][...] == pytest.approx(residuals, abs=1e-6), name


@pytest.mark.parametrize("kernel, words", [
    ("bottomless", "more than 254 calls deep"),
    ("deadlock", "deadlock"),
    ("endless", "will never leave this loop"),
    ("wandering", "is still in this loop"),
    ("chatters", "is still in this loop"),
    ("asserts", f"thread {np.argmax(X >= 0.9)} of block 0 failed the assertion `x[threadIdx.x] < 0.9`"),
    ("asserts_too_early", "had a read of unwritten memory"),
    ("frees_twice", "free already"),
])
def test_a_kernel_that_cannot_end_gets_one_message(fpcompare, kernel, words):
    if kernel in ["wandering", "chatters", "deadlock"] and b"__asan_init" in Path(fpcompare.path).read_bytes():
        pytest.skip("the seconds that it takes to give up are minutes under sanitisers")
    message = fpcompare.error(*case("failures.cu", [kernel]))
    assert words in message and marked_line("failures.cu", kernel) + ":" in message


@pytest.mark.very_long
def test_a_long_loop_with_a_counter_may_lie_within_another(fpcompare):
    name = fpcompare.own_case("""
        __global__ void substeps(int *out, int steps, int substeps) {
            int v = threadIdx.x;
            #pragma unroll 1
            for (int step = 1; step <= steps; step++) {
                #pragma unroll 1
                for (int i = 1; i <= substeps; i++)
                    v ^= i;
                out[threadIdx.x] = v;
            }
        }""", 'launch("substeps", {grid = 1, block = 256}, array("out", "i32", {256}), 1, 20000001)')
    fpcompare("run", name, "--no-cpu", "--device", "emulated", "-o", "out.h5", status=0)
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        assert np.array_equal(dump["device/out"], np.arange(256) ^ 1)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_first_block_that_fails_is_named_though_others_fail_sooner(fpcompare, threads):
    name = fpcompare.own_case("""
        __global__ void late(double *x) {
            double v = x[threadIdx.x];
            for (int i = 0; blockIdx.x == 0 && i < 100000; i++)
                v = 0.5 * v + 0.25;
            while (v < 2)
                v = v * v;
            x[threadIdx.x] = v;
        }""", 'launch("late", {grid = 3, block = 256}, array("x", "f64", {256}))')
    assert "thread 0 of block 0 will never leave" in fpcompare.error("run", name, "--threads", threads)


def test_an_empty_kernel_runs(fpcompare):
    (fpcompare.folder / "empty.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry nothing() {}\n")
    (fpcompare.folder / "empty.lua").write_text(
        'source "empty.ptx" launch("nothing", {threads = 1}) compare(array("a", "f64", {1}, 3))')
    assert fpcompare.json("run", "empty.lua", status=0)["cases"][0]["verdict"] == "identical"


def test_a_predicate_is_not_split_into_parts(fpcompare):
    (fpcompare.folder / "odd.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry odd() { .reg .pred p, q; mov.pred {p, q}, p; }\n")
    [kernel] = fpcompare.json("list", "odd.ptx")["kernels"]
    assert "odd.ptx:4: the CPU executor does not support a vector of 2" in kernel["reason"]


def test_what_is_refused_is_named_with_its_line(fpcompare):
    listed = [kernel for source in ["failures.cu", "unsupported.cu"]
              for kernel in fpcompare.json("list", KERNELS / source)["kernels"]]
    reasons = {kernel["name"]: kernel["reason"] for kernel in listed if not kernel["supported"]}
    features = {"texture": "textures", "tensor": "tensor cores", "grid_sync": "grid-wide synchronisation"}
    assert reasons.keys() == features.keys()
    for name, feature in features.items():
        assert f"{marked_line('unsupported.cu', name)}: the CPU executor does not support {feature}" in reasons[name]


@pytest.mark.parametrize("threads, limit", [(1, "9"), (3, "9"), (3, "1")])
def test_a_failure_of_the_reference_alone_is_the_same_however_it_starts(fpcompare, threads, limit):
    name = fpcompare.own_case("""
        __global__ void absorb(double *x) {
            while ((x[0] + 1e30) - 1e30 != 0)
                x[0] = 3 - x[0];
            x[1] = 2;
        }""", 'launch("absorb", {grid = 1, block = 1}, array("x", "f64", {2}, 1))')
    message = fpcompare.error("run", name, "--threads", threads, env={"OMP_THREAD_LIMIT": limit})
    assert "in the reference" in message and f"still in this loop after {2**20} rounds" in message
