"""The first launch at which two runs part, on fpcompare's own runtime; and the recordings from a real GPU."""

import json
import subprocess
from pathlib import Path

import h5py
import pytest

SOURCE = r'''#include <cstdlib>
__global__ void start(float *u, float step) { u[threadIdx.x + 64 * blockIdx.x] = 1 / (step + threadIdx.x + blockIdx.x); }
__global__ void square(float *u) { float &x = u[threadIdx.x + 64 * blockIdx.x]; x = x * x + 0.1f; }
__global__ void total(float *sum, const float *u) { atomicAdd(sum, u[threadIdx.x + 64 * blockIdx.x] * (blockIdx.x % 7)); }
int main(int, char **argv)
{
    float *u, *sum, first = atof(argv[2]);
    cudaMalloc(&u, 4096 * sizeof *u);
    cudaMalloc(&sum, sizeof *sum);
    cudaMemcpy(sum, &first, sizeof first, cudaMemcpyHostToDevice);
    start<<<64, 64>>>(u, atof(argv[1]));
    square<<<64, 64>>>(u); // SQUARE
    for (int i = 0; i < atoi(argv[3]); i++)
        total<<<64, 64>>>(sum, u);
    cudaMemcpy(&first, sum, sizeof first, cudaMemcpyDeviceToHost);
}
'''
EMULATED = ["--device", "emulated"]


@pytest.fixture(scope="module")
def program(module_fpcompare):
    (module_fpcompare.folder / "sums.cu").write_text(SOURCE)
    module_fpcompare("nvcc", "sums.cu", "-o", "sums", status=0)
    module_fpcompare("record", *EMULATED, "-o", "usual.h5", "--", "./sums", 3, 0, 1, status=0)
    return module_fpcompare


def against_usual(program, *options, arguments=(3, 0, 1), status=1):
    program("record", *EMULATED, *options, "-o", "other.h5", "--", "./sums", *arguments, status=0)
    return program.json("diff", "usual.h5", "other.h5", status=status)["first_difference"]


def test_equal_runs_are_equal(program):
    assert against_usual(program, status=0) is None


def test_a_flag_parts_the_runs_at_the_first_kernel_that_it_changes(program):
    found = against_usual(program, "--nofma")
    assert (found["launch"], found["kernel"], found["array"], found["inputs_equal"]) == (2, "square", "u", True)
    assert "SQUARE" in SOURCE.splitlines()[found["line"] - 1]
    assert [found["gap"][key] for key in ["type", "type_is_guessed", "count", "ulp"]] == ["f32", False, 4096, 1]


@pytest.mark.parametrize("arguments, launch, unlike", [((4, 0, 1), 1, "numbers"), ((3, 5, 1), 3, "array")])
def test_unlike_inputs_are_not_blamed_on_the_kernel(program, arguments, launch, unlike):
    found = against_usual(program, arguments=arguments)
    assert (found["launch"], found["inputs_equal"], found["unlike_input"]) == (launch, False, unlike)


def test_a_longer_run_parts_where_the_shorter_ends(program):
    found = against_usual(program, arguments=(3, 0, 2))
    assert (found["kind"], found["launch"], found["kernel"], found["kernel_b"]) == ("kernels", 4, None, "total")


def test_repeat_finds_the_atomic_sum(program):
    text = program("run", *EMULATED, "--repeat", 4, "--", "./sums", 3, 0, 1, status=0).stdout
    assert "part at launch 3 of 3" in text and "equal, so the difference arises in this kernel" in text


def test_recordings_take_no_tolerance_and_no_other_kind_of_file(program):
    assert "--ulp does not apply" in program.error("diff", "usual.h5", "usual.h5", "--ulp", 4)
    assert "sums.cu is none" in program.error("diff", "sums.cu", "usual.h5")


def test_a_damaged_log_is_refused(program):
    (program.folder / "damaged.h5").write_bytes((program.folder / "usual.h5").read_bytes())
    with h5py.File(program.folder / "damaged.h5", "r+") as file:
        file["launches"][8:16] = 255
    assert "damaged" in program.error("diff", "usual.h5", "damaged.h5")


def marked_line(root, name, mark):
    lines = (root / "tests/frameworks" / name).read_text().splitlines()
    return name, next(number for number, line in enumerate(lines, 1) if line.endswith(mark))


@pytest.mark.parametrize("recording, source", [("cuda", "heat.cu"), ("openacc", "heat.f90"), ("cupy", "heat_cupy.py"),
                                               ("numba", "heat_numba.py"), ("triton", "heat_triton.py")])
