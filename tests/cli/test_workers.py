"""No result, finding or note depends on --threads, even for kernels that race."""

import random

import h5py
import pytest

SIZE = 4096
PLACES = ["a[i]", "a[(i + 700) % N]", "a[i / 64]", "a[i * 37 % N]", "a[3]", "b[i]", "b[i % 5]", "s[t]", "s[t / 2]", "s[63 - t]"]
# Constants and minima make many stores equal or unchanging, which is where the order of batches could show.
STATEMENTS = ["v += {0};", "{0} = 0;", "{0} = 1;", "{0} = v;", "{0} += 1;", "{0} = min({0}, v);", "if ({0} == 0) {0} = 1;",
              "atomicAdd(&{0}, v);", "v += atomicMax(&{0}, v);", "if (i % 1000 == 7) {0} = 2;", "__syncthreads();",
              "__syncwarp();", "__threadfence();", "if (t == 50) return;"]


def kernel(number, generator):
    body = " ".join(generator.choice(STATEMENTS).format(generator.choice(PLACES)) + "\n"
                    for _ in range(generator.randint(1, 4)))
    return (f"__global__ void k{number}(int *a, int *b, int *out) {{\n"
            "__shared__ int s[64]; int t = threadIdx.x, i = blockIdx.x * 64 + t, v = i % 3; s[t] = 0; __syncthreads();\n"
            f"{body} out[i] = v + s[t]; }}\n")


def outcome(fpcompare, case, threads):
    result = fpcompare.json("run", case, "--device", "emulated", "--reference", "none", "--threads", threads,
                            "-o", "out.h5")["cases"][0]
    with h5py.File(fpcompare.folder / "out.h5") as dump:
        arrays = {f"{side}/{name}": dump[side][name][...].tobytes() for side in ["cpu", "device"] for name in dump[side]}
    return result["headline"], result["causes"], result["notes"], arrays


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long)])
def test_random_racy_kernels(fpcompare, seed):
    generator, count = random.Random(seed), 30
    case = fpcompare.own_case(
        f"const int N = {SIZE};\n" + "".join(kernel(number, generator) for number in range(count)),
        f"""for k = 0, {count - 1} do
              local function new(name) return array(name .. k, "i32", {{{SIZE}}}) end
              launch("k" .. k, {{grid = {SIZE // 64}, block = 64}}, new("a"), new("b"), new("out"))
            end""")
    alone = outcome(fpcompare, case, 1)
    assert len(alone[1]) > count // 4 and any("harmless race" in note for note in alone[2])
    for threads in [2, 7]:
        assert outcome(fpcompare, case, threads) == alone
