"""`exec`: its sides and options, and every way in which a program can end."""

import os
import re
import resource
import signal
import subprocess
import time
from fractions import Fraction
from pathlib import Path

import pytest

SOURCE = r"""
#include <cooperative_groups.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

__global__ void compute(double *r, double a, double b, float tiny, float three)
{
    r[0] = a * a - b;
    r[1] = exp(a * 1e-20) - 1;
    r[2] = tiny * 0.5f;
    r[3] = tiny * 1e38f / three;
    r[4] = r[4] * 0.5;
}
static __global__ void count(int *n) { ++*n; }
__global__ void spin(volatile long long *n) { for (long long i = 0; i < 1ll << 60; i++) *n = i; }
__global__ void unknown(int *n) { asm volatile("pmevent 1;\n mov.u32 %0, %%envreg7;" : "=r"(*n)); }

__global__ void gather() { cooperative_groups::this_grid().sync(); }
__device__ int variable = 5;

int counted(int times)
{
    int *n, result = -1;
    if (cudaError_t error = cudaMalloc(&n, 8))
        return -error;
    cudaMemset(n, 0, 8);
    while (times-- > 0)
        count<<<1, 1>>>(n);
    cudaMemcpy(&result, n, 4, cudaMemcpyDeviceToHost);
    return result;
}

void ready() { printf("%d\n", getpid()); fflush(stdout); }

int main(int argc, char **argv)
{
    auto is = [&](const char *mode) { return strcmp(argv[1], mode) == 0; };
    double *r, host[5] = {0, 0, 0, 0, 0x1p-1022};
    int number;
    if (is("arguments"))
        for (int i = 2; i < argc; i++)
            printf("[%s]", argv[i]);
    if (is("fork")) {
        if (fork() == 0)
            return printf("before %d\n", counted(2)), 0;
        wait(nullptr);
        printf("parent %d\n", counted(3));
        fflush(stdout);
        if (fork() == 0)
            return printf("after %d\n", counted(2)), 0;
        wait(nullptr);
        return printf("parent %d\n", counted(4)), 0;
    }
    if (is("arguments") || cudaMalloc(&r, sizeof host))
        return 7;
    if (is("compute")) {
        cudaMemcpy(r, host, sizeof host, cudaMemcpyHostToDevice);
        compute<<<1, 1>>>(r, 1 + 0x1p-30, 1, 0x1p-126f, 2.9f);
        cudaMemcpy(host, r, sizeof host, cudaMemcpyDeviceToHost);
        for (double value : host)
            printf("%a\n", value);
    }
    while (is("count") && scanf("%d", &number) == 1)
        printf("%d\n", counted(number));
    if (is("gather"))
        gather<<<2, 1>>>(), puts(cudaGetErrorName(cudaDeviceSynchronize()));
    if (is("full-grid")) {
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, gather, atoi(argv[2]), 0);
        cudaLaunchCooperativeKernel((void *)gather, 132 * number, atoi(argv[2]), nullptr);
        puts(cudaGetErrorName(cudaDeviceSynchronize()));
    }
    if (int *shared; is("beside") && cudaMallocManaged(&shared, 4) == cudaSuccess) {
        count<<<1, 1>>>(shared);
        __sync_fetch_and_add(shared, 10);
        cudaDeviceSynchronize();
        printf("%d\n", *shared);
    }
    if (is("reset")) {
        cudaMemcpyToSymbol(variable, &argc, 4);
        cudaDeviceReset();
        cudaMemcpyFromSymbol(&number, variable, 4);
        printf("%d %d %s\n", number, counted(2), cudaGetErrorName(cudaFree(r)));
    }
    if (is("crash"))
        ready(), abort();
    if (is("bad-pointer"))
        cudaMemcpy(r, (void *)64, 8, cudaMemcpyHostToDevice);
    if (is("lacking"))
        printf("so far\n"), cudaIpcGetMemHandle(nullptr, r), printf("ignored\n");
    if (is("unknown"))
        unknown<<<1, 1>>>((int *)r), cudaDeviceSynchronize(), printf("ignored\n");
    if (is("spin") || is("leave-spinning"))
        spin<<<1, 1>>>((long long *)r);
    if (is("spin"))
        ready(), cudaDeviceSynchronize();
    if (is("save")) {
        static volatile sig_atomic_t is_asked;
        signal(SIGTERM, [](int) { is_asked = 1; });
        for (ready(); !is_asked;)
            usleep(1000);
        sleep(4);
        printf("saved %d\n", counted(2));
    }
    if (is("wild"))
        count<<<1, 1>>>(nullptr), puts(cudaGetErrorName(cudaDeviceSynchronize()));
    if (is("deaf"))
        signal(SIGTERM, SIG_IGN);
    if (is("sleep") || is("deaf") || (is("daemon") && fork() == 0 && setsid() && fork() == 0))
        ready(), pause();
    return 0;
}
"""
EXEC = ["exec", "--device", "emulated"]


