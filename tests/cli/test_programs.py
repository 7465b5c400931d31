"""`run`, `explain` and `record` of whole programs."""

import json
import shutil

import h5py
import numpy as np
import pytest

EMULATED = ["--device", "emulated"]
N = 96
START = (np.arange(N) + 1) / (N + 2)


@pytest.fixture(scope="module")
def program(module_fpcompare, root):
    shutil.copy(root / "tests/kernels/programs.cu", module_fpcompare.folder)
    module_fpcompare("nvcc", "-arch=sm_90", "programs.cu", "-o", "programs", status=0)
    return module_fpcompare.folder / "programs"


@pytest.fixture
def study(fpcompare, program):
    def study(name, *options, command="run", status=0):
        case = fpcompare(command, *EMULATED, "--json", *options, "--", program, name, status=status)
        case = json.loads(case.stdout)["cases"][0]
        return case | {key: {entry["name"]: entry for entry in case[key]} for key in ["arrays", "kernels"]}
    return study


def line_of(program, mark):
    lines = (program.parent / "programs.cu").read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if mark in text)


def test_explain_names_the_line_and_the_kernel_that_lose_accuracy(study, program, tmp_path):
    case = study("cancel", command="explain")
    assert "ill-conditioned" in [cause["cause"] for cause in case["causes"]]
    assert case["line_errors"][0]["line"] == line_of(program, "// loses")
    assert list(case["arrays"]) == ["x"]
    own = {name: kernel["own_error"]["max_ulp"] for name, kernel in case["kernels"].items()}
    assert own["scale"] <= 0.5 and own["cancel"] > 1e10
    with h5py.File(tmp_path / case["dump"]) as dump:
        assert dump.attrs["program_output"].startswith(b"done: 0.31")
        assert np.allclose(dump["reference/x"], 1.1 * START + 0.3, rtol=1e-15, atol=0)


def test_explain_names_the_math_function_that_differs(study):
    cause = next(cause for cause in study("math", command="explain")["causes"] if cause["cause"] == "math-library")
    assert "pow" in cause["evidence"] and "fmod" not in cause["evidence"]


def test_a_solver_that_feeds_results_back_is_sound(study):
    case = study("solver", command="explain")
    assert case["verdict"] == "rounding" and "ill-conditioned" not in [cause["cause"] for cause in case["causes"]]
    assert case["program"]["round_trips"] > 50 and any("between such round trips" in note for note in case["notes"])
    assert case["arrays"]["x"]["device"]["max_ulp"] <= 1
    assert case["arrays"]["sum"]["shape"] == [case["kernels"]["dot"]["launches"]]


def test_live_runs_show_what_the_round_trips_add_up_to(study, tmp_path):
    case = study("solver", "--live")
    assert case["verdict"] == "rounding" and case["arrays"]["x"]["device"]["max_ulp"] > 1
    matrix = 2.01 * np.eye(N) - np.eye(N, k=1) - np.eye(N, k=-1)
    with h5py.File(tmp_path / case["dump"]) as dump:
        for side in ["device", "cpu", "reference"]:
            assert np.allclose(dump[f"{side}/x"], np.linalg.solve(matrix, START), rtol=1e-9, atol=0)


def test_a_chaotic_run_is_rounding_by_its_own_errors(study):
    case = study("chaos")
    assert case["verdict"] == "rounding" and case["arrays"]["x"]["device"]["max_norm_error"] > 1e-3
    assert case["kernels"]["logistic"]["own_error"]["max_ulp"] < 3


def test_bytes_that_come_back_unchanged_keep_their_precision(study, tmp_path):
    def reference(name):
        case = study(name, "-o", f"{name}.h5")
        assert case["program"]["round_trips"] == 0
        with h5py.File(tmp_path / case["dump"]) as dump:
            return dump["reference/x"][...]
    assert np.array_equal(reference("echo"), reference("chaos"))


