#!/usr/bin/python3
"""Times runs of production size through the command line. It needs a GPU with 16 GB, and 32 GB on the host."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def own(kind: str, n: int, steps: int, *more: str) -> list[str]:
    return [str(HERE / "kernels/kernels.lua"), "--set", f"kind={kind}", "--set", f"n={n}", "--steps", str(steps), *more]


def built_in(name: str, n: int, steps: int) -> list[str]:
    return [name, "--set", f"n={n}", "--steps", str(steps)]


# Each with the most that its reference may cost, in units of the kernel's own time.
RATIOS = [("stencil", built_in("lbm", 1024, 1000), 2.5),
          ("sums", own("reduction", 2**24, 100, "--set", "blocks=2048"), 5),
          ("sparse", own("sparse", 1_000_000, 100), 5),
          ("n-body", own("n-body", 65536, 2), 30),
          ("math", own("math", 8_000_000, 30), 30),
          ("matrix", own("matrix", 2048, 4), None),
          ("scatter", own("scatter", 4_000_000, 30), None),
          ("shallow-water", built_in("shallow-water", 1024, 50), None)]


@dataclass
class Bench:
    fpcompare: str
    dump: Path

    def time(self, *words: str, threads: int = 0) -> tuple[float, dict[str, Any]]:
        environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
        start = time.perf_counter()
        output = subprocess.check_output([self.fpcompare, *words, "--json", "-o", str(self.dump)], env=environment)
        seconds = time.perf_counter() - start
        self.dump.unlink()
        return seconds, json.loads(output)["cases"][0]

    def on_gpu(self, name: str, *words: str) -> str:
        seconds, case = self.time(*words, "--reference", "gpu", "--device", "gpu")
        original, reference = case["device"]["gpu_seconds"], case["device"]["reference_gpu_seconds"]
        if reference is None:
            raise RuntimeError(f"{name}: MPFR replaced the reference: {case['notes']}")
        return (f"{name:28} {seconds:6.1f} s   kernels {original:8.4f} s, rewritten {reference:8.4f} s, "
                f"{reference / original:5.2f}x   {case['verdict']}, {case['settling']}")

    def ratios(self) -> Iterator[str]:
        for name, case, target in RATIOS:
            yield self.on_gpu(name, "run", *case, "--budget", "1") + (f" (target {target:g}x)" if target else "")

    def channel(self) -> Iterator[str]:
        for name in ("channel, first run", "channel, second run"):
            yield self.on_gpu(name, "run", "channel")

    def whole(self) -> Iterator[str]:
        yield self.on_gpu("4096 x 4096, 10,000 steps", "run", *built_in("lbm", 4096, 10_000))

    def explain(self) -> Iterator[str]:
        yield self.on_gpu("explain 2048 x 2048", "explain", *built_in("lbm", 2048, 220))

    def cpu(self) -> Iterator[str]:
        for n, steps, threads in [(1024, 220, 16), (1024, 220, 2), (2048, 110, 16), (128, 28160, 16)]:
            seconds = self.time("run", *built_in("lbm", n, steps), "--reference", "dd", "--device", "emulated",
                                threads=threads)[0]
            each = seconds / (n * n * steps)
            yield f"dd, {n} x {n}, {steps} steps, {threads} threads: {seconds:.1f} s, {each * 1e9:.0f} ns a cell"


def main() -> None:
    parts = ["ratios", "channel", "whole", "explain", "cpu"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fpcompare", default=str(HERE.parents[1] / "build/fpcompare"))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.fpcompare, Path(folder) / "dump.h5")
        for part in arguments.only:
            for text in getattr(bench, part)():
                print(text, flush=True)


if __name__ == "__main__":
    main()
