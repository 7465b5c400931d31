#!/usr/bin/env python3
"""Writes the entry points of the stand-in from the toolkit's own headers.

Usage: generate.py INCLUDE_FOLDER OUTPUT_FOLDER COMPILER...

Every function that the headers declare is exported, so none can be missed. An export takes the lock, calls
the stand-in's function of that name, and keeps its error; where there is no such function, it reports the
call as lacking. own_names.h renames the stand-in's functions, which lets them be written under CUDA's names
and checked against CUDA's prototypes.
"""

import re
import subprocess
import sys
from pathlib import Path

# These still answer after a kernel has faulted.
SURVIVORS = re.compile(r"cuda(GetDevice(Count|Properties\w*)?|DeviceGetAttribute|\w+GetVersion|DeviceReset)")
# These return the last error, and so must not become it.
ERROR_READERS = {"cudaGetLastError", "cudaPeekAtLastError"}
# What nvcc's generated code calls to launch a kernel. Only C++ headers declare it.
LAUNCH = {"__cudaLaunchKernel": "cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, "
                                "size_t shared_bytes, cudaStream_t stream"}


def preprocess(compiler: list[str], include: Path, header: str) -> str:
    command = [*compiler, "-E", "-P", "-x", "c", f"-I{include}", str(include / header)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def declared(text: str, result: str) -> dict[str, str]:
    """The parameters of each function that returns this type."""
    found = re.findall(rf"\b{result}\s+(cu\w+)\s*\(([^()]*)\)\s*;", text)
    return {name: " ".join(parameters.split()) for name, parameters in found}


def export(name: str, suffix: str, parameters: str) -> str:
    arguments = ", ".join(re.findall(r"(\w+)\s*(?:,|$)", parameters)) if parameters != "void" else ""
    flags = ["ENTRY_PER_THREAD"] * bool(suffix) + ["ENTRY_SURVIVES_FAULTS"] * bool(SURVIVORS.fullmatch(name))
    return f"ENTRY({name}, {name}{suffix}, {' | '.join(flags) or 0}, ({parameters}), ({arguments}))\n"


def main() -> None:
    include, output, compiler = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    runtime = preprocess(compiler, include, "cuda_runtime_api.h")
    calls = declared(runtime, "cudaError_t") | {"cudaProfilerStart": "void", "cudaProfilerStop": "void"} | LAUNCH
    calls = {name: parameters for name, parameters in calls.items() if name not in ERROR_READERS}
    # With --default-stream per-thread the header gives a suffix to the calls that use a stream.
    header = (include / "cuda_runtime_api.h").read_text()
    per_thread = {name: "_" + kind.lower() for kind, name in re.findall(r"__CUDART_API_(PT..)\((cuda\w+)\)", header)}
    per_thread |= {name: "_ptsz" for name in LAUNCH}

    entries = [export(name, "", parameters) for name, parameters in calls.items()]
    entries += [export(name, suffix, calls[name]) for name, suffix in per_thread.items() if name in calls]
    (output / "entries.def").write_text("".join(entries))
    (output / "own_names.h").write_text("".join(f"#define {name} own_{name}\n" for name in calls))
    errors = re.findall(r"\b(cuda(?:Success|Error\w+))\s*=\s*\d+", runtime)
    (output / "error_names.def").write_text("".join(f"ERROR_NAME({name})\n" for name in errors))
    driver = declared(preprocess(compiler, include, "cuda.h"), "CUresult").keys() | {"cuGetProcAddress"}
    (output / "driver.def").write_text("".join(f"DRIVER_ENTRY({name})\n" for name in sorted(driver)))


if __name__ == "__main__":
    main()
