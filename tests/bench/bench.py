#!/usr/bin/python3
"""Times every command of fpcompare through the command line, each beside its baseline.

`run` and `explain` are set against hand_port.c, a one-thread MPFR port of the same kernel; `report` and
`hist` against numpy on the same dump; `exec` against a plain loop; `diff` against h5diff and numdiff.
Build both programs first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import diff
import h5py
import numpy as np

HERE = Path(__file__).resolve().parent


@dataclass
class Kernel:
    kind: str
    n: int
    steps: int
    mpfr_target: float  # the least ratio of the port's time to ours, on two cores
    dd_target: float

    def case(self) -> list[str]:
        name = ["lbm"] if self.kind == "stencil" else [str(HERE / "kernels/kernels.lua"), "--set", f"kind={self.kind}"]
        return [*name, "--set", f"n={self.n}", "--steps", str(self.steps)]

    def __str__(self) -> str:
        return f"{self.kind}, n={self.n}, {self.steps} steps"


LARGE = [Kernel("stencil", 128, 1000, 1.5, 20), Kernel("scatter", 500_000, 100, 0.75, 10),
         Kernel("reduction", 1_000_000, 400, 0.75, 10), Kernel("n-body", 4096, 3, 0.75, 10),
         Kernel("matrix", 512, 6, 0.75, 10), Kernel("sparse", 50_000, 800, 0, 0),
         Kernel("math", 500_000, 4, 0.75, 0)]
SMALL = [Kernel("stencil", 32, 20, 0, 0), Kernel("scatter", 5000, 2, 0, 0), Kernel("reduction", 20_000, 2, 0, 0),
         Kernel("n-body", 200, 1, 0, 0), Kernel("matrix", 48, 1, 0, 0), Kernel("sparse", 1000, 2, 0, 0),
         Kernel("math", 2000, 1, 0, 0)]


def timed_port(program: str, kernel: Kernel) -> tuple[float, float]:
    """Its seconds, and the sum of its result's magnitudes."""
    start = time.perf_counter()
    output = subprocess.check_output([program, kernel.kind, str(kernel.n), str(kernel.steps)])
    return time.perf_counter() - start, float(output)


def read_reference(dump: Path) -> dict[str, np.ndarray]:
    with h5py.File(dump) as file:
        return {name: values[...] for name, values in file["reference"].items()}


def check_same_reference(quick: dict[str, np.ndarray], exact: dict[str, np.ndarray], kernel: Kernel) -> None:
    """Bit for bit, but for elements that are only the rounding of a zero."""
    for name, values in exact.items():
        differing = np.count_nonzero((quick[name] != values) & (abs(values) > 1e-14 * abs(values).max()))
        if differing:
            raise RuntimeError(f"{kernel}: dd and MPFR differ in {differing} elements of {name}")


def check_same_computation(reference: dict[str, np.ndarray], kernel: Kernel, magnitude: float) -> None:
    ours = abs(reference["u" if kernel.kind == "stencil" else "out"]).sum()
    if abs(ours - magnitude) > 1e-9 * magnitude:
        raise RuntimeError(f"{kernel}: the port gives {magnitude} and the reference {ours}")


def line(name: str, ours: diff.Timing, rival: str = "", theirs: float = 0, target: float = 0) -> str:
    text = f"{name:52} {ours.seconds:7.2f} s {ours.megabytes:5.0f} MB"
    if rival:
        text += f"   {rival} {theirs:6.2f} s   {theirs / ours.seconds:6.2f}x"
    return text + (f" (target {target:g}x){'  MISSED' * (theirs < target * ours.seconds)}" if target else "")


def numpy_report(dump: Path) -> float:
    """The seconds that a script takes for the ULP figures and histograms of both sides."""
    start = time.perf_counter()
    with h5py.File(dump) as file:
        for name, stored in file["reference"].items():
            exact, residual = stored[...], file["residual"][name][...]
            for side in ("device", "cpu"):
                ulps = abs((file[side][name][...] - exact) / np.spacing(abs(exact)) - residual)
                np.histogram(ulps, [0, *2.0 ** np.arange(-1, 64)]), ulps.max(), ulps.mean()
    return time.perf_counter() - start


