"""What a run with an empty cache asks of nvcc."""

import h5py
import pytest

CASE = 'launch("k", {grid = 1, block = 1}, array("x", "i32", 1))\n'
# With std::min in sight this compares the structs, and otherwise their doubles.
CHOICE = """
struct reversed {
    double value;
    __device__ operator double() const { return value; }
    __device__ bool operator<(const reversed &other) const { return value > other.value; }
};
__global__ void k(int *x) { x[0] = min(reversed{1}, reversed{2}); }
"""


@pytest.fixture
def run(fpcompare, nvcc, tmp_path):
    """Returns the value that a case leaves in x, and each command that nvcc was given."""
    (tmp_path / "nvcc").write_text(f'#!/bin/sh\necho "$@" >>"{tmp_path}/calls"\nexec "{nvcc}" "$@"\n')
    (tmp_path / "nvcc").chmod(0o755)

    def run(case, *options, **env):
        env |= {"XDG_CACHE_HOME": tmp_path / "cache", "FPCOMPARE_NVCC": tmp_path / "nvcc", "FPCOMPARE_CACHE_MB": None}
        fpcompare("run", case, "--device", "emulated", "--reference", "none", "-o", "out.h5", *options, env=env, status=0)
        with h5py.File(tmp_path / "out.h5") as file:
            return file["device/x"][0], (tmp_path / "calls").read_text().splitlines()
    return run


def test_three_builds_and_one_question_serve_a_case_with_structs(fpcompare, run):
    case = fpcompare.own_case("struct box { float a, b; };\n__global__ void k(int *x, box *b) { x[0] = b->a = 7; }",
                              CASE.replace("1))", '1), array("b", "u8", 8))'))
    value, calls = run(case)
    assert value == 7
    assert sorted(call.split()[0] for call in calls if "--dryrun" not in call) == ["-E", "-ptx", "-ptx", "-ptx"]
    with h5py.File(fpcompare.folder / "out.h5") as file:
        assert file["device/b.a"][0] == 7  # ptxas was found, although it does not lie beside this nvcc
    assert sum("-D_GLIBCXX_BITS_SPECFUN_H" in call for call in calls) == 3


@pytest.mark.parametrize("start, options, env", [
    ('#include "inc/outer.h"', [], {}),
    ("#include <inner.h>", ["-I", "inc"], {}),
    ('#define NAME "inc/inner.h"\n#include NAME', [], {}),
    ("using namespace NAME;", ["-DNAME=std"], {}),
    ("using namespace NAME;", [], {"NVCC_APPEND_FLAGS": "-DNAME=std"}),
    ("#define JOIN(a, b) a##b\nusing namespace JOIN(s, td);", [], {}),
])
def test_no_header_is_left_out_that_would_change_the_code(fpcompare, run, tmp_path, start, options, env):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/outer.h").write_text('#include "inner.h"\n')
    (tmp_path / "inc/inner.h").write_text("using namespace std;\n")
    assert run(fpcompare.own_case(start + CHOICE, CASE), "--no-cpu", *options, **env)[0] == 2


def test_without_the_namespace_the_doubles_are_compared(fpcompare, run):
    assert run(fpcompare.own_case(CHOICE, CASE), "--no-cpu")[0] == 1


def test_the_hosts_api_is_left_out_only_where_that_changes_nothing(fpcompare, run, tmp_path):
    value, calls = run(fpcompare.own_case("__global__ void k(int *x) { x[0] = make_int2(3, 4).y; }", CASE), "--no-cpu")
    assert value == 4 and ["-D__CUDA_RUNTIME_H__" in call for call in calls if call.startswith("-ptx")] == [True]
    asks = "#ifdef CUDART_VERSION\n#define V 5\n#else\n#define V 6\n#endif\n__global__ void k(int *x) { x[0] = V; }"
    assert run(fpcompare.own_case(asks, CASE), "--no-cpu")[0] == 5
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/vector_functions.h").write_text("#define SHADOWED\n")
    assert run(fpcompare.own_case(asks.replace("CUDART_VERSION", "SHADOWED"), CASE), "--no-cpu", "-I", "inc")[0] == 6