@pytest.fixture(scope="module")
def built(module_fpcompare):
    (module_fpcompare.folder / "p.cu").write_text(SOURCE)
    module_fpcompare("nvcc", "p.cu", "-o", "p", status=0)
    (module_fpcompare.folder / "p.cu").unlink()
    return module_fpcompare


def computed(built, *options):
    return [float.fromhex(line) for line in built(*EXEC, *options, "--", "./p", "compute", status=0).stdout.split()]


def start(built, *words, **options):
    """Returns fpcompare's process, and the id that the program prints when it is ready."""
    process = subprocess.Popen([built.path, *EXEC, *words], cwd=built.folder, env=built.environment(), text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
    return process, int(process.stdout.readline())


def is_gone(process_id):
    return not Path(f"/proc/{process_id}").exists()


A = 1 + 2.0**-30
FUSED, ROUNDED = float(Fraction(A) ** 2 - 1), A * A - 1


def test_the_device_fuses_unless_told_not_to(built):
    assert FUSED != ROUNDED
    assert computed(built)[:3] == [FUSED, 0, 2.0**-127]
    assert computed(built, "--nofma")[0] == ROUNDED


def test_the_cpu_side_does_not_fuse(built):
    assert computed(built, "--side", "cpu")[:2] == [ROUNDED, 0]


@pytest.mark.parametrize("options", [[], ["--precision", "512"]])
def test_the_reference_gets_through_math_functions(built, options):
    assert computed(built, "--side", "reference", *options)[:2] == [FUSED, A * 1e-20]


def test_double_double_is_a_reference_too(built):
    assert computed(built, "--side", "reference", "--reference", "dd")[1] == pytest.approx(1e-20, rel=1e-8, abs=0)


def test_flushing(built):
    assert computed(built, "--ftz=f32")[2::2] == [0, 2.0**-1023]
    assert computed(built, "--ftz")[2::2] == [0, 0]


def test_fast_math_flushes_and_divides_roughly(built):
    fast, plain = computed(built, "--fast-math"), computed(built)
    assert fast[2] == 0 and fast[3] == pytest.approx(plain[3], rel=1e-6)


def test_arguments_and_status_are_the_programs(built):
    result = built(*EXEC, "--", "./p", "arguments", "--help", "--", "a b", "", status=7)
    assert (result.stdout, result.stderr) == ("[--help][--][a b][]", "")


def test_standard_input(built):
    assert built(*EXEC, "--", "./p", "count", input="3 5", status=0).stdout == "3\n5\n"


def test_a_script_may_run_several_programs_at_once(built):
    script = "echo 300 | ./p count & echo 300 | ./p count; wait; echo 2 | ./p count"
    assert built(*EXEC, "--", "sh", "-c", script, status=0).stdout.split() == ["300", "300", "2"]


def test_a_child_may_use_cuda_only_if_its_parent_has_not(built):
    assert built(*EXEC, "--", "./p", "fork", status=0).stdout == "before 2\nparent 3\nafter -3\nparent 4\n"


def test_no_call_of_cuda(built):
    assert built(*EXEC, "--", "true", status=0).stderr == "fpcompare: true never called CUDA\n"


@pytest.mark.parametrize("mode, number", [("crash", signal.SIGABRT), ("bad-pointer", signal.SIGSEGV)])
def test_a_crash(built, mode, number):
    result = built(*EXEC, "--", "./p", mode, status=128 + number,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    assert f"fpcompare: p was killed by signal {number:d}" in result.stderr


def test_a_grid_cannot_synchronise_in_an_ordinary_launch(built):
    assert built(*EXEC, "--", "./p", "gather", status=0).stdout == "cudaErrorLaunchFailure\n"


@pytest.mark.long
@pytest.mark.parametrize("threads", [32, 1024])
def test_a_grid_that_fills_the_device_can_synchronise(built, threads):
    assert built(*EXEC, "--", "./p", "full-grid", threads, status=0).stdout == "cudaSuccess\n"


def test_the_host_may_update_a_managed_counter_beside_a_kernel(built):
    assert built(*EXEC, "--", "./p", "beside", status=0).stdout == "11\n"


def test_a_reset_frees_memory_and_restores_variables(built):
    assert built(*EXEC, "--", "./p", "reset", status=0).stdout == "5 2 cudaErrorInvalidValue\n"


def test_a_lacking_call_is_named_with_its_line(built):
    result = built(*EXEC, "--", "./p", "lacking", status=125)
    line = next(i for i, text in enumerate(SOURCE.split("\n"), 1) if "cudaIpcGetMemHandle" in text)
    assert result.stdout == "so far\n"
    assert result.stderr.startswith(f"fpcompare: p.cu:{line}: the program uses cudaIpcGetMemHandle,")


def test_an_unknown_instruction_is_our_error(built):
    result = built(*EXEC, "--", "./p", "unknown", status=125)
    assert result.stdout == "" and re.match(r"fpcompare: p.cu:\d+: .*does not support", result.stderr)


@pytest.mark.parametrize("mode", ["sleep", "spin", pytest.param("deaf", marks=pytest.mark.long)])
def test_a_hang_ends_at_the_timeout(built, mode):
    result = built(*EXEC, "--force", "--timeout", "1", "--", "./p", mode, status=125)
    assert "p was stopped after 1 s" in result.stderr
    assert result.stdout == "" or is_gone(int(result.stdout))


@pytest.mark.parametrize("mode", ["sleep", "spin"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption(built, mode, number):
    process, program = start(built, "--force", "--", "./p", mode, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    process.send_signal(number)
    assert "p was interrupted" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number and is_gone(program)


@pytest.mark.long
def test_a_program_that_catches_the_signal_may_save_its_state(built):
    process, _ = start(built, "--", "./p", "save")
    process.terminate()
    assert process.communicate(timeout=60)[0] == "saved 2\n" and process.returncode == 0


def test_one_programs_fault_is_not_the_nexts(built):
    script = "./p wild; echo 2 | ./p count"
    assert built(*EXEC, "--", "sh", "-c", script, status=0).stdout.split() == ["cudaErrorIllegalAddress", "2"]


def test_nothing_outlives_a_killed_fpcompare(built):
    process, program = start(built, "--", "sh", "-c", "./p sleep; true")
    process.kill()
    process.communicate(timeout=60)
    deadline = time.monotonic() + 60
    while not is_gone(program) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert is_gone(program)


def test_a_daemon_is_ended(built):
    result = built(*EXEC, "--", "./p", "daemon", status=0)
    assert "p left 1 process running" in result.stderr
    assert result.stdout == "" or is_gone(int(result.stdout))


def test_a_kernel_ends_with_its_program(built):
    assert built(*EXEC, "--force", "--", "./p", "leave-spinning", status=0, timeout=60).stderr == ""


@pytest.mark.long
def test_launches_take_flat_memory(built):
    def peak_kilobytes(launches):
        process = subprocess.Popen([built.path, *EXEC, "--", "./p", "count"], cwd=built.folder, env=built.environment(),
                                   text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdin.write(str(launches))
        process.stdin.close()
        assert process.stdout.read() == f"{launches}\n"
        return os.wait4(process.pid, 0)[2].ru_maxrss

    assert peak_kilobytes(1_000_000) < peak_kilobytes(1000) + 2000


@pytest.mark.parametrize("words, message", [
    ([], "no program given"),
    (["./p"], "a command goes after '--'"),
    (["p.cu", "256"], "the program's arguments go after '--'"),
    (["absent.cu"], "absent.cu: No such file"),
    (["--", "./absent"], "cannot run ./absent: No such file"),
    (["--side", "left", "--", "./p"], "--side wants device, cpu or reference"),
    (["--side", "reference", "--reference", "none", "--", "./p"], "needs a reference"),
    (["--timeout", "soon", "--", "./p"], "--timeout wants a number of seconds"),
    (["--tpb", "32", "--", "./p"], "exec has no option --tpb"),
    (["--json", "--", "./p"], "no --json"),
])
def test_our_errors_exit_125(built, words, message):
    result = built("exec", *words, status=125)
    assert message in result.stderr and result.stderr.count("\n") == 1