def test_the_race_in_each_language_is_found_at_its_line(fpcompare, root, recording, source):
    (case,) = fpcompare.json("run", *EMULATED, root / f"data/recordings/{recording}.h5", status=1)["cases"]
    (race,) = case["causes"]
    assert race["cause"] == "data-race"
    assert marked_line(root, source, "RACE") in {(Path(line["file"]).name, line["line"]) for line in race["source"]}


@pytest.mark.parametrize("framework, kernel", [("torch", "indexFuncLargeIndex"), ("jax", "scatter")])
def test_a_frameworks_runs_part_at_its_atomic_sum(fpcompare, root, framework, kernel):
    runs = [root / f"data/recordings/{framework}-{run}.h5" for run in "ab"]
    found = fpcompare.json("diff", *runs, status=1)["first_difference"]
    assert kernel in found["kernel"] and found["inputs_equal"] is not False
    assert (found["file"], found["line"]) == marked_line(root, f"scatter_{framework}.py", "ATOMIC")
    assert (found["array"], found["gap"]["type"], found["gap"]["count"]) == ("sums", "f32", 16)


def test_jax_has_kernels_of_both_kinds(fpcompare, root):
    (case,) = fpcompare.json("run", *EMULATED, root / "data/recordings/jax-a.h5", status=0)["cases"]
    kernels = {kernel["name"]: kernel for kernel in case["kernels"]}
    assert kernels["stream_executor::gpu::DelayKernel"]["opaque"]
    assert 0.5 < kernels["wrapped_tanh"]["own_error"]["max_ulp"] < 8


def test_a_toolkit_that_has_dropped_the_card_gets_advice(fpcompare, nvcc):
    if "compute_70" in subprocess.run([nvcc, "--list-gpu-arch"], capture_output=True, text=True, check=True).stdout:
        pytest.skip("this nvcc still compiles for sm_70")
    assert "an nvcc of CUDA 12 in FPCOMPARE_NVCC" in fpcompare.error("run", "decay", *EMULATED, "--arch", "sm_70")


def test_each_rank_has_a_dump_and_report_merges_their_folder(program):
    cases = []
    for rank, step in [(0, 3), (1, 1e-3), (10, 7)]:
        result = program("run", *EMULATED, "--json", "-o", "ranks/", "--", "./sums", step, 0, 1, status=0,
                         env={"OMPI_COMM_WORLD_SIZE": 11, "OMPI_COMM_WORLD_RANK": rank})
        cases.append(json.loads(result.stdout)["cases"][0])
    (merged,) = program.json("report", "ranks", status=0)["cases"]
    assert [(rank["rank"], rank["dump"]) for rank in merged["ranks"]] == [
        (rank, f"ranks/sums.emulated.rank{rank}.h5") for rank in (0, 1, 10)]
    (array,) = merged["merged_arrays"]
    errors = [case["arrays"][0]["device"]["max_ulp"] for case in cases]
    assert (array["name"], array["stats"]["count"], array["stats"]["max_ulp"]) == ("sum", 3, max(errors))
    assert array["worst_rank"] == (0, 1, 10)[errors.index(max(errors))]
    text = program("report", "ranks", "--ulp", (min(errors) + max(errors)) // 2, status=1).stdout
    assert "3 ranks, merged" in text and f"The worst is rank {array['worst_rank']}:" in text


@pytest.mark.long
def test_a_budget_finds_a_large_programs_arrays_and_types_from_a_sample(fpcompare):
    (fpcompare.folder / "large.cu").write_text(r'''
        __global__ void step(void *u, void *last) {
            float &x = ((float *)u)[threadIdx.x + 256 * blockIdx.x];
            x = x * 0.7f + 0.1f;
            if (blockIdx.x == 1001 && threadIdx.x == 0) *(int *)last += 1;
        }
        static char host[1 << 21];
        int main() {
            void *u, *last;
            cudaMalloc(&u, sizeof host), cudaMemset(u, 0, sizeof host);
            cudaMalloc(&last, 4), cudaMemset(last, 0, 4);
            for (int i = 0; i < 17; i++) step<<<2048, 256>>>(u, last);
            cudaMemcpy(host, u, sizeof host, cudaMemcpyDeviceToHost), cudaMemcpy(host, last, 4, cudaMemcpyDeviceToHost);
        }''')
    result = fpcompare("run", *EMULATED, "--json", "--budget", 0.2, "--reference", "dd", "large.cu", status=0)
    arrays = {array["name"]: (array["type"], array["shape"]) for array in json.loads(result.stdout)["cases"][0]["arrays"]}
    assert arrays.keys() == {"u", "last"} and arrays["u"] == ("f32", [1 << 19])
