"""Users' CUDA files: compiling, binding, `list` and `init`."""

import os
import re
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest

SOURCE = """\
#include <cstdio>
typedef double real;
enum Mode { SLOW, FAST };
struct Step { float dt; int n; };
__constant__ double taps[2];
__constant__ const double fixed = 2;
__device__ double helper(double x) { return x; }
extern "C" __global__ void scale(real *x, real by, int n) { if (threadIdx.x < n) x[threadIdx.x] *= by + taps[0]; }
static __global__ void __launch_bounds__(64) advance(double2 *x, Step step, Mode) { x[threadIdx.x].x = step.dt; }
__global__ void twin(float *x) { x[threadIdx.x] = 1; }
__global__ void twin(double *x) { x[threadIdx.x] = 2; }
namespace ns {
template <class T> __global__ void fill(T *x, T value) { x[threadIdx.x] = value; }
template <int N> __global__ void unused(float *x) { x[0] = N; }
}
int main() { ns::fill<float><<<1, 1>>>(nullptr, 1); printf("}"); }
"""
START = 'source "k.cu"\nlocal d, f, one = array("d", "f64", 4, 1), array("f", "f32", 4), {grid = 1, block = 2}\n'
QUICK = ["--device", "emulated", "--reference", "none"]
DEVICE_ONLY = [*QUICK, "--no-cpu"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def device_arrays(fpcompare, *arguments, options=DEVICE_ONLY):
    fpcompare("run", *arguments, *options, "-o", "out.h5", status=0)
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        return {name: values[...].tolist() for name, values in dump["device"].items()}


@pytest.mark.parametrize("line, wanted", [
    ('launch("scale", one, f, 2, 4)', """argument 1 of scale is double *, but 'f' holds f32; make it "f64" on line 2"""),
    ('launch("scale", one, d, 2)', "takes 3 arguments (double *, double, int), but is given 2"),
    ('launch("scale", one, d, 2, 2.5)', "argument 3 of scale is int, but it is given 2.5, which is not whole"),
    ('launch("scale", one, d, 2, 2 ^ 31)', "does not fit"),
    ('launch("scale", one, d, d, 4)', "are the arguments in order?"),
    ('launch("sacle", one, d, 2, 4)', "has no kernel 'sacle'; did you mean 'scale'?"),
    ('launch("fill<double>", one, d, 2)', "did you mean 'ns::fill'?"),
    ('launch("ns::fill", one, d, 2)', '"ns::fill<double>"'),
    ('launch("twin", one, d)', '"(void (*)(double *x))twin"'),
    ('launch("helper", one, 1)', "has no kernel 'helper'"),
    ('launch("advance", one, d, struct{{"f32", 1}}, 0)', "the members given take 4 bytes"),
    ('launch("advance", one, d, struct{{"f64", 1}}, 0)', "reads an f32 at its byte 0"),
    ('launch("ns::fill<Step>", one, d, 0)', """pointer to a struct of 8 bytes, but 'd' holds f64; make it "f32\""""),
    ('launch("advance", {threads = 1}, d, struct{{"f32", 1}, {"i32", 1}}, 0)', "use --tpb 64"),
    ('constant("tap", 1) launch("scale", one, d, 2, 4)', "did you mean 'taps'?"),
    ('constant("taps", {1, 2, 3}) launch("scale", one, d, 2, 4)', "room for 2 of the 3 values"),
    ('constant("fixed", 1) launch("scale", one, d, 2, 4)', "declare it without const"),
])
def test_a_call_that_does_not_match_the_source_gets_its_line(fpcompare, tmp_path, line, wanted):
    write(tmp_path, {"k.cu": SOURCE, "c.lua": START + line})
    message = fpcompare.error("run", "c.lua", *DEVICE_ONLY)
    assert "c.lua:3: " in message and wanted in message


@pytest.mark.parametrize("files, wanted", [
    ({"src/k.cu": "\n__global__ void k() { oops(); }"}, 'src/k.cu:2: identifier "oops" is undefined'),
    ({"src/k.cu": '#include "../h.h"', "h.h": "\n\nint x = ;"}, "src/../h.h:3: expected an expression"),
    ({"src/k.cu": "int bins[BINS];"}, 'src/k.cu:1: identifier "BINS" is undefined; if it is a macro, give it with -D'),
    ({"src/k.cu": "#include <absent.h>"}, "src/k.cu:1: absent.h: No such file or directory; give the header's folder"),
])
def test_a_compile_error_names_the_users_file(fpcompare, tmp_path, files, wanted):
    write(tmp_path, files)
    assert fpcompare.error("list", "src/k.cu").startswith("fpcompare: " + wanted)


def test_a_missing_compiler_or_a_bad_arch_is_named(fpcompare, root):
    source = root / "kernels" / "decay.cu"
    assert "FPCOMPARE_NVCC is 'absent'" in fpcompare.error("list", source, env={"FPCOMPARE_NVCC": "absent"})
    assert "must look like sm_90" in fpcompare.error("list", source, "--arch", "90; true")
    assert "choose another --arch" in fpcompare.error("list", source, "--arch", "sm_10")


def test_list_gives_kernels_as_a_case_spells_them(fpcompare, tmp_path):
    texture = "__global__ void sample(float *x, cudaTextureObject_t t) { x[0] = tex1Dfetch<float>(t, 0); }\n"
    write(tmp_path, {"k.cu": SOURCE + texture})
    listed = fpcompare.json("list", "k.cu", status=0)
    assert [(kernel["name"], kernel["line"], kernel["supported"]) for kernel in listed["kernels"]] == [
        ("scale", 8, True), ("advance", 9, True), ("(void (*)(float*))twin", 10, True),
        ("(void (*)(double*))twin", 11, True), ("ns::fill<float>", 13, True), ("sample", 17, False)]
    assert listed["kernels"][0]["parameters"] == ["real *x", "real by", "int n"]
    assert listed["kernels"][4]["parameters"] == ["float* x", "float value"]
    assert "k.cu:17" in listed["kernels"][5]["reason"]
    assert [template["name"] for template in listed["templates"]] == ["ns::unused"]


def test_a_device_lambda_in_host_code_compiles(fpcompare, tmp_path):
    write(tmp_path, {"k.cu": "template <class F> __global__ void each(F f) { f(); }\n"
                             "void host() { each<<<1, 1>>>([] __device__() {}); }\n"})
    assert fpcompare("list", "k.cu", status=0).stdout.startswith("each<")


def test_init_writes_a_case_that_runs_from_odd_folders_and_replaces_nothing(fpcompare, tmp_path):
    folder = """a $HOME `b` "c" é\\"""
    write(tmp_path, {f"{folder}/k'(1).cu": '\ufeff#include <shift.h>\r\n' + SOURCE.replace("= 2; }", "= SHIFT; }"),
                     "in c;$/shift.h": "#define SHIFT (BASE + 1)\n"})
    command = ["init", f"{folder}/k'(1).cu", "-I", "in c;$", "-D", "BASE=max(1, 40)"]
    fpcompare(*command, status=0)
    case = tmp_path / folder / "k'(1).lua"
    text = case.read_text()
    assert "exists already" in fpcompare.error(*command) and case.read_text() == text
    case.write_text(re.sub(r'  launch\("(?!.*double\*\)\)twin).*\n', "", text))
    assert device_arrays(fpcompare, case, "--tpb", 64, "--set", "n=64")["x"][:2] == [41, 41]


def test_the_manuals_example_runs_and_catches_a_wrong_port(fpcompare, tmp_path, root):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (root / "docs" / "your-own-kernel.md").read_text(), re.S))
    write(tmp_path, {"diffuse.cu": blocks["cuda"]})
    for command in blocks["sh"].splitlines():
        fpcompare(*command.split("#")[0].split()[1:], status=0)
    u = np.random.default_rng(1).random(100)
    with h5py.File(tmp_path / "input.h5", "w") as first, h5py.File(tmp_path / "cpu.h5", "w") as last:
        first["u"] = u
        for _ in range(50):
            u = u + 0.25 * (np.roll(u, -1) - 2 * u + np.roll(u, 1))
        last["u"] = u
    write(tmp_path, {"diffuse.lua": blocks["lua"]})
    fpcompare("run", "diffuse.lua", status=0)
    assert fpcompare.json("run", "diffuse.lua", "--set", "nu=0.24", status=1)["cases"][0]["verdict"] == "unexplained"


