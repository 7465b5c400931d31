"""The reference is right, or is called neither exact nor confirmed; and a sound one keeps its confirmation."""

import re
from fractions import Fraction
from pathlib import Path

import h5py
import mpmath
import numpy as np
import pytest
from mpmath import cos, exp, log, mpf, sin, sqrt, tanh

SOURCE = Path(__file__).resolve().parents[1] / "kernels" / "absorbed.cu"
KINDS = {name: {"double": "f64", "float": "f32"}[real]
         for name, real in re.findall(r"^(?:KERNEL|FORMULA)\((\w+), (\w+)", SOURCE.read_text(), re.MULTILINE)}


def run(fpcompare, kernel, t, *options, count=1):
    """The kernel under test runs in the second step. The first has all of them, idle, so that one build serves."""
    idle = "".join(f'launch("{name}", {{grid = 1, block = 1}}, {kind}, 0)\n' for name, kind in KINDS.items())
    (fpcompare.folder / "case.lua").write_text(f"""source "{SOURCE}"
        local out = array("out", "{KINDS[kernel]}", {{{count}}})
        local f64, f32 = array("spare64", "f64", {{1}}), array("spare32", "f32", {{1}})
        {idle}
        step()
        launch("{kernel}", {{grid = {-(-count // 32)}, block = {min(count, 32)}}}, out, {t!r})
        step()
        compare(out)""")
    (case,) = fpcompare.json("run", "case.lua", "--device", "emulated", "-o", "out.h5", *options, status=0)["cases"]
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        return case, dump["reference"]["out"][...]


ABSORBING = [
    ("versine", 1e-20, lambda t: 3 + (1 - cos(t)) / t**2),
    ("versine", 1e-90, lambda t: 3 + (1 - cos(t)) / t**2),
    ("two_cosines", 1e-90, lambda t: (cos(t) - cos(2 * t)) / t**2),
    ("sine_rest", 1e-90, lambda t: (t - sin(t)) / t**3),
    ("root", 1e-200, lambda t: (sqrt(1 + t) - 1) / t),
    ("difference", 1e-200, lambda t: (exp(0.3 + t) - exp(0.3 - t)) / (2 * t)),
    ("fused", 1e-100, lambda t: t),
    ("saturated", 300.0, lambda t: 1 - tanh(t)),
    ("softplus", -360.0, lambda t: log(1 + exp(t))),
    ("branch", 1e-200, lambda t: 2),
    ("atomic", 1e-200, lambda t: t),
    ("narrow", 2.0**-60, lambda t: 0.5),
]


@pytest.mark.parametrize("reference", ["mpfr", "dd"])
@pytest.mark.parametrize("kernel, t, formula", ABSORBING, ids=[f"{kernel} {t}" for kernel, t, _ in ABSORBING])
def test_the_precision_rises_until_it_keeps_a_term_that_matters(fpcompare, kernel, t, formula, reference):
    case, values = run(fpcompare, kernel, t, "--reference", reference)
    with mpmath.workprec(4000):
        assert values[0] == float(formula(mpf(t)))
    assert case["settling"] == "settled"


@pytest.mark.parametrize("kernel, t, exact", [("ratio", -800.0, 1), ("series", -200.0, float(exp(-200)))])
def test_a_result_that_seems_zero_is_looked_into(fpcompare, kernel, t, exact):
    case, values = run(fpcompare, kernel, t)
    assert values[0] == pytest.approx(exact, rel=1e-15, abs=0) and case["settling"] == "settled"


def test_one_small_element_is_put_right_if_that_is_quick(fpcompare):
    case, values = run(fpcompare, "one_element", -400.0, count=64)
    assert values[5] == pytest.approx(float(exp(-400)), rel=1e-15, abs=0) and case["settling"] == "settled"


