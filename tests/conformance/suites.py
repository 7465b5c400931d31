"""The conformance run's cases, and how to get a device's answers to them."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import functions
import instructions
import kernels
import numpy as np
from operands import COUNT, operand

KERNEL_COUNT = 200


@dataclass
class Run:
    """The answers of one device to one suite, as bits."""

    rows: dict[str, np.ndarray]
    device: dict[str, str]


def run_case(program: str, case: Path, device: str, options: list[str]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    dump = case.with_suffix(".dump.h5")
    command = [
        program,
        "run",
        str(case),
        "--device",
        device,
        "--reference",
        "none",
        "--no-cpu",
        "--json",
        "-o",
        str(dump),
    ]
    done = subprocess.run(command + options, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(done.args)} exited {done.returncode}: {done.stderr}{done.stdout}")
    with h5py.File(dump) as file:
        arrays = {name: data[()].view(f"u{data.dtype.itemsize}") for name, data in file["device"].items()}
    report = json.loads(done.stdout)["cases"][0]
    return arrays, {
        "name": report["device"]["name"],
        "driver": report["device"].get("driver"),
        "compiler": report["compiler"],
    }


def without_unspecified(form: instructions.Form, answers: np.ndarray) -> np.ndarray:
    """Makes one NaN of those whose payload PTX leaves open: of an f64 atomic, or of several f64 NaN operands."""
    answers = answers & np.uint64((1 << instructions.width(form.result)) - 1)
    if form.result != "f64" or form.operands.count("f64") < 2 or form.name.startswith("copysign"):
        return answers
    nans = sum(np.isnan(operand(kind, position).view("f8")).astype(int) for position, kind in enumerate(form.operands))
    is_open = (nans > 1) | form.name.startswith(("atom", "red"))
    return np.where(is_open & np.isnan(answers.view("f8")), np.uint64(instructions.ANY_NAN), answers)


@dataclass
class InstructionSuite:
    name: str
    is_specified = True  # by PTX, whatever the compiler does

    def run(self, program: str, device: str, folder: Path) -> Run:
        forms = list(instructions.GROUPS[self.name]())
        text, kernel_count, operands = instructions.module(forms)
        case = folder / f"{self.name}.lua"
        case.with_suffix(".ptx").write_text(text)
        with h5py.File(case.with_suffix(".h5"), "w") as file:
            file["operands"] = operands
        case.write_text(f"""source "{self.name}.ptx"
local operands = array("operands", "u64", nil, dataset("{self.name}.h5", "/operands"))
local results = array("results", "u64", {{{len(forms)}, {COUNT}}})
for k = 0, {kernel_count - 1} do launch("k" .. k, {{threads = {COUNT}}}, results, operands) end
""")
        arrays, described = run_case(program, case, device, [])
        return Run(
            {form.name: without_unspecified(form, row) for form, row in zip(forms, arrays["results"])}, described
        )


@dataclass
class KernelSuite:
    name: str
    options: list[str]
    with_library: bool = False
    count: int = KERNEL_COUNT

    @property
    def is_specified(self) -> bool:
        return "--nofma" in self.options and not self.with_library

    def run(self, program: str, device: str, folder: Path) -> Run:
        case = folder / f"{self.name}.lua"
        reals = ["double", "float"]
        source = (kernels.kernel(seed, reals[seed % 2], self.with_library) for seed in range(self.count))
        case.with_suffix(".cu").write_text("".join(source))
        case.write_text(f"""source "{self.name}.cu"
local shape, types, x = {{{len(kernels.VARIABLES)}, {kernels.THREADS}}}, {{[0] = "f64", "f32"}}, {{}}
for i = 0, 1 do x[i] = array("x" .. i, types[i], shape, uniform(-2, 2, i)) end
for k = 0, {self.count - 1} do
  launch("k" .. k, {{threads = {kernels.THREADS}}}, array("k" .. k, types[k % 2], shape), x[k % 2], 0.7, -1.3, 6)
end
""")
        arrays, described = run_case(program, case, device, self.options)
        return Run({f"k{seed}": arrays[f"k{seed}"].ravel() for seed in range(self.count)}, described)


@dataclass
class FunctionSuite:
    name: str
    options: list[str]
    is_specified = False

    def run(self, program: str, device: str, folder: Path) -> Run:
        arrays, described = run_case(program, functions.write_case(folder / self.name, COUNT), device, self.options)
        rows = {name: row for name, row in arrays.items() if name in functions.CALLS}
        return Run(
            {name: np.where(np.isnan(row.view(f"f{row.itemsize}")), 1, row) for name, row in rows.items()}, described
        )


Suite = InstructionSuite | KernelSuite | FunctionSuite


def suites(kernel_count: int = KERNEL_COUNT) -> list[Suite]:
    return [
        *map(InstructionSuite, instructions.GROUPS),
        FunctionSuite("functions-nofma", ["--nofma"]),
        FunctionSuite("functions-fma", []),
        KernelSuite("kernels-nofma", ["--nofma"], count=kernel_count),
        KernelSuite("kernels-fma", [], count=kernel_count),
        KernelSuite("library-nofma", ["--nofma"], True, kernel_count),
        KernelSuite("library-fma", [], True, kernel_count),
        KernelSuite("library-fast-math", ["--fast-math"], True, kernel_count),
    ]


def digest(row: np.ndarray) -> str:
    return hashlib.sha256(row.tobytes()).hexdigest()[:10]