def test_constants_structs_and_casts_reach_the_kernel(fpcompare, tmp_path):
    write(tmp_path, {"k.cu": SOURCE, "c.lua": START + """
        constant("taps", {0.5, 0})
        launch("scale", one, d, 2, 2)
        launch("advance", {grid = 1, block = 1}, d, struct{{"f32", 0.25}, {"i32", 1}}, 1)
        launch("(void (*)(float *x))twin", one, f)"""})
    assert device_arrays(fpcompare, "c.lua") == {"d": [0.25, 2.5, 1, 1], "f": [1, 1, 0, 0]}


FLUSHING = """\
__global__ void k(double *y, float *z, const double *x, const float *w)
{
    __shared__ float sum;
    y[0] = x[0] * 1e-15;
    y[1] = x[1] * 1e300;
    y[2] = x[1] > 0;
    y[3] = -x[1];
    y[4] = 3e-308;
    y[5] = atomicAdd(&y[4], -2.9e-308);
    atomicAdd(&y[6], x[0]);
    sum = w[0];
    atomicAdd(&sum, w[1]);
    z[0] = sum;
    z[1] = w[0] * 0.125f;
}
"""
FLUSHING_CASE = """
local y, z = array("y", "f64", 7), array("z", "f32", 2)
compare(y, z)
launch("k", {grid = 1, block = 1}, y, z,
       array("x", "f64", 2, {1e-300, 1e-310}), array("w", "f32", 2, {2 ^ -125, -1.75 * 2 ^ -126}))"""