@dataclass
class Bench:
    fpcompare: str
    port: str
    dump: Path
    repeats: int

    def time(self, *words: str) -> diff.Timing:
        """Each command starts with an empty cache of builds, as a first run does."""
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=self.dump.parent)
        return diff.best_times([[self.fpcompare, *words]], self.repeats)[0]

    def run(self, kernel: Kernel, *options: str, command: str = "run") -> diff.Timing:
        return self.time(command, *kernel.case(), *options, "-o", str(self.dump))

    def kernels(self) -> Iterator[str]:
        for kernel in LARGE:
            seconds, magnitude = timed_port(self.port, kernel)
            results = {}
            for reference, target in [("mpfr", kernel.mpfr_target), ("dd", kernel.dd_target)]:
                ours = self.run(kernel, "--reference", reference)
                results[reference] = read_reference(self.dump)
                yield line(f"run {kernel}, {reference}", ours, "port", seconds, target)
            check_same_computation(results["mpfr"], kernel, magnitude)
            check_same_reference(results["dd"], results["mpfr"], kernel)

    def programs(self) -> Iterator[str]:
        source, folder = str(HERE / "program.cu"), self.dump.parent
        subprocess.run([self.fpcompare, "nvcc", "-O2", "-arch=sm_90", source, "-o", f"{folder}/cuda"], check=True)
        subprocess.run(["c++", "-O2", "-w", "-x", "c++", source, "-o", f"{folder}/plain"], check=True)
        for kernel in LARGE:
            words = ["exec", "--device", "emulated", "--", f"{folder}/cuda", kernel.kind, str(kernel.n), str(kernel.steps)]
            seconds, magnitude = min(timed_port(f"{folder}/plain", kernel) for _ in range(self.repeats))
            if abs(float(subprocess.check_output([self.fpcompare, *words])) - magnitude) > 1e-9 * magnitude:
                raise RuntimeError(f"{kernel}: exec and the plain loop disagree")
            target = 1 if kernel.kind in ("stencil", "n-body", "matrix") else 0.25
            yield line(f"exec {kernel}", self.time(*words), "loop", seconds, target)

    def small(self) -> Iterator[str]:
        for kernel in SMALL:
            for command in ("run", "explain"):
                yield line(f"{command} {kernel}", self.run(kernel, command=command))
        yield line("run --nofma --tpb 256", self.time("run", "--nofma", "--tpb", "256", "-o", f"{self.dump.parent}/"))

    def explain(self) -> Iterator[str]:
        for large in LARGE:
            kernel = Kernel(large.kind, large.n, max(large.steps // 10, 1), 0, 0)
            ours = self.run(kernel, command="explain")
            yield line(f"explain {kernel}", ours, "port", timed_port(self.port, kernel)[0])

    def channel(self) -> Iterator[str]:
        yield line("run channel, dd", self.time("run", "channel", "--reference", "dd", "-o", str(self.dump)), "limit", 30, 1)

    def scaling(self) -> Iterator[str]:
        kernels = [Kernel("stencil", 256, 40, 0, 0), Kernel("stencil", 256, 400, 0, 0), Kernel("stencil", 810, 40, 0, 0)]
        timings = [self.run(kernel) for kernel in kernels]
        for kernel, timing in zip(kernels, timings):
            yield line(f"run {kernel}", timing)
        without = self.run(kernels[-1], "--reference", "none")
        elements = (2 * 9 + 3) * kernels[-1].n ** 2
        yield f"the reference's memory: {(timings[-1].megabytes - without.megabytes) * 1e6 / elements:.0f} bytes an element"

    def cells(self) -> Iterator[str]:
        """The cost of one more step, so without the start and the dump."""
        costs = []
        for n, few, many in [(128, 100, 4100), (2048, 4, 20)]:
            short, long = (self.run(Kernel("stencil", n, steps, 0, 0), "--reference", "dd") for steps in (few, many))
            costs.append((long.seconds - short.seconds) / (n * n * (many - few)))
            yield line(f"run stencil, n={n}, {many} steps, dd", long) + f"   {costs[-1] * 1e9:.0f} ns a cell and step"
        ratio = costs[1] / costs[0]
        yield f"a large grid's cell costs {ratio:.2f} times a small one's (target 1.5){'  MISSED' * (ratio > 1.5)}"

    def reports(self) -> Iterator[str]:
        for n in (32, 1024):
            self.run(Kernel("stencil", n, 2, 0, 0), "--reference", "dd")
            theirs = numpy_report(self.dump)
            for words in (["report"], ["hist"], ["hist", "--map"]):
                ours = self.time(*words, str(self.dump))
                yield line(f"{' '.join(words)}, {12 * n * n:,} elements", ours, "numpy", theirs)


def main() -> int:
    parts = ["kernels", "programs", "small", "explain", "channel", "scaling", "cells", "reports", "diff"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fpcompare", default=str(HERE.parents[1] / "build/fpcompare"))
    parser.add_argument("--port", default=str(HERE.parents[1] / "build/tests/hand_port"))
    parser.add_argument("--h5diff", default="h5diff")
    parser.add_argument("--repeats", type=int, default=1, help="the best of so many runs counts")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.fpcompare, arguments.port, Path(folder) / "dump.h5", arguments.repeats)
        for part in arguments.only:
            if part == "diff":
                texts = map(diff.describe, diff.measure(bench.fpcompare, arguments.h5diff))
            else:
                texts = getattr(bench, part)()
            for text in texts:
                print(text, flush=True)
                missed |= "MISSED" in text
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
