#!/usr/bin/python3
"""Times a program on a GPU by itself, watched, studied, and under compute-sanitizer. It needs a GPU and nvcc."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "watched.cu"
FEW_STEPS = {"memcheck": (2, 42), "racecheck": (1, 2)}
PATIENCE = 30


def seconds(*command: str, limit: float | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, timeout=limit)
    return time.perf_counter() - start


def sanitizer_seconds(tool: str, steps: int) -> float:
    """A whole run would take many minutes, so this extends the line through two short ones."""
    few, more = FEW_STEPS[tool]
    short, long = (seconds("compute-sanitizer", "--tool", tool, "./watched", str(count), limit=PATIENCE)
                   for count in (few, more))
    return short + (long - short) * (steps - few) / (more - few)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fpcompare", type=lambda path: str(Path(path).resolve()))
parser.add_argument("--steps", type=int, default=9000)
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    seconds("nvcc", "-O2", "-lineinfo", "-arch=sm_90", str(SOURCE), "-o", "watched")
    program = ["./watched", str(options.steps)]
    own = seconds(*program)
    print(f"{'by itself':32}{own:8.1f} s", flush=True)
    for name, measure in [("record, which hashes each launch", lambda: seconds(options.fpcompare, "record", "--", *program)),
                          ("run --budget 5", lambda: seconds(options.fpcompare, "run", "--budget", "5", "--", *program)),
                          ("memcheck", lambda: sanitizer_seconds("memcheck", options.steps)),
                          ("racecheck", lambda: sanitizer_seconds("racecheck", options.steps))]:
        try:
            taken = measure()
        except subprocess.TimeoutExpired as late:
            print(f"{name:32}had not finished after {PATIENCE} s with launches: {late.cmd[-1]}", flush=True)
            continue
        print(f"{name:32}{taken:8.1f} s{taken / own:8.2f} times", flush=True)
