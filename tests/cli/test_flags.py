"""Flags in nvcc's own variables, and the names of dumps."""

import h5py
import numpy as np
import pytest

SOURCE = """\
__global__ void k(float *y, const float *x)
{
    float a = x[threadIdx.x];
    float *row = y + 5 * threadIdx.x;
    row[0] = a * a - OFFSET;
    row[1] = a * 1e-39f;
    row[2] = 7 / a;
    row[3] = sqrtf(a);
    row[4] = sinf(100 * a);
}
"""
CASE = """define("OFFSET", 1.5)
launch("k", {grid = 1, block = 256}, array("y", "f32", {256, 5}), array("x", "f32", 256, uniform(1, 2, 1)))"""
FMA, FTZ, DIVISION, SQRT, SINE = range(5)


def run(fpcompare, *options, **env):
    case = fpcompare.json("run", "own.lua", "--device", "emulated", *options, env=env)["cases"][0]
    with h5py.File(fpcompare.folder / case["dump"]) as dump:
        assert dump.attrs["nvcc_flags"].decode() == case["settings"]["nvcc_flags"]
        return case["settings"], {side: dump[side]["y"][...] for side in ["device", "cpu", "reference"]}


@pytest.fixture(scope="module")
def plain(module_fpcompare):
    module_fpcompare.own_case(SOURCE.replace("OFFSET", "(float)OFFSET"), CASE)
    (module_fpcompare.folder / "options").write_text("-std=c++17\n--prec-sqrt false\n")
    return run(module_fpcompare)


@pytest.mark.parametrize("env, changed, moved", [
    ({"NVCC_APPEND_FLAGS": "-fmad=false -rdc=false"}, {"fma": False}, {FMA}),
    ({"NVCC_PREPEND_FLAGS": '--ftz true -DN="1 + 2"'}, {"ftz": "f32"}, {FTZ}),
    ({"NVCC_PREPEND_FLAGS": "-fmad=false", "NVCC_APPEND_FLAGS": "--fmad=true -prec-div=false -optf options"},
     {"approximate_division": True, "approximate_sqrt": True}, {DIVISION, SQRT}),
    ({"NVCC_APPEND_FLAGS": "-ftz=false -use_fast_math"}, {"fast_math": True}, {DIVISION, SQRT, SINE}),
])
def test_arithmetic_flags_are_settings_of_the_device_alone(module_fpcompare, plain, env, changed, moved):
    settings, sides = run(module_fpcompare, **env)
    assert {key: value for key, value in settings.items() if value != plain[0][key] and "flags" not in key} == changed
    assert np.array_equal(sides["cpu"], plain[1]["cpu"]) and np.array_equal(sides["reference"], plain[1]["reference"])
    assert set(np.flatnonzero((sides["device"] != plain[1]["device"]).any(axis=0))) == moved
    assert "-DOFFSET=1.5" in settings["nvcc_flags"]


def test_flags_are_recorded_and_an_option_overrules_them(module_fpcompare, plain):
    env = {"NVCC_APPEND_FLAGS": "-fmad=true -std=c++17"}
    settings, sides = run(module_fpcompare, "--nofma", **env)
    assert not settings["fma"] and np.array_equal(sides["device"][:, FMA], plain[1]["cpu"][:, FMA])
    assert settings["environment_flags"] == env["NVCC_APPEND_FLAGS"]
    assert settings["nvcc_flags"].endswith("-fmad=false -DOFFSET=1.5 -std=c++17")
    assert "-fmad=true -std=c++17" in module_fpcompare("run", "own.lua", "--nofma", env=env).stdout


def test_an_options_file_that_cannot_be_read_is_named(fpcompare, tmp_path):
    (tmp_path / "loop").write_text("-optf loop")
    assert "NVCC_APPEND_FLAGS" in fpcompare.error("run", "decay", env={"NVCC_APPEND_FLAGS": "-optf=absent"})
    assert "loop names itself" in fpcompare.error("run", "decay", env={"NVCC_APPEND_FLAGS": "-optf=loop"})


def test_cases_of_one_name_keep_their_own_dumps(fpcompare, tmp_path):
    for value, folder in enumerate(["a", "b"]):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "k.cu").write_text("__global__ void k(int *x, int value) { x[0] = value; }")
        (tmp_path / folder / "decay.lua").write_text(
            f'source "k.cu" launch("k", {{grid = 1, block = 1}}, array("x", "i32", 1), {value})')

    def dumps(*cases, **options):
        listed = fpcompare.json("run", *cases, "--no-cpu", "-o", tmp_path / "out" / "", **options)["cases"]
        return [case["dump"].split("/")[-1].replace(".no-cpu", "") for case in listed]

    (tmp_path / "out").mkdir()
    assert dumps("decay.lua", cwd=tmp_path / "a") == ["decay.h5"]
    assert dumps("decay.lua", cwd=tmp_path / "b") == ["decay.2.h5"]
    assert dumps("decay", "b/decay.lua", tmp_path / "a" / "decay.lua") == ["decay.3.h5", "decay.2.h5", "decay.h5"]
    for value, name in enumerate(["decay.no-cpu.h5", "decay.no-cpu.2.h5"]):
        with h5py.File(tmp_path / "out" / name) as dump:
            assert dump["device/x"][0] == value