def test_or_else_the_report_names_it_and_confirms_nothing(fpcompare):
    case, _ = run(fpcompare, "one_element", -400.0, count=32 * 1000)
    assert case["settling"] == "limited" and "exact result" not in case["headline"]
    assert any(re.search(r"absorbed\.cu:\d+ a term is too small.* 1 of the smallest elements of out", note)
               for note in case["notes"])


@pytest.mark.parametrize("kernel, count, reference", [("epsilon", 1, "mpfr"), ("epsilon", 1, "dd"), ("epsilon", 4, "mpfr"),
                                                      ("epsilon_after_long_loop", 1, "mpfr"), ("largest_whole", 1, "mpfr"),
                                                      ("epsilon_in_fixed_steps", 1, "mpfr"),
                                                      ("epsilon_by_difference", 1, "mpfr")])
def test_a_loop_that_measures_the_precision_has_no_exact_result(fpcompare, kernel, count, reference):
    case, _ = run(fpcompare, kernel, 1.5, "--reference", reference, count=count)
    assert case["settling"] == "unsettled" and "exact result" not in case["headline"]
    assert any("measures the arithmetic" in note for note in case["notes"])


@pytest.mark.parametrize("kernel, t", [("background", 0.5), ("symmetric", 9.0), ("identity", 0.1), ("exact_values", 1.0),
                                       ("converging", 0.7), ("versine", 0.25), ("saturated", 25.0), ("kahan", 1.0)])
def test_a_sound_run_is_confirmed_at_the_usual_precision(fpcompare, kernel, t):
    case, _ = run(fpcompare, kernel, t, count=64)
    assert (case["settling"], case["settings"]["precision"]) == ("settled", 256)


@pytest.mark.parametrize("kernel, t", [("background", 0.5), ("symmetric", 9.0), ("converging", 0.7), ("kahan", 1.0)])
def test_double_double_stays_where_it_is_enough(fpcompare, kernel, t):
    case, _ = run(fpcompare, kernel, t, "--reference", "dd", count=32)
    assert case["settings"]["reference"] == "dd" and case["settling"] in ("settled", "not-tried")


X = 0.37 * np.arange(1, 33) + 0.011
HARMONIC = [float(sum(Fraction(1, k + i) for k in range(1, 201))) for i in range(32)]
THIRDS = 1 / np.arange(3.0, 35)
IDIOMS = [
    ("by_parameter", 2.0**52, np.rint(X)),
    ("by_parameter", 1.5 * 2.0**52, np.rint(X)),
    ("by_parameter", 5e15, X),  # an origin, which swallows the digits by accident
    ("by_narrow_parameter", 2.0**23, np.rint(X)),
    ("by_narrow_parameter", 1e7, X),
    ("by_literal", 0.0, np.rint(X)),
    ("by_sign", -1.0, -np.rint(X)),
    ("by_branch", -1.0, -np.rint(X)),
    ("to_sixteenths", 0.0, np.rint(16 * X) / 16),
    ("from_bits", 0.0, np.rint(X)),
    ("downward", 0.0, np.floor(X)),
    ("dekker_square", 1.0, THIRDS**2),
    ("two_sum", 1.0, HARMONIC),
    ("kahan", 1.0, HARMONIC),
]


@pytest.mark.parametrize("reference", ["mpfr", "dd"])
@pytest.mark.parametrize("kernel, t, exact", IDIOMS, ids=[f"{kernel} {t}" for kernel, t, _ in IDIOMS])
def test_the_reference_rounds_where_the_code_means_to(fpcompare, kernel, t, exact, reference):
    _, values = run(fpcompare, kernel, t, "--reference", reference, count=32)
    assert values == pytest.approx(exact, rel=2 * np.finfo(values.dtype).eps, abs=0)


def test_a_split_gives_the_high_half(fpcompare):
    scaled = 134217729.0 * THIRDS
    assert np.array_equal(run(fpcompare, "split_high", 1.0, count=32)[1], scaled - (scaled - THIRDS))
