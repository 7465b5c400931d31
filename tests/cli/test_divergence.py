"""Threads that part ways run packed, and accesses share their addresses. Neither may change a value or a finding."""

import math
import random
from fractions import Fraction

import h5py
import pytest

BLOCK, THREADS = 96, 96 * 7
X = [1 + i * 37 % 128 / 128 for i in range(THREADS)]
# Each is C and Python at once. Only integers decide, so every number system takes the same branches.
STATEMENTS = ["k = (k * 109 + 89) % 1009", "v = v * x[k % N] / 2", "v = v / 3 + s[k % B]", "a[k % 4] = v",
              "v = (v + a[k % 4] + a[3]) / 3", "w = w / 7 + v", "v = v / 2 + w / 4", "out[N + i] = w",
              "add(sums, k % 5, v)", "k = k + t"]
CONDITIONS = ["k % 2", "k % 7 > 1", "t % 3", "k % 16 == 0", "t % 32 < 29"]


def block_of(generator, depth):
    """The same statements as lines of C and of Python."""
    c, python = [], []
    for _ in range(generator.randint(2, 4)):
        kind = generator.choice(["plain", "plain", "if", "loop"] if depth < 3 else ["plain"])
        if kind == "plain":
            statement = generator.choice(STATEMENTS)
            c, python = [*c, statement + ";"], [*python, statement]
            continue
        condition, counter = generator.choice(CONDITIONS), f"j{depth}"
        inner_c, inner_python = block_of(generator, depth + 1)
        c += [f"if ({condition}) {{" if kind == "if" else f"for (int {counter} = k % 4; {counter} > 0; {counter}--) {{",
              *inner_c, "}"]
        python += [f"if {condition}:" if kind == "if" else "for _ in range(k % 4):", *(" " + line for line in inner_python)]
    return c, python


def expected(lines, number):
    x, out, sums = [number(value) for value in X], [number(0)] * (2 * THREADS), [number(0)] * 5
    code = compile("\n".join(lines), "kernel", "exec")
    for i in range(THREADS):
        t = i % BLOCK
        state = dict(x=x, out=out, sums=sums, s=x[i - t:], a=[x[i]] * 4, N=THREADS, B=BLOCK, i=i, t=t, k=i * 31 % 1009,
                     v=x[i], w=number(1), add=lambda array, at, term: array.__setitem__(at, array[at] + term))
        exec(code, state)
        out[i] = state["v"] + state["w"]
    return out, sums


@pytest.mark.parametrize("reference", ["dd", "mpfr"])
def test_random_divergent_kernels_give_what_python_does(fpcompare, reference):
    generator = random.Random(1)
    bodies = [block_of(generator, 0) for _ in range(8)]
    kernels = "".join(f"""
        __global__ void k{number}(double *out, double *sums, const double *x) {{
            __shared__ double s[B];
            int t = threadIdx.x, i = blockIdx.x * B + t, k = i * 31 % 1009;
            double v = x[i], w = x[0], a[4] = {{v, v, v, v}};
            s[t] = v;
            __syncthreads();
            {" ".join(c)}
            out[i] = v + w;
        }}""" for number, (c, _) in enumerate(bodies))
    case = fpcompare.own_case(
        f"const int N = {THREADS}, B = {BLOCK};\n#define add(array, at, term) atomicAdd(array + at, term)\n{kernels}",
        f"""local x = array("x", "f64", {{{THREADS}}}, function(i) return 1 + i * 37 % 128 / 128 end)
            for k = 0, {len(bodies) - 1} do
              local out, sums = array("out" .. k, "f64", {{{2 * THREADS}}}), array("sums" .. k, "f64", {{5}})
              launch("k" .. k, {{grid = {THREADS // BLOCK}, block = {BLOCK}}}, out, sums, x)
              compare(out, sums)
            end""")
    fpcompare("run", case, "--device", "emulated", "--reference", reference, "-o", "out.h5", status=0)
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        for number, (_, python) in enumerate(bodies):
            names = [f"out{number}", f"sums{number}"]
            for name, rounded, exact in zip(names, expected(python, float), expected(python, Fraction)):
                assert list(dump["cpu"][name]) == rounded, name
                # A value that lies on a tie may round either way, so the reference counts with its residual.
                for bits, residual, value in zip(dump["reference"][name][...], dump["residual"][name][...], exact):
                    rest = (value - Fraction(bits)) / Fraction(math.ulp(value))
                    assert float(rest) == pytest.approx(residual, abs=1e-6), name


def test_a_bad_access_names_its_thread_however_the_lanes_run(fpcompare):
    case = fpcompare.own_case("""
#define KERNEL(name) __global__ void name(double *out, const double *x) { int t = threadIdx.x; const double *p = x + t;
KERNEL(past_the_end) out[t] = p[0] + p[1] + p[2]; }
KERNEL(before_the_start) out[t] = p[1] + p[0] + p[-1]; }
KERNEL(packed_overrun) if (t % 3 == 1) out[t] = x[t == 100 ? 500 : t]; }
KERNEL(packed_unwritten) __shared__ int s[128]; if (t != 77) s[t] = t; __syncthreads(); if (t & 1) out[t] = s[t];  }
        """, """local x = array("x", "f64", {129}, 1)
        for _, name in ipairs {"past_the_end", "before_the_start", "packed_overrun", "packed_unwritten"} do
          launch(name, {grid = 1, block = 128}, array(name, "f64", {128}), x)
        end""")
    causes = fpcompare.json("run", case, "--device", "emulated", status=1)["cases"][0]["causes"]
    evidence = {cause["lines"][0]: cause["evidence"].lower() for cause in causes}
    assert sorted(evidence) == [3, 4, 5, 6]
    for line, thread in [(3, 127), (4, 0), (5, 100), (6, 77)]:
        assert f"thread {thread} " in evidence[line]


def test_observed_atomics_do_not_depend_on_the_workers(fpcompare):
    case = fpcompare.own_case("""
        __global__ void deposit(float *grid, const float *x) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            atomicAdd(grid + i * 7919 % 3001, x[i]);
            if (i % 3)
                atomicAdd(grid + i * 31 % 2003, -x[i] / 3);
        }""", """launch("deposit", {grid = 128, block = 256}, array("grid", "f32", {3001}),
                        array("x", "f32", {128 * 256}, uniform(0, 1, 1)))""")
    results = [fpcompare.json("explain", case, "--device", "emulated", "--threads", threads, status=0)["cases"][0]
               for threads in [1, 16]]
    assert results[0]["causes"] and results[0]["causes"] == results[1]["causes"]
    assert results[0]["arrays"] == results[1]["arrays"]
