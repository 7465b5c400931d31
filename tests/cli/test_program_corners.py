"""Whole programs that are right although they look wrong, or whose parts are easy to mistake."""

import json
import subprocess

import pytest

SOURCE = r"""
#include <cstdio>
#include <cstring>
#include <mma.h>
using namespace nvcuda::wmma;

__global__ void count(int *n) { atomicAdd_system(n, 1); }
__global__ void announce(volatile int *flag) { flag[1] = 42; __threadfence_system(); flag[0] = 1; }
__global__ void scale(float *x) { x[0] = x[0] * 1.1f + 1; }
__global__ void pair(float *to, const float *from) { to[0] = from[0] * 1.1f; }
__global__ void leave_early(float *out, int n)
{
    __shared__ float tile[64];
    int t = threadIdx.x;
    if (t >= n) {
        out[t] = 0;
        return;
    }
    tile[t] = t * 0.1f;
    __syncthreads();
    out[t] = tile[n - 1 - t];
}
__global__ void multiply(float *c, const half *a, int depth, bool takes_sine)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, takes_sine ? sinf(0.0f * depth) : 0.0f);
    for (int k = 0; k < depth; k += 16) {
        load_matrix_sync(left, a + k, 64); // reads
        load_matrix_sync(right, a + k, 64);
        mma_sync(sum, left, right, sum); // multiplies
    }
    store_matrix_sync(c, sum, 16, mem_row_major);
}
__global__ void load_rows(unsigned *out, int pitch)
{
    __shared__ __align__(16) char rows[1024];
    unsigned row = __cvta_generic_to_shared(rows + threadIdx.x * pitch), word;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(word) : "r"(row));
    out[threadIdx.x] = word;
}

int main(int, char **argv)
{
    auto is = [&](const char *mode) { return strcmp(argv[1], mode) == 0; };
    int *shared;
    float *x, host[256];
    cudaMalloc(&x, sizeof host);
    cudaMemset(x, 0, sizeof host);
    if (is("atomics")) {
        cudaMallocManaged(&shared, atoi(argv[2]));
        count<<<1, 32>>>(shared);
        __atomic_fetch_add(shared, 100, __ATOMIC_RELAXED);
        cudaDeviceSynchronize();
        printf("counted %d\n", *shared);
    }
    if (is("poll")) {
        cudaHostAlloc(&shared, 1 << 16, cudaHostAllocMapped);
        announce<<<1, 1>>>(shared);
        while (!*(volatile int *)shared)
            continue;
        printf("heard %d\n", shared[1]);
    }
    if (is("pool") || is("steps")) {
        for (int at : {0, 100, 200, is("steps") ? 50 : 0})
            scale<<<1, 1>>>(x + at);
        pair<<<1, 1>>>(x + 100, x);
    }
    if (is("early"))
        leave_early<<<1, 64>>>(x, 40);
    if (is("refused")) {
        void *arguments[] = {&x};
        printf("%s\n", cudaGetErrorName(cudaLaunchCooperativeKernel((void *)scale, 1 << 20, 1024, arguments)));
        scale<<<1, 1>>>(x);
    }
    if (is("tensor")) {
        half *a, values[16 * 64];
        for (half &value : values)
            value = float(drand48());
        cudaMalloc(&a, sizeof values);
        cudaMemcpy(a, values, sizeof values, cudaMemcpyHostToDevice);
        multiply<<<1, 32>>>(x, a, atoi(argv[2]), true);
        double exact = 0;
        for (int k = 0; k < 64; k++)
            exact += double(float(values[k])) * float(values[64 + k]);
        cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
        printf("%a %a\n", host[1], float(exact));
    }
    if (is("rows"))
        load_rows<<<1, 32>>>((unsigned *)x, atoi(argv[2]));
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
}
"""
EMULATED = ["--device", "emulated"]


@pytest.fixture(scope="module")
def built(module_fpcompare):
    (module_fpcompare.folder / "p.cu").write_text(SOURCE)
    module_fpcompare("nvcc", "-arch=sm_90", "p.cu", "-o", "p", status=0)
    return module_fpcompare


