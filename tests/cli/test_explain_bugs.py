"""`explain` finds a kernel that is wrong at its block size, and leads to the line behind an unexplained `expect`."""

import h5py
import numpy as np
import pytest
from test_explain import causes, explain, line_of

BLOCKS = """
    __global__ void k(double *y, const double *x, int n, int kind) {
        __shared__ double s[1024];
        int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
        s[t] = i < n ? x[i] : 0;
        __syncthreads();
        if (kind == 1 || kind == 2) {
            for (int half = kind == 1 ? blockDim.x / 2 : 256; half > 0; half /= 2) {
                if (t < half && t + half < blockDim.x) s[t] += s[t + half];
                __syncthreads();
            }
            if (t == 0) atomicAdd(y, s[0]);
        }
        if (kind == 3 && t == 0) for (int j = 0; j < blockDim.x; j++) y[blockIdx.x] += s[j];
        if (kind == 4 && i < n) y[i] = s[t] - s[0];
        if (kind == 5 && i < n) y[i] = s[t] / 3;
        if (kind == 6 && i < n && blockDim.x == 256) y[i] = s[t];
    }"""
BLOCKS_CASE = """
    local kinds = {halving = 1, tree_of_512 = 2, sum_of_each_block = 3, relative_to_block = 4, copy = 5, only_256 = 6}
    local n = param("n", 2048)
    local shape = param("round_down", false) and {grid = n // tpb, block = tpb} or {threads = n}
    local y = array("y", "f64", {n}, param("unwritten", false) and undefined or param("initial", 0.0))
    launch("k", shape, y, array("x", "f64", {n}, uniform(1, 2, 1)), n, kinds[param("kind", "copy")])"""


def at_block_size(fpcompare, tpb, settings, status):
    options = [word if word.startswith("--") else f"--set={word}" for word in settings.split()]
    name = fpcompare.own_case(BLOCKS, BLOCKS_CASE)
    return explain(fpcompare, name, "--device", "emulated", "--tpb", tpb, *options, status=status)


@pytest.mark.parametrize("tpb, settings", [
    (192, "kind=halving"),
    (1000, "kind=halving --reference=none"),
    (24, "kind=halving --reference=dd"),
    (1024, "kind=tree_of_512"),
    (96, "round_down=true"),
    (96, "round_down=true unwritten=true"),
])
def test_a_block_size_that_the_others_outvote_is_a_defect(module_fpcompare, tpb, settings):
    case = at_block_size(module_fpcompare, tpb, settings, status=1)
    assert case["verdict"] == "defect" and causes(case)["block-size"]["arrays"] == ["y"]
    assert not case["tolerance_flags"]
    if "halving" in settings:
        assert causes(case)["block-size"]["lines"] == [line_of(module_fpcompare.folder / "own.cu", "blockDim.x / 2")]


@pytest.mark.parametrize("tpb, settings", [
    (128, "kind=halving"),
    (96, "kind=tree_of_512"),
    (96, "kind=sum_of_each_block"),
    (32, "kind=sum_of_each_block n=64 initial=1.0"),
    (64, "kind=relative_to_block n=100"),
    (250, "round_down=true n=1000"),
    (256, "kind=only_256"),
])
def test_a_kernel_that_is_right_at_its_block_size_is_no_defect(module_fpcompare, tpb, settings):
    assert "block-size" not in causes(at_block_size(module_fpcompare, tpb, settings, status=0))


def test_a_size_at_which_the_result_is_another_is_named(module_fpcompare):
    case = at_block_size(module_fpcompare, 256, "kind=tree_of_512", status=0)
    assert any("reference moves" in note and "with 1024 threads" in note for note in case["notes"])


PORT = """
    __global__ void k(double *y, const double *x) {
        double v = x[threadIdx.x];
        double clamped = fmin(v, 8.0);
        double drift = 0.25 * clamped - 1.5;
        double cell = trunc(clamped * 0.7);
        if (clamped > 2)
            drift = drift * 1.25 + 0.125;
        y[threadIdx.x] = drift + cell * 0.1f;
    }"""
X = np.append(np.arange(-20, 43) / 4, np.nan)


def host(minimum=np.fmin, sign=-1, rounding=np.trunc, beyond=np.greater, branch=lambda drift: drift * 1.25 + 0.125,
         tenth=np.float32):
    clamped = minimum(X, 8)
    drift = 0.25 * clamped + sign * 1.5
    return np.where(beyond(clamped, 2), branch(drift), drift) + rounding(clamped * 0.7) * tenth(0.1)


def explain_port(fpcompare, expected, status):
    with h5py.File(fpcompare.folder / "host.h5", "w") as file:
        file["x"], file["y"] = X, expected
    name = fpcompare.own_case(PORT, """
        local y = array("y", "f64", {64})
        launch("k", {grid = 1, block = 64}, y, array("x", "f64", {64}, dataset("host.h5", "/x")))
        expect(y, dataset("host.h5", "/y"))""")
    return " ".join(explain(fpcompare, name, "--device", "emulated", status=status)["advice"])


@pytest.mark.parametrize("slip, text, words", [
    ({"minimum": np.minimum}, "fmin", "keeps a NaN"),
    ({"tenth": np.float64}, "0.1f", "double constant"),
    ({"sign": 1}, "- 1.5", "the other sign"),
    ({"rounding": np.floor}, "trunc", "as floor does"),
    ({"beyond": np.greater_equal}, "clamped > 2", "equal values"),
    ({"branch": lambda drift: drift * 1.25}, "+ 0.125", "leaves out a term"),
    ({"branch": lambda drift: drift * 1.26 + 0.3}, "+ 0.125", "few of the others"),
])
def test_an_unexplained_array_leads_to_its_line(module_fpcompare, slip, text, words):
    advice = explain_port(module_fpcompare, host(**slip), status=1)
    assert advice.count("own.cu:") == 1 and f"own.cu:{line_of(module_fpcompare.folder / 'own.cu', text)}" in advice
    assert words in advice


def test_a_right_port_gets_no_lead(module_fpcompare):
    assert "own.cu:" not in explain_port(module_fpcompare, host(), status=0)