def test_a_counter_and_a_time_are_no_feedback(study):
    case = study("output")
    assert case["program"]["round_trips"] == 0 and case["arrays"]["x"]["device"]["max_norm_error"] > 1e-3
    assert case["arrays"]["x:earlier"]["shape"] == [9, N]


def test_a_result_that_is_later_overwritten_is_compared_too(study):
    case = study("reuse")
    assert case["arrays"]["y"]["device_vs_cpu"]["differing"] == 0
    assert case["arrays"]["y:earlier"]["device_vs_cpu"]["differing"] > 0 and case["verdict"] == "rounding"


def test_a_result_in_a_new_temporary_each_time_is_one_array(study, tmp_path):
    assert list(study("temporaries", "-o", "out.h5")["arrays"]) == ["result"]
    with h5py.File(tmp_path / "out.h5") as dump:
        assert np.array_equal(dump["cpu/result"][...].ravel(), 1.1 * START[:40] + 0.3)


@pytest.mark.long
def test_a_vector_of_thrust_has_its_name_and_its_members(fpcompare, tmp_path):
    (tmp_path / "cells.cu").write_text("""
        #include <thrust/device_vector.h>
        struct cell { double mass; float heat; int kind; };
        __global__ void fill(cell *cells) { cells[threadIdx.x] = {threadIdx.x / 3.0, threadIdx.x / 7.0f, 1}; }
        int main() {
            cell host[8] = {};
            thrust::device_vector<cell> before(host, host + 8), after(host, host + 8), unused(host, host + 8);
            fill<<<1, 8>>>(after.data().get());
            thrust::copy(after.begin(), after.end(), host);
        }""")
    case = json.loads(fpcompare("run", *EMULATED, "--json", "cells.cu", status=0).stdout)["cases"][0]
    assert {array["name"]: array["type"] for array in case["arrays"]} == {
        "after.mass": "f64", "after.heat": "f32", "after.kind": "i32"}


def test_a_restart_does_not_hide_an_earlier_difference(study):
    case = study("late feedback")
    assert case["program"]["round_trips"] == 1 and case["arrays"]["y"]["device_vs_cpu"]["differing"] > 0


def test_arrays_have_the_names_and_types_that_their_author_knows(study):
    arrays = {name: (array["type"], array["shape"]) for name, array in study("layout")["arrays"].items()}
    assert arrays == {"particles.mass": ("f32", [N]), "particles.id": ("i32", [N]), "particles.speed": ("f64", [N, 2]),
                      "pool:heights": ("f32", [N]), "pool:depths": ("f64", [N]), "bytes": ("f64", [N])}


@pytest.mark.parametrize("options", [["--kernel", "can*"], ["--launches", "2:"]])
def test_only_the_chosen_launches_are_studied(study, tmp_path, options):
    case = study("cancel", *options)
    assert [name for name, kernel in case["kernels"].items() if kernel["checked_launches"]] == ["cancel"]
    assert "only the 1 launch" in case["headline"]
    with h5py.File(tmp_path / case["dump"]) as dump:
        # The input is the device's, so the exact result is that very number.
        assert not np.any(dump["residual/x"]) and np.allclose(dump["reference/x"], 1.1 * START + 0.3, rtol=1e-15)


@pytest.mark.parametrize("name, words", [("fails", "exited with status 3"), ("crashes", "killed by signal 11")])
def test_a_program_that_fails_is_an_error_but_keeps_its_report(study, name, words):
    case = study(name, status=2)
    assert words in case["program"]["failure"] and words in case["headline"] and "x" in case["arrays"]


