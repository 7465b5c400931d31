"""`fpcompare nvcc`, sources given directly, and programs that were built without either."""

import shutil
import subprocess
from pathlib import Path

import pytest

# The device's answer is 1 if it fused the product, and 0 if not.
ALONE = r"""
#include <cstdio>
static __device__ double one = 1;
namespace { __global__ void square(double *r, double a) { *r = (a * a - one - 0x1p-29) * 0x1p60; } }
int NAME()
{
    double *r, host = -1;
    cudaMalloc(&r, 8);
    square<<<1, 1>>>(r, 1 + 0x1p-30);
    cudaMemcpy(&host, r, 8, cudaMemcpyDeviceToHost);
    printf("%g\n", host);
    return 0;
}
"""
# Both files have a private `scale`, a string, and the same template.
SHARED = r"""
#include <cstdio>
template <class T> __device__ __noinline__ T twice(T x) { return 2 * x; }
extern __constant__ double offset;
__device__ double helper(double x);
"""
HELPER = SHARED + r"""
static __device__ double scale = 10;
__constant__ double offset;
__device__ double helper(double x) { printf("helper\n"); return twice(x) * scale++ + offset + (exp(x * 1e-20) - 1) * 1e20; }
"""
CALLER = SHARED + r"""
static __device__ double scale = 1000;
static __global__ void kernel(double x) { printf("%g\n", helper(x) + twice(x) * scale++); }
int main()
{
    double half = 0.5;
    cudaMemcpyToSymbol(offset, &half, 8);
    kernel<<<1, 1>>>(3);
    return cudaDeviceSynchronize();
}
"""
EXEC = ["exec", "--device", "emulated"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def run(fpcompare, *words):
    subprocess.run(words, cwd=fpcompare.folder, env=fpcompare.environment(), check=True)


def printed(fpcompare, *words):
    return fpcompare(*EXEC, *words, status=0).stdout.split()


@pytest.mark.long
def test_make_with_separate_compilation_and_a_static_library(fpcompare):
    write(fpcompare.folder, {"helper.cu": HELPER, "caller.cu": CALLER, "Makefile": """
solver: caller.o libhelper.a
\t$(NVCC) -rdc=true caller.o -L. -lhelper -o $@
libhelper.a: helper.cu
\t$(NVCC) -rdc=true -lib $< -o $@
%.o: %.cu
\t$(NVCC) -dc -MD $<
"""})
    run(fpcompare, "make", f"NVCC={fpcompare.path} nvcc")
    made = {"solver", "caller.o", "caller.d", "libhelper.a"}
    assert {path.name for path in fpcompare.folder.iterdir()} == made | {"helper.cu", "caller.cu", "Makefile"}
    assert "fpcompare-" not in (fpcompare.folder / "caller.d").read_text()
    run(fpcompare, "strip", "solver")
    assert printed(fpcompare, "--", "./solver") == ["helper", "6060.5"]
    assert printed(fpcompare, "--side", "reference", "--", "./solver") == ["helper", "6063.5"]


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_launcher(fpcompare, nvcc):
    if not (Path(nvcc).resolve().parents[1] / "lib64" / "libcudart.so").exists():
        pytest.skip("CMake cannot link with NVIDIA's toolkit from PyPI")
    write(fpcompare.folder, {"part.cu": ALONE, "main.cpp": "int part(); int main() { return part(); }", "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.18)
project(solver CXX CUDA)
add_library(part SHARED part.cu)
target_compile_definitions(part PRIVATE NAME=part)
add_executable(solver main.cpp)
target_link_libraries(solver part)
"""})
    run(fpcompare, "cmake", "-B", "b", f"-DCMAKE_CUDA_COMPILER={nvcc}", f"-DCMAKE_CUDA_COMPILER_LAUNCHER={fpcompare.path}",
        "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared", "-DCMAKE_CUDA_ARCHITECTURES=80-real", "-DCMAKE_CUDA_COMPILER_WORKS=1")
    run(fpcompare, "cmake", "--build", "b")
    assert printed(fpcompare, "--", "b/solver") == ["1"]
    assert printed(fpcompare, "--nofma", "--", "b/solver") == ["0"]


@pytest.mark.long
def test_namesakes_keep_their_own_code_and_the_builds_own_flags_hold(fpcompare, nvcc):
    write(fpcompare.folder, {"a/x.cu": ALONE.replace("NAME", "first").replace("0x1p60;", "0x1p60 + 5;"),
                             "b/x.cu": ALONE.replace("NAME", "second") + "int first(); int main() { first(); second(); }"})
    fpcompare("nvcc", nvcc, "-t", "2", "-fmad=false", "a/x.cu", "b/x.cu", "-lcudart_static", status=0)
    assert printed(fpcompare, "--", "./a.out") == ["5", "0"]
    assert printed(fpcompare, "--side", "cpu", "--", "./a.out") == ["5", "0"]
    # By itself it finds NVIDIA's runtime, with or without a GPU.
    alone = subprocess.run(["./a.out"], cwd=fpcompare.folder, capture_output=True, text=True, check=True)
    assert alone.stdout.split() in (["5", "0"], ["-1", "-1"])


def test_other_commands_and_errors_are_nvccs(fpcompare):
    assert "Cuda compilation tools" in fpcompare("nvcc", "--version", status=0).stdout
    assert "nvcc fatal" in fpcompare("nvcc", "--no-such-option", status=1).stderr
    assert "no program" in fpcompare.error("nvcc", "x.cu", env={"FPCOMPARE_NVCC": "/absent"})


@pytest.mark.long
def test_sources_are_linked_and_their_names_stay_text(fpcompare):
    write(fpcompare.folder, {"$(touch x) `a`.cu": CALLER.replace("half = 0.5", "half = HALF + zero()") .replace(
        "int main", '#include <zero.h>\nint main'), "helper.cu": HELPER, "zero.c": "int zero(void) { return 0; }",
        "my headers/zero.h": 'extern "C" int zero();'})
    words = ["-I", "my headers", "-D", "HALF=(1 / 2.0)", "$(touch x) `a`.cu", "helper.cu", "zero.c"]
    assert printed(fpcompare, *words) == ["helper", "6060.5"]
    assert len(list(fpcompare.folder.iterdir())) == 4


def test_a_source_that_does_not_compile(fpcompare):
    write(fpcompare.folder, {"bad.cu": "int main()\n{\n    return absent;\n}\n"})
    message = fpcompare(*EXEC, "bad.cu", status=125).stderr
    assert message.startswith("fpcompare: cannot build bad.cu: bad.cu(3): error") and message.count("\n") == 1


@pytest.fixture(scope="module")
def plain(module_fpcompare, nvcc):
    """An object that nvcc built by itself."""
    write(module_fpcompare.folder, {"plain.cu": ALONE.replace("NAME", "main")})
    run(module_fpcompare, nvcc, "-c", "plain.cu")
    return module_fpcompare


def test_a_plain_object_runs_from_its_ptx(plain):
    plain("nvcc", "plain.o", "-o", "shared", status=0)
    assert printed(plain, "--", "./shared") == ["1"]
    assert "needs shared to be built with 'fpcompare nvcc'" in plain(*EXEC, "--fast-math", "--", "./shared", status=125).stderr


def test_a_static_runtime_is_told_what_to_do(plain, nvcc):
    run(plain, nvcc, "plain.o", f"-L{Path(nvcc).resolve().parents[1]}/lib", "-o", "static")
    result = plain(*EXEC, "--", "./static", status=125)
    assert "static reaches the GPU's driver by itself" in result.stderr and "-cudart shared" in result.stderr
    assert result.stdout == ""


@pytest.mark.long
@pytest.mark.parametrize("flags, status, text", [
    (["--no-compress"], 0, ""),
    (["-gencode", "arch=compute_80,code=sm_80"], 125, "holds machine code but no PTX"),
])
def test_other_fat_binaries(plain, nvcc, flags, status, text):
    run(plain, nvcc, "-c", *flags, "plain.cu", "-o", "other.o")
    plain("nvcc", "other.o", "-o", "other", status=0)
    assert text in plain(*EXEC, "--", "./other", status=status).stderr


@pytest.mark.parametrize("library, status, text", [("cublas", 125, "calls libcublas.so, a closed library"), ("ucp", 100, "")])
def test_a_library_that_reaches_the_driver(fpcompare, library, status, text):
    write(fpcompare.folder, {
        "library.c": """#include <dlfcn.h>
            int start(void) { return ((int (*)(int))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0); }""",
        "main.c": "int start(void); int main(void) { return start(); }"})
    run(fpcompare, "cc", "-shared", "-fPIC", "library.c", "-ldl", "-o", f"lib{library}.so")
    run(fpcompare, "cc", "main.c", "-L.", f"-l{library}", "-Wl,-rpath,.", "-o", "main")
    assert text in fpcompare(*EXEC, "--", "./main", status=status).stderr
