"""What is said when the CUDA driver refuses, and that only `run` and `explain` need one. A stand-in takes the
driver's place: it computes nothing, and has 1 GB of which half is free."""

import re
import subprocess

import pytest

STAND_IN = r"""
#include <stdlib.h>
#include <string.h>
static int launches, fault;
static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
__attribute__((constructor)) static void loaded(void) { if (setting("FORBIDDEN")) _Exit(77); }
int cuInit(void) { return setting("START"); }
int cuGetErrorString(int result, const char **text) { *text = "a made-up error"; return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "stand-in"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute) { *value = attribute == 75 ? 9 : 0; return 0; }
int cuDeviceTotalMem_v2(size_t *size) { *size = 1000000000; return 0; }
int cuMemGetInfo_v2(size_t *available) { *available = 500000000; return 0; }
int cuFuncGetAttribute(int *value) { *value = 512; return 0; }
int cuEventElapsedTime(float *milliseconds) { *milliseconds = 1; return 0; }
/* As in the driver, a fault shows in a later call, and in every call from then on. */
int cuLaunchKernel(void) { int result = fault; if (++launches == 2) fault = setting("FAULT"); return result; }
int cuEventRecord(void) { return fault; }
int cuStreamQuery(void) { return fault; }
int cuEventQuery(void) { return setting("QUERY"); }
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory, root):
    """The environment in which the program finds the stand-in."""
    folder = tmp_path_factory.mktemp("driver")
    symbols = map("".join, re.findall(r'X\((cu\w+), "(\w*)"', (root / "src" / "device" / "driver.h").read_text()))
    rest = "".join(f"int {symbol}(void) {{ return 0; }}\n" for symbol in symbols if symbol + "(" not in STAND_IN)
    (folder / "driver.c").write_text(STAND_IN + rest)
    subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], cwd=folder, check=True)
    return {"LD_LIBRARY_PATH": folder}


THREE_LAUNCHES = 'launch("k", {threads = 1})\nlaunch("k", {threads = 2})\nlaunch("k", {threads = 3})'


@pytest.mark.parametrize("script, options, settings, words", [
    ('array("y", "u8", {2e9}, function(i) assert(i < 1e6) return 0 end)', [], {}, "stand-in has 1 GB in all"),
    ('array("y", "u8", {6e8})', [], {}, "take 0.6 GB, and the stand-in has 0.5 GB free"),
    ("", ["--device", "gpu:1"], {"CUDA_VISIBLE_DEVICES": 1}, "CUDA_VISIBLE_DEVICES leaves 1"),
    ("", ["--tpb", 1024], {}, "can have at most 512 threads"),
    ("", [], {"FAULT": 700}, "c.lua:4: k faulted on the GPU"),
    ("", [], {"QUERY": 700}, "c.lua:3: k faulted on the GPU"),
    ("", [], {"QUERY": 702}, "drives a display"),
    ("", [], {"QUERY": 600, "FPCOMPARE_GPU_SECONDS": 0.1}, "c.lua:3: k has not ended on the GPU"),
], ids=["total", "free", "index", "block", "later fault", "first fault", "watchdog", "endless"])
def test_what_the_driver_refuses_is_named(fpcompare, tmp_path, driver, script, options, settings, words):
    (tmp_path / "k.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }")
    (tmp_path / "c.lua").write_text(f'source "k.ptx" compare(array("x", "f64", {{1}}, 1))\n{script}\n{THREE_LAUNCHES}')
    assert words in fpcompare.error("run", "c.lua", "--no-cpu", *options, env=driver | settings)
    assert not list(tmp_path.rglob("*.h5"))


def test_a_gpu_that_fails_is_not_emulated(fpcompare, driver):
    command = ["run", "decay", "--no-cpu"]
    broken, absent = (driver | {"START": result} for result in [803, 100])
    assert "the CUDA driver cannot start" in fpcompare.error(*command, env=broken)
    assert fpcompare.json(*command, env=absent, status=0)["cases"][0]["device"]["kind"] == "emulated"
    assert "CUDA_VISIBLE_DEVICES" in fpcompare.error(*command, "--device", "gpu", env=absent | {"CUDA_VISIBLE_DEVICES": ""})


def test_only_running_needs_cuda(fpcompare, root, driver):
    bare = driver | {"FORBIDDEN": 1, "FPCOMPARE_NVCC": "/nonexistent"}
    a, b = root / "data" / "gpu-lbm.h5", root / "data" / "gpu-lbm.nofma.h5"
    for status, *command in [(1, "diff", a, b), (0, "report", a), (0, "hist", a), (1, "ulp", 1, 2)]:
        assert fpcompare(*command, env=bare, status=status).stdout
    assert "cannot run nvcc" in fpcompare.error("run", "decay", "--device", "emulated", env=bare)
    fpcompare("run", "decay", env=bare, status=77)
