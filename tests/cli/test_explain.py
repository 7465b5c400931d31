"""`explain` names the right cause and no other, on the GPU if there is one."""

import json
from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[1] / "cases"
LABELS = json.loads((CASES / "labels.json").read_text())
SMALL_CHANNEL = ["channel", "--set", "n=32", "--steps", "20"]


def explain(fpcompare, *words, status=0):
    (case,) = fpcompare.json("explain", *words, status=status)["cases"]
    return case


def causes(case, active=None):
    return {cause["cause"]: cause for cause in case["causes"] if active in (None, cause["active"])}


def line_of(path, text):
    (number,) = [number for number, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line]
    return number


@pytest.mark.long
@pytest.mark.parametrize("name", LABELS)
def test_a_labelled_case_gets_its_cause_and_no_other(fpcompare, name):
    label = LABELS[name]
    case = explain(fpcompare, CASES / f"{name}.lua", status=int(label["defect"]))
    wanted = {label["cause"]} - {"none"}
    assert wanted <= set(causes(case)) <= wanted | set(label["also"])
    assert (case["verdict"] == "defect") == label["defect"]
    if label["defect"]:
        lines = {line for cause in case["causes"] if cause["cause"] == label["cause"] for line in cause["lines"]}
        assert lines & set(label["lines"])


@pytest.mark.very_long
def test_the_racy_channel_is_stopped_early_and_gets_no_tolerance(fpcompare, root):
    case = explain(fpcompare, "channel", "--set", "spread=racy", status=1)
    assert causes(case)["data-race"]["lines"] == [line_of(root / "kernels/ibm.cu", "F[cell] += amount")]
    assert case["settings"]["steps"] < 100 and not case["tolerance_flags"]
    assert "exact" not in fpcompare("report", case["dump"]).stdout


@pytest.mark.parametrize("spread, steps", [pytest.param("atomic", 20, marks=pytest.mark.very_long),
                                           pytest.param("gather", 20, marks=pytest.mark.very_long), ("atomic", 1)])
def test_the_right_channels_are_rounding_only(fpcompare, spread, steps):
    case = explain(fpcompare, "channel", "--set", "n=32", "--steps", steps, "--set", f"spread={spread}")
    assert set(causes(case)) <= ({"fma", "summation-order"} if spread == "atomic" else {"fma"})


@pytest.mark.very_long
def test_the_truncated_stencil_is_traced_to_its_line(fpcompare, root):
    case = explain(fpcompare, *SMALL_CHANNEL, "--set", "stencil=truncated")
    assert causes(case)["ill-conditioned"]["lines"] == [line_of(root / "kernels/ibm.cu", "trunc(position)")]


@pytest.mark.long
@pytest.mark.parametrize("case, settings, racy", [
    (["ibm"], [["--set", "spread=gather"]], "spread=racy"),
    (["lbm", "--steps", "4"], [], None),
    (SMALL_CHANNEL, [["--set", "spread=gather"]], "spread=racy"),
    (["shallow-water"], [], "sync=block"),
    (["reduce", "--set", "n=2000"], [], None),
    (["decay"], [], None),
])
def test_the_tolerances_pass_other_settings_and_fail_the_race(fpcompare, case, settings, racy):
    flags = explain(fpcompare, *case, "-o", "base.h5")["tolerance_flags"]
    for options in [["--nofma", "--tpb", "7"], ["--ftz", "--tpb", "1000"], *settings]:
        fpcompare("run", *case, *options, "--no-cpu", "-o", "other.h5", status=0)
        fpcompare("diff", "other.h5", "base.h5", *flags, status=0)
    if racy:
        fpcompare("run", *case, "--set", racy, "-o", "racy.h5", status=1)
        fpcompare("diff", "racy.h5", "base.h5", *flags, status=1)


def test_causes_at_work_are_told_from_those_of_other_settings(fpcompare):
    case = explain(fpcompare, "column", "--nofma")
    assert case["verdict"] == "identical" and set(causes(case, active=False)) == {"fma"} == set(causes(case))
    rows = {row["label"]: row["bits_class"] for row in case["experiments"]}
    assert rows["CPU loop"] == rows["--nofma (as run)"] != rows["nvcc's defaults"]


def test_only_the_function_that_differs_is_named(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(double *y, double *z, const double *x) {
            int i = threadIdx.x;
            y[i] = fmod(x[i], 0.3);
            z[i] = erfc(x[i]);
        }""", """
        launch("k", {grid = 1, block = 512}, array("y", "f64", {512}), array("z", "f64", {512}),
               array("x", "f64", {512}, uniform(0, 5, 1)))"""))
    (cause,) = case["causes"]
    assert (cause["cause"], cause["lines"], cause["arrays"]) == ("math-library", [5], ["z"])
    assert "erfc" in cause["evidence"] and "fmod" not in cause["evidence"]


def test_lines_are_ranked_and_the_cancelling_one_is_named(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(float *root, float *spare, const float *b) {
            float x = b[threadIdx.x];
            spare[threadIdx.x] = (x + 0.001f) - x;
            float radical = sqrtf(x * x - 4);
            root[threadIdx.x] = (radical - x) / 2;
        }""", """
        local root = array("root", "f32", {256})
        launch("k", {grid = 1, block = 256}, root, array("spare", "f32", {256}), array("b", "f32", {256}, uniform(900, 1000, 1)))
        compare(root)"""))
    assert causes(case)["ill-conditioned"]["lines"] == [6]
    assert case["line_errors"][0]["line"] == 5 and 4 not in [entry["line"] for entry in case["line_errors"]]


