"""Correct idioms raise no alarm and give the right values; each planted defect is found, at its lines."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest

KERNELS = Path(__file__).resolve().parents[1] / "kernels"
T = np.arange(256)
X = T * 37 % 256 / 256


def levels():
    found = {0: 0}
    for level in range(12):
        for node in [node for node in found if found[node] == level]:
            for k in range(3):
                found.setdefault((2 * node + k) % 256, level + 1)
    return [found[node] for node in T]


def shortest_paths():
    lengths = 256 * X.reshape(16, 16)
    for k in range(16):
        lengths = np.minimum(lengths, lengths[:, [k]] + lengths[[k]])
    return lengths.ravel()


IDIOMS = {
    "equal_stores": [1],
    "raised_flag": [4],
    "cas_guide": [X.sum()],
    "cas_rereading": [X.sum()],
    "cas_maximum": [X.max()],
    "cas_bytes": [32] * 8,
    "exchange_add": [T.sum()],
    "float_maximum": [X.max()],
    "distinct": [37],
    "lock_each_thread": [T.sum()],
    "lock_opened_plainly": [512],
    "lock_in_block": [64] * 4,
    "spin_in_block": X[63::64],
    "spin_across_blocks": [6, 6, 5, 3],
    "retry_until_ready": [int(cell).bit_length() + 1 for cell in T],
    "grid_barrier": T + 2 * (255 - T) + 4 * (255 - T + 2 * T),
    "ticket": [X.sum()],
    "look_back": np.arange(1, 21).cumsum(),
    "release_and_acquire": np.arange(16, 0, -1),
    "work_queue": np.arange(1000) ** 2,
    "count_after_atomic": [32] * 256,
    "early_return": X[T // 64 * 64 + T % 64 // 2] * (T < 200),
    "half_warps": np.repeat(T.reshape(-1, 16).sum(axis=1), 16),
    "partial_warp": (T * (T < 203)).reshape(-1, 32).sum(axis=1),
    "unused_halo": (np.roll(X, 1) + np.roll(X, -1)) / 2 * ((T + 1) % 64 > 1),
    "branch_on_halo": [x / (1 + (x > 0.25) + 2 * (x > 0.5)) for x in X[T + (T % 32 == 0)]],
    "bit_fields": 63 - T % 64 + T,
    "whole_particle": np.c_[T, T, T, T + 3 * (255 - T)],
    "vote_on_halo": np.repeat(((X > 0.5) & (T % 64 < 50)).reshape(-1, 32).sum(axis=1), 32),
    "all_fill_table": X[T % 3],
    "widened_load": 12 + np.array([1, 2, 3, 10])[T % 4],
    "arrays_as_vectors": 2 * X,
    "neighbouring_bytes": T,
    "set_where_used": 4 * X * (X > 0.5),
    "lengths": shortest_paths(),
    "levels": levels(),
    "distances": levels(),
}


@pytest.mark.parametrize("arch", ["sm_90", "sm_120"])
def test_correct_idioms(fpcompare, arch):
    report = fpcompare("run", KERNELS / "idioms.lua", "--arch", arch, "--device", "emulated", "-o", "out.h5",
                       status=0).stdout
    assert "taken as meant" in " ".join(report.split()) and "-G build failed" not in report
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        for side in ["device", "cpu", "reference"]:
            assert [name for name in IDIOMS if not np.array_equal(dump[side][name], IDIOMS[name])] == [], side
            assert np.array_equal(dump[side]["padded_struct.x"], X[T ^ 63])
            assert list(dump[side]["least_in_block"][:, 2]) == list(X.reshape(4, 64).argmin(axis=1) + T[::64])
        assert dump["written/least_in_block"][...].tolist() == [[1, 1, 1, 0]] * 4
    assert "In least_in_block, 4 elements were copied from where nothing wrote" in " ".join(report.split())


def test_a_marking_race_that_moves_the_result_is_a_defect(fpcompare):
    (fpcompare.folder / "early.lua").write_text(f"""source [[{KERNELS / "idioms.cu"}]]
        local distances = array("distances", "i32", {{256}}, function(i) return i == 0 and 0 or 1000 end)
        launch("relax_edges", {{threads = 256}}, distances)""")
    [cause] = fpcompare.json("run", "early.lua", status=1)["cases"][0]["causes"]
    assert cause["cause"] == "data-race" and cause["arrays"] == ["distances"]


def test_a_branch_on_unwritten_memory_that_moves_the_result_is_a_defect(fpcompare):
    (fpcompare.folder / "branch.lua").write_text(f"""source [[{KERNELS / "defects.cu"}]]
        launch("sum_without_atomic", {{grid = 1, block = 1}}, array("sum", "f64", {{4}}), array("x", "f64", {{1}}))
        launch("branch_on_unwritten", {{grid = 1, block = 8}}, array("out", "f64", {{8}}),
               array("unset", "f64", {{8}}, undefined))""")
    [cause] = fpcompare.json("run", "branch.lua", status=1)["cases"][0]["causes"]
    assert cause["cause"] == "uninitialized" and cause["arrays"] == ["unset"]


def test_a_branch_that_decides_whether_an_element_is_written_is_a_defect(fpcompare):
    (fpcompare.folder / "some.cu").write_text(
        "__global__ void some(double *out, double *unset) { out[0] = 1; if (*unset < 0) out[1] = 1; }")
    (fpcompare.folder / "some.lua").write_text("""source "some.cu"
        launch("some", {threads = 1}, array("out", "f64", {2}, undefined), array("unset", "f64", {1}, undefined))""")
    [cause] = fpcompare.json("run", "some.lua", status=1)["cases"][0]["causes"]
    assert cause["cause"] == "uninitialized" and cause["arrays"] == ["unset"]


@pytest.mark.parametrize("options", [[], ["--device", "emulated", "--budget", "1e-9"]], ids=["whole", "sampled"])
def test_overruns_that_only_follow_from_a_race_are_left_out(fpcompare, options):
    """Out of lockstep the ranks come out too large. The overrun of `stray` is a mistake of its own."""
    name = fpcompare.own_case("""
        __global__ void rank(int *out, int *stray) {
            __shared__ volatile int sums[64], sorted[32];
            int at = 32 + threadIdx.x;
            sums[threadIdx.x] = 0;
            sums[at] = 1;
            for (int step = 1; step < 32; step *= 2)
                sums[at] += sums[at - step];
            sorted[32 - sums[at]] = threadIdx.x;
            __syncthreads();
            out[threadIdx.x] = sorted[threadIdx.x];
            stray[threadIdx.x + 1] = 1;
        }""", 'launch("rank", {grid = 1, block = 32}, array("out", "i32", {32}), array("stray", "i32", {32}))')
    case = fpcompare.json("run", name, *options, status=1)["cases"][0]
    assert ("saw a sample" in case["headline"]) == bool(options)
    assert [(cause["cause"], cause["lines"]) for cause in case["causes"]] == [("out-of-bounds", [12]), ("data-race", [5, 8])]


def planted():
    """{kernel: {line: cause}}"""
    kernels, marks = {}, None
    for number, line in enumerate((KERNELS / "defects.cu").read_text().splitlines(), 1):
        if start := re.match(r"__global__ void (\w+)", line):
            marks = kernels[start[1]] = {}
        if mark := re.search(r"\S +// ([a-z-]+)$", line):
            marks[number] = mark[1]
    return kernels


@pytest.fixture(scope="module")
def causes(module_fpcompare):
    return module_fpcompare.json("run", KERNELS / "defects.lua", "--threads", "1", status=1)["cases"][0]["causes"]


def causes_in(causes, kernel):
    return [cause for cause in causes if cause["lines"][0] in planted()[kernel]]


def test_every_planted_line_is_reported_and_no_other(causes):
    marked = {mark for marks in planted().values() for mark in marks.items()}
    assert {(line, cause["cause"]) for cause in causes for line in cause["lines"]} == marked


@pytest.mark.parametrize("kernel, evidence, remedy", [
    ("sum_without_atomic", "Threads 0 and 1 of block 0 both update sum_without_atomic[3]", "atomicAdd"),
    ("unlike_stores", "both write unlike_stores[0], and nothing orders them (128 elements in all)", "one writer"),
    ("shift_in_place", "reads shift_in_place[64], thread 0 of block 1 writes it", "two launches"),
    ("missing_barrier", "reads shared tile[32], thread 32 of block 0 writes it", "__syncthreads()"),
    ("lockstep_sum", "shared tile[1]", "__syncwarp()"),
    ("ticket_without_fence", "thread 0 of block 3 reads it", "put __threadfence() after the write"),
    ("flag_without_fence", "writes flag_without_fence[0]", "put __threadfence() after the write"),
    ("zeroing_against_atomics", "thread 0 of block 1 atomically updates it", "a launch of its own"),
    ("barrier_in_branch", "while thread 32 of block 0 waits", "out of the condition"),
    ("set_in_one_branch", "uses a variable before anything has written it", "a first value"),
    ("unwritten_shared", "Thread 63 of block 0 reads shared tile[64]", "Write every element"),
    ("unwritten_pairs", "reads byte 1008 of shared tile", "Write every element"),
    ("shuffle_from_exited", "Thread 49 of block 0 takes a value from lane 18", "Keep all lanes alive"),
    ("past_global", "Thread 63 of block 3 reads x[256], but x has only 256 elements", "bounds"),
    ("before_global", "writes before_global[-1], but before_global starts at 0", "bounds"),
    ("past_dynamic_shared", "has only 32 elements", "`shared` in the launch"),
    ("past_constant", "reads weights[3]", "bounds"),
    ("past_local", "reads element 4 of a local array, but it has only 4 elements", "bounds"),
    ("misaligned", "16 bytes at byte 8 of x", "multiple of its size"),
    ("after_free", "reads element 0 of a freed block", "last use"),
])
def test_a_defect_is_one_finding_that_says_what_to_do(causes, kernel, evidence, remedy):
    [cause] = causes_in(causes, kernel)
    assert evidence in cause["evidence"] and remedy in cause["remedy"]


def test_findings_do_not_depend_on_the_workers(fpcompare, causes):
    assert fpcompare.json("run", KERNELS / "defects.lua", "--threads", "5", status=1)["cases"][0]["causes"] == causes


def test_a_defect_after_hundreds_of_harmless_unwritten_reads_keeps_its_line(fpcompare):
    harmless = "".join(f"to[{i}] = from[{i}];\n" for i in range(300))
    (fpcompare.folder / "many.cu").write_text(
        "__global__ void many(double *out) { __shared__ volatile double from[301], to[300];\n"
        f"{harmless}*out = from[300]; }}")
    (fpcompare.folder / "many.lua").write_text(
        'source "many.cu" launch("many", {grid = 1, block = 1}, array("out", "f64", {1}))')
    [cause] = fpcompare.json("run", "many.lua", status=1)["cases"][0]["causes"]
    assert (cause["cause"], cause["lines"]) == ("uninitialized", [302])