@pytest.mark.parametrize("options, name, words", [
    ([], "idle", "never called CUDA"),
    ([], "nothing", "never launched a kernel"),
    (["--kernel", "absent"], "reuse", "none of the 2 launches"),
    (["--launches", "3:2"], "reuse", "wants FIRST:LAST"),
    (["--tpb", 64], "reuse", "--tpb does not apply"),
    (["--rtol", "absent=1"], "reuse", "absent"),
])
def test_what_cannot_be_studied_is_named(fpcompare, program, options, name, words):
    assert words in fpcompare.error("run", *EMULATED, *options, "--", program, name)


def test_a_case_takes_no_options_of_programs(fpcompare):
    assert "--live needs a program" in fpcompare.error("run", "decay", "--live")


@pytest.fixture(scope="module")
def recording(module_fpcompare, program):
    result = module_fpcompare("record", *EMULATED, "-o", "solver.h5", "--", program, "solver", status=0)
    assert "of 3 kernels: solver.h5" in result.stdout
    return module_fpcompare.folder / "solver.h5"


def test_a_recording_replays_as_the_program_ran_with_no_source_and_no_nvcc(study, fpcompare, recording, tmp_path):
    direct = study("solver", "-o", "direct.h5", command="explain")
    shutil.copy(recording, tmp_path)
    case = fpcompare.json("explain", "solver.h5", *EMULATED, "-o", "replayed.h5", status=0,
                          env={"FPCOMPARE_NVCC": "/nonexistent"})["cases"][0]
    for key in ["headline", "causes", "line_errors", "tolerance_flags"]:
        assert case[key] == direct[key]
    assert case["line_errors"][0]["text"]
    assert fpcompare("diff", "direct.h5", "replayed.h5", status=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["direct.h5", "replayed.h5", "solver.h5"]


def test_the_recording_of_the_first_format_still_replays(fpcompare, root):
    case = fpcompare.json("run", root / "data/recording-1.h5", *EMULATED, status=0)["cases"][0]
    assert case["verdict"] == "rounding" and [array["name"] for array in case["arrays"]] == ["x", "x:earlier"]


def truncate(path):
    path.write_bytes(path.read_bytes()[:-3000])


def flip_a_byte(path):
    with h5py.File(path) as file:
        offset = file["blobs"].id.get_chunk_info(0).byte_offset
    contents = bytearray(path.read_bytes())
    contents[offset + 100] ^= 1
    path.write_bytes(contents)


def move_a_copy(path):
    with h5py.File(path, "r+") as file:
        events = file["events"][...].reshape(-1, 16)
        events[events[:, 0] == 3, 7] += 1 << 20
        file["events"][...] = events.ravel()


def claim_a_later_format(path):
    with h5py.File(path, "r+") as file:
        file.attrs.modify("format_version", 2)


def link_elsewhere(path):
    shutil.copy(path, path.with_name("other.h5"))
    with h5py.File(path, "r+") as file:
        del file["blobs"]
        file["blobs"] = h5py.ExternalLink("other.h5", "blobs")


@pytest.mark.parametrize("damage, words", [
    (truncate, "solver.h5"), (flip_a_byte, "damaged"), (move_a_copy, "is not possible"),
    (claim_a_later_format, "newer fpcompare"), (link_elsewhere, "/blobs is missing")])
def test_a_damaged_recording_is_an_error(fpcompare, recording, tmp_path, damage, words):
    damage(tmp_path / shutil.copy(recording, tmp_path))
    assert words in fpcompare.error("run", "solver.h5", *EMULATED)
    assert not (tmp_path / "fpcompare-out").exists() or not list((tmp_path / "fpcompare-out").iterdir())


def test_neither_a_dump_nor_a_recording_replaces_the_other(fpcompare, program, recording, root, tmp_path):
    shutil.copy(root / "data/format-1.h5", tmp_path)
    assert "not an fpcompare recording" in fpcompare.error("record", "-o", "format-1.h5", "--", program, "reuse")
    assert "not a readable fpcompare dump" in fpcompare.error("run", "-o", recording, "--", program, "reuse")
    assert "is not a recording" in fpcompare.error("run", "format-1.h5")
