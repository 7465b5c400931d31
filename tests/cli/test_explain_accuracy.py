"""What `explain` says of lost accuracy, NaNs and the lines behind them is true."""

from pathlib import Path

import pytest
from test_explain import causes, explain, line_of

KERNELS = Path(__file__).resolve().parents[1] / "kernels"


def accuracy(fpcompare, name, *options, **parameters):
    settings = [word for key, value in {"name": name, **parameters}.items() for word in ("--set", f"{key}={value}")]
    return explain(fpcompare, KERNELS / "accuracy.lua", "--device", "emulated", *settings, *options)


def line(text):
    return line_of(KERNELS / "accuracy.cu", text)


def ranked(case):
    return [entry["line"] for entry in case["line_errors"]]


@pytest.mark.parametrize("name, low, high", [("series", -61, -60), ("series", -201, -200), ("rump", 1, 2)])
def test_the_loss_of_every_digit_is_no_zero_by_symmetry(fpcompare, name, low, high):
    case = accuracy(fpcompare, name, low=float(low), high=float(high))
    assert "lost every digit" in causes(case)["ill-conditioned"]["evidence"]
    assert all(row["error"] > 1e20 for row in case["experiments"]) and not case["errors_are_absolute"]


def test_large_elements_hide_no_loss_in_the_small_ones(fpcompare):
    assert "ill-conditioned" in causes(accuracy(fpcompare, "series", low=-40.0, high=40.0))
    assert "ill-conditioned" not in causes(accuracy(fpcompare, "series", low=-3.0, high=40.0))


@pytest.mark.parametrize("name, nearer, exact_row", [("cross", "The CPU", 0), ("residue", "The emulated device", 1)])
def test_the_side_nearer_to_an_exact_zero_is_named(fpcompare, name, nearer, exact_row):
    case = accuracy(fpcompare, name)
    assert any(advice.startswith(f"{nearer} is nearer") for advice in case["advice"])
    errors = [row["error"] for row in case["experiments"]]
    assert errors[exact_row] == 0 < errors[1 - exact_row] < 1e-15
    assert "absolute error" in fpcompare("report", case["dump"]).stdout
    assert ("no longer cancel" in causes(case)["fma"]["remedy"]) == (name == "cross")


def test_errors_that_the_sides_share_do_not_hide_the_nearer_one(fpcompare):
    assert any(advice.startswith("The CPU is nearer") for advice in accuracy(fpcompare, "half_zero")["advice"])


def test_a_difference_of_exactly_zero_is_a_cancellation(fpcompare):
    case = accuracy(fpcompare, "absorbed")
    assert causes(case)["ill-conditioned"]["lines"] == [line("sum - 1")] and ranked(case) == [line("x * 1e-20")]


def test_each_kind_of_nan_is_traced_to_its_own_line(fpcompare):
    case = accuracy(fpcompare, "three_sources")
    assert causes(case)["ill-conditioned"]["lines"] == [line("double lost")]
    (shared,) = [note for note in case["notes"] if "no matter of precision" in note]
    assert "double always" in shared


def test_a_nan_that_the_reference_has_too_is_no_loss(fpcompare):
    case = accuracy(fpcompare, "outside_domain")
    assert not case["causes"] and any("no matter of precision" in note for note in case["notes"])


def test_an_overflow_in_half_precision_is_traced(fpcompare):
    cause = causes(accuracy(fpcompare, "half_square"))["ill-conditioned"]
    assert cause["lines"] == [line("__hmul")] and "Scale" in cause["remedy"]


def test_no_line_is_blamed_for_an_error_that_no_side_has(fpcompare):
    case = accuracy(fpcompare, "twins")
    assert ranked(case) == [line("one == other")] and case["line_errors"][0]["error"] < 1e-15


def test_operations_that_cannot_round_are_not_ranked(fpcompare):
    assert ranked(accuracy(fpcompare, "exact_steps")) == [line("double third")]


def test_a_bound_that_rounding_crosses_is_named(fpcompare):
    case = accuracy(fpcompare, "count_steps")
    assert causes(case)["ill-conditioned"]["lines"] == [line("time < 3")]
    assert ranked(case) == [line("time += step")]


@pytest.mark.parametrize("name, options, reason", [("cross", [], "equals the reference"), ("tie", [], "No single line"),
                                                   ("exact_steps", ["--reference", "none"], "needs a reference")])
def test_a_missing_ranking_has_its_reason(fpcompare, name, options, reason):
    case = accuracy(fpcompare, name, *options)
    assert not case["line_errors"] and any(reason in note for note in case["notes"])


def test_fma_names_only_the_lines_whose_fusing_matters(fpcompare):
    assert causes(accuracy(fpcompare, "fusable"))["fma"]["lines"] == [line("double matters")]


LATE = """
    __global__ void k(double *y, double *z, int step, int late) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        double v = y[i];
        for (int round = 0; round < 50; round++) {
""" + "".join(f"            v = v * 0.9{n} + 0.0{n};\n" for n in range(1, 25)) + """
        }
        y[i] = v;
        if (late == 1 && step == 20) z[i] = (v + 1e4) - 1e4;
        if (late == 2 && i >= 1000) z[i] = (float)v;
        double offset = late == 3 ? 1e3 * (step - 1) + v : v;
        if (late == 3) z[i] = offset - 1e3 * (step - 1);
    }"""


@pytest.mark.very_long
@pytest.mark.parametrize("late, text", [(1, "step == 20"), (2, "i >= 1000"), (3, "double offset")])
def test_a_line_that_matters_only_late_leads_the_ranking(fpcompare, late, text):
    case = explain(fpcompare, fpcompare.own_case(LATE, """
        local y, z = array("y", "f64", {1024}, uniform(1, 2, 1)), array("z", "f64", {1024})
        for number = 1, 20 do launch("k", {grid = 4, block = 256}, y, z, number, param("late", 0)) step() end"""),
        "--set", f"late={late}", "--reference", "dd", "--device", "emulated")
    assert ranked(case)[0] == line_of(fpcompare.folder / "own.cu", text)
    assert any("ranked together" in note for note in case["notes"])


def test_each_kind_of_math_function_is_tried_alone(fpcompare):
    case = explain(fpcompare, fpcompare.own_case("""
        __global__ void k(float *y, const float *x) {
            int i = threadIdx.x, exponent, quotient;
            float v = x[i], s, c, whole, vector[] = {v, 2 * v, 3}, *own = y + 9 * i;
            sincosf(v, &s, &c); own[0] = s; own[1] = c;
            __sincosf(v, &s, &c); own[2] = s + c;
            own[3] = frexpf(v, &exponent) + exponent;
            own[4] = modff(v, &whole) - whole;
            own[5] = remquof(v, 0.3f, &quotient);
            own[6] = normf(3, vector);
            own[7] = jnf(2, v);
            own[8] = ldexpf(v, i % 7);
        }""", """
        launch("k", {grid = 1, block = 256}, array("y", "f32", {256, 9}), array("x", "f32", {256}, uniform(0.1, 3, 1)))"""),
        "--device", "emulated")
    assert causes(case)["math-library"]["evidence"].startswith("CUDA's sincosf, __sincosf, normf and jnf round")