@pytest.mark.parametrize("source", ["k.cu", "k.ptx"])
def test_ftz_flushes_inputs_results_and_atomics(fpcompare, tmp_path, source):
    write(tmp_path, {"k.cu": FLUSHING, "c.lua": f'source "{source}"' + FLUSHING_CASE})
    if source == "k.ptx":
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not on PATH")
        subprocess.run(["nvcc", "-ptx", "k.cu"], cwd=tmp_path, check=True)
    kept = [1e-300 * 1e-15, 1e-310 * 1e300, 1, -1e-310, 3e-308 - 2.9e-308, 3e-308, 1e-300]
    options = ["--reference", "none", "--no-cpu"]
    assert device_arrays(fpcompare, "c.lua", options=options) == {"y": kept, "z": [2.0 ** -128] * 2}
    assert device_arrays(fpcompare, "c.lua", "--ftz=f32", options=options) == {"y": kept, "z": [2.0 ** -128, 0]}
    assert device_arrays(fpcompare, "c.lua", "--ftz", options=options) == {
        "y": [0, 0, 0, -1e-310, 0, 3e-308, 1e-300], "z": [0, 0]}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_file_or_compiler_outlives_the_program(fpcompare, tmp_path, root, number):
    write(tmp_path, {"bin/nvcc": f'#!/bin/sh\nsleep 600 &\necho $! >>"{tmp_path}/pid"\nwait\n'})
    (tmp_path / "bin" / "nvcc").chmod(0o755)
    scratch, pid = tmp_path / "tmp", tmp_path / "pid"
    scratch.mkdir()
    environment = fpcompare.environment({"TMPDIR": scratch, "FPCOMPARE_NVCC": tmp_path / "bin" / "nvcc"})
    process = subprocess.Popen([fpcompare.path, "list", root / "kernels" / "decay.cu"], env=environment,
                               stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not (pid.exists() and pid.read_text()):
        assert process.poll() is None
        time.sleep(0.01)
    assert os.listdir(scratch)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert os.listdir(scratch) == []
    deadline = time.monotonic() + 30
    while any(os.path.exists(f"/proc/{child}/cwd") for child in pid.read_text().split()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
