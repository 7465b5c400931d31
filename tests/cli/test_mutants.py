"""Bugs planted in the kernels of tests/kernels/mutants.cu must fail against a CPU program's result, and correct
variants of that program must pass. MUTANT_SEED=N takes other inputs, and `pytest -s` prints the rates."""

import os
import re
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from cpu_programs import LONG, Programs

KERNELS_FOLDER = Path(__file__).resolve().parents[1] / "kernels"
KERNELS = re.findall(r"X\((\w+)\)", (KERNELS_FOLDER / "mutants.cu").read_text().split("#define KERNELS(X)")[1])
TYPES = {"f32": np.float32, "f64": np.float64}
BUGS = {"sign": 1, "dropped term": 2, "bound": 3, "literal": 4}
VARIANTS = {"forward": {}, "backward": {"order": "backward"}, "pairwise": {"order": "pairwise"},
            "fused": {"fused": True}, "other libm": {"libm_ulps": 2}}
SEED = int(os.environ.get("MUTANT_SEED", "1"))


@pytest.fixture(scope="module")
def tally():
    counts = Counter()
    yield counts
    print("\n", dict(counts))


@pytest.fixture(scope="module")
def inputs():
    random = np.random.default_rng(SEED)
    return random.uniform(0.5, 1.5, LONG), random.uniform(-1, 1, LONG)


@pytest.mark.long(every=9)
@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_mutants_fail_and_correct_variants_pass(fpcompare, inputs, tally, kernel, type_name):
    real = TYPES[type_name]
    x, y = (values.astype(real) for values in inputs)
    results = {name: getattr(Programs(x, y, real, **options), kernel)() for name, options in VARIANTS.items()}
    assert all(result.dtype == real for result in results.values())
    with h5py.File(fpcompare.folder / "cpu.h5", "w") as file:
        file.update({"x": x, "y": y, **results})

    def run(expected, bug, *options):
        """The exit status, and the kernel's results on the CPU side and in the reference."""
        settings = {"file": fpcompare.folder / "cpu.h5", "type": type_name, "which": KERNELS.index(kernel),
                    "bug": bug, "expected": expected}
        done = fpcompare("run", KERNELS_FOLDER / "mutants.lua", "--device", "emulated", "-o", "out.h5", *options,
                         *(f"--set={name}={value}" for name, value in settings.items()))
        assert done.returncode != 2, done.stderr
        with h5py.File(fpcompare.folder / "out.h5") as dump:
            return done, dump["cpu/out"][:], dump["reference/out"][:].astype(np.float64)

    for name, result in results.items():
        if name != "forward" and np.array_equal(result, results["forward"]):
            continue
        done, cpu, exact = run(name, 0, *["--nofma"] * (name == "fused"))
        tally["correct variants"] += 1
        assert done.returncode == 0, f"{name}\n{done.stdout}"

    # An element's own rounding error is the largest that the kernel or any variant has there.
    nudged = getattr(Programs(x, y, real, order="nudged"), kernel)()
    own_error = np.max([np.abs(result - exact) for result in [cpu, *results.values()]] + [np.abs(nudged - exact) / 2], axis=0)
    own_error = np.maximum(own_error, np.spacing(np.abs(exact).astype(real)) / 2)
    for name, bug in BUGS.items():
        done, _, mutated = run("forward", bug)
        moved = np.max(np.abs(mutated - exact) / own_error)
        size = "100 times or more" if moved >= 100 else "10 to 100 times" if moved >= 10 else "under 10 times"
        tally[f"mutants of {size}"] += 1
        tally[f"caught of {size}"] += done.returncode
        assert done.returncode == 1 or moved < 100, f"{name} moves an element by {moved:.0f} errors\n{done.stdout}"