def test_a_sweep_invents_no_bug_and_no_cause(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(double *per_block, double *stream, const double *x) {
            __shared__ double s[256];
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            s[threadIdx.x] = x[i];
            __syncthreads();
            if (threadIdx.x == 0) per_block[blockIdx.x] = s[0] + s[blockDim.x - 1];
            stream[i] = x[i] + threadIdx.x;
        }""", """
        launch("k", {threads = 1024}, array("per_block", "f64", {1024 // tpb}), array("stream", "f64", {1024}),
               array("x", "f64", {1024}, uniform(0, 1, 1)))"""))
    notes = " ".join(case["notes"])
    assert case["verdict"] == "identical" and not case["causes"]
    assert "valid up to 256" in notes and "computation itself depends on the block size" in notes


def test_an_array_that_is_zero_by_symmetry_raises_no_alarm(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(double *zero, const double *x) {
            double a = x[threadIdx.x], b = x[threadIdx.x + 1];
            zero[threadIdx.x] = (a + b) * (a - b) / 3 - (a * a - b * b) / 3;
        }""", """
        launch("k", {grid = 1, block = 64}, array("zero", "f64", {64}), array("x", "f64", {65}, uniform(1, 2, 1)))"""))
    assert case["verdict"] == "rounding" and set(causes(case)) == {"fma"}


def test_places_handed_out_by_an_atomic_are_not_called_rounding(fpcompare):
    name = fpcompare.own_case("""
        __global__ void k(double *queue, int *length, const double *x) {
            queue[atomicAdd(length, 1)] = x[blockIdx.x * blockDim.x + threadIdx.x];
        }""", """
        launch("k", {threads = 4096}, array("queue", "f64", {4096}), array("length", "i32", {1}),
               array("x", "f64", {4096}, uniform(1, 2, 1)))""")
    case = explain(fpcompare, name, "--device", "emulated", status=0)
    assert case["verdict"] == "order-dependent" and "order" in case["headline"]
    assert case["tolerance_flags"] == ["--atol", "length=0"]


def test_the_first_nan_is_shown_even_where_all_sides_agree(fpcompare):
    name = fpcompare.own_case("""
        __global__ void k(double *y, const double *x) {
            double root = sqrt(x[threadIdx.x]);
            y[threadIdx.x] = root + 1;
        }""", """
        launch("k", {grid = 1, block = 2}, array("y", "f64", {2}), array("x", "f64", {2}, {4, -1}))""")
    (case,) = fpcompare.json("run", name, status=0)["cases"]
    assert "NaN" in case["headline"] and any("own.cu:3" in note for note in case["notes"])


def test_a_branch_that_only_follows_chaos_is_not_blamed(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(int *count, const float *x) {
            float v = x[threadIdx.x];
            for (int i = 0; i < 200; i++) { v = 3.9f * v * (1 - v); if (v > 0.5f) count[threadIdx.x]++; }
        }""", """
        launch("k", {grid = 1, block = 64}, array("count", "i32", {64}), array("x", "f32", {64}, uniform(0.1, 0.9, 1)))"""))
    assert "branch" not in causes(case)["ill-conditioned"]["evidence"]
    assert any("branch differently at own.cu:4" in note for note in case["notes"])


def test_a_branch_that_only_follows_an_overflow_is_not_blamed(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(float *y, const float *x) {
            float v = x[threadIdx.x], square = v * v;
            y[threadIdx.x] = square / v > 2 * v ? square : v;
        }""", """
        launch("k", {grid = 1, block = 8}, array("y", "f32", {8}), array("x", "f32", {8}, uniform(1e25, 2e25, 1)))"""))
    assert causes(case)["ill-conditioned"]["lines"] == [3]


def test_the_remedy_for_an_infinity_or_nan_suits_its_source(fpcompare):
    remedies = {"1 / ((1 + v) - 1)": "subtract nearly equal", "v / logf(1 + v)": "subtract nearly equal",
                "sqrtf((1 + v) - 1 - v / 2)": "clamp it", "v / (v * v)": "Scale the", "(1 / v) * (1 / v) * v": "Scale the"}
    for formula, remedy in remedies.items():
        tiny = "1e-25, 2e-25" if remedy == "Scale the" else "1e-9, 2e-9"
        case = explain(fpcompare, fpcompare.own_case(
            f"__global__ void k(float *y, const float *x) {{ float v = x[threadIdx.x]; y[threadIdx.x] = {formula}; }}",
            f'launch("k", {{grid = 1, block = 8}}, array("y", "f32", {{8}}), array("x", "f32", {{8}}, uniform({tiny}, 1)))'))
        assert remedy in causes(case)["ill-conditioned"]["remedy"], formula


def test_a_size_at_which_the_kernel_is_wrong_hides_no_cause_at_the_others(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(float *sum, const float *x) {
            __shared__ float s[1024];
            s[threadIdx.x] = 0;
            for (int i = threadIdx.x; i < 4096; i += max(blockDim.x, 64)) s[threadIdx.x] += x[i];
            __syncthreads();
            for (int i = 0; threadIdx.x == 0 && i < blockDim.x; i++) *sum += s[i];
        }""", """
        launch("k", {grid = 1, block = tpb}, array("sum", "f32", {1}), array("x", "f32", {4096}, uniform(0, 1, 1)))"""))
    assert set(causes(case, active=False)) == {"summation-order"} == set(causes(case))