def study(built, *words, command="run", status=0):
    return json.loads(built(command, *EMULATED, "--json", "--", *words, status=status).stdout)["cases"][0]


def line_of(mark):
    return next(number for number, line in enumerate(SOURCE.splitlines(), 1) if mark in line)


@pytest.mark.parametrize("command, size", [("exec", 1 << 20), ("run", 4), ("run", 1 << 20)])
def test_the_host_may_use_atomics_beside_a_kernels(built, command, size):
    ran = built(command, *EMULATED, "--", "./p", "atomics", size, status=0)
    assert "counted 132" in ran.stdout + ran.stderr


def test_the_host_may_poll_a_flag_in_large_mapped_memory(built):
    assert built("exec", *EMULATED, "--timeout", 60, "--", "./p", "poll", status=0).stdout == "heard 42\n"


@pytest.mark.parametrize("mode, names", [("pool", ["x:from", "x:to"]), ("steps", ["x"])])
def test_a_pool_is_split_and_an_array_that_is_stepped_through_is_not(built, mode, names):
    assert [array["name"] for array in study(built, "./p", mode)["arrays"]] == names


def test_a_launch_that_returns_its_error_has_not_failed_unnoticed(built):
    ran = built("run", *EMULATED, "--", "./p", "refused", status=0)
    assert "cudaErrorCooperativeLaunchTooLarge" in ran.stderr and "never asked" not in ran.stdout


def test_an_early_return_is_no_defect_where_there_is_only_optimised_ptx(built, nvcc):
    subprocess.run([nvcc, "-arch=sm_90", "-lineinfo", "-cudart", "shared", "p.cu", "-o", "plain"], cwd=built.folder, check=True)
    assert any("only a -G build could tell" in note for note in study(built, "./plain", "early")["notes"])
    assert not any("barrier" in note for note in study(built, "./p", "early")["notes"])


def test_watching_says_that_it_lacks_a_gpu(built):
    ran = built("record", "--watch", "--", "true", status=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "--watch needs a GPU" in ran.stderr


def test_the_reference_of_a_tensor_product_is_exact(built):
    product, exact = built("exec", "--side", "reference", "--", "./p", "tensor", 64, status=0).stdout.split()
    assert product == exact


def test_explain_names_tensor_cores_and_not_the_math_function_beside_them(built):
    case = study(built, "./p", "tensor", 64, command="explain")
    assert [(cause["cause"], cause["lines"]) for cause in case["causes"]] == [("tensor-cores", [line_of("// multiplies")])]
    assert case["verdict"] == "rounding" and any("may not be bit-exact" in note for note in case["notes"])


def test_a_fragment_that_is_loaded_from_past_its_array_is_found(built):
    cause = study(built, "./p", "tensor", 80, status=1)["causes"][0]
    assert cause["cause"] == "out-of-bounds" and line_of("// reads") in cause["lines"]


@pytest.mark.parametrize("pitch, faults", [(16, False), (24, True)])
def test_the_rows_of_ldmatrix_must_be_aligned(built, pitch, faults):
    assert ("misaligned" in built("exec", *EMULATED, "--", "./p", "rows", pitch, status=0).stderr) == faults


@pytest.mark.parametrize("folder, status", [("mine", 1), ("site-packages", 0)])
def test_an_unset_variable_is_a_defect_in_the_users_kernels_and_not_in_a_librarys(fpcompare, folder, status):
    (fpcompare.folder / folder).mkdir()
    (fpcompare.folder / folder / "tile.h").write_text("""
        __global__ void tile(float *x) { float items[2]; items[0] = 2; x[threadIdx.x] = items[0] + items[1]; }""")
    (fpcompare.folder / "p.cu").write_text(f"""
        #include "{folder}/tile.h"
        int main() {{
            float *x, host[3];
            cudaMalloc(&x, 16);
            tile<<<1, 4>>>(x);
            cudaMemcpy(host, x, 12, cudaMemcpyDeviceToHost);
        }}""")
    assert ("uninitialized" in fpcompare("run", *EMULATED, "p.cu", status=status).stdout) == bool(status)
