#!/usr/bin/env python3
"""Times `fpcompare diff` on each format beside its usual reader, and two ranks beside one process.

Each side is 512 MiB of f64, or of text, and every element of B is 1 to 4 ULPs from A's. Under a relative tolerance of
1e-12 each tool reads everything and finds them close. A Python reader is followed by NumPy's allclose, and the time to
start Python and import it is not counted. The files are in the page cache.

Needs numpy, h5py, hdf5plugin, netCDF4, safetensors, vtk, meshio, zarr 3, scipy, yt, cdo, GNU time and an mpirun.
"""

import argparse
import gzip
import importlib
import itertools
import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from diff import Outcome, Timing, best_times, describe, field, write_array

SHAPE = (256, 512, 512)
RTOL = 1e-12
use = importlib.import_module


def write_netcdf(path: Path, values: np.ndarray) -> None:
    with use("netCDF4").Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:
        file.set_fill_off()
        for axis, size in zip(("time", "y", "x"), (None, *SHAPE[1:])):
            file.createDimension(axis, size)
        file.createVariable("u", "f8", ("time", "y", "x"))[:] = values


def write_hdf5(codec: str, path: Path, values: np.ndarray) -> None:
    options = {"compression": "lzf"} if codec == "lzf" else getattr(use("hdf5plugin"), codec)()
    with use("h5py").File(path, "w") as file:
        file.create_dataset("u", data=values, chunks=(1, 256, 512), shuffle=codec != "Blosc", **options)


def write_vtk(kind: str, settings: dict[str, int], path: Path, values: np.ndarray) -> None:
    image = use("vtk").vtkImageData()
    image.SetDimensions(*SHAPE[::-1])
    array = use("vtk.util.numpy_support").numpy_to_vtk(values.ravel())
    array.SetName("u")
    image.GetPointData().SetScalars(array)
    writer = getattr(use("vtk"), f"vtk{kind}Writer")()
    writer.SetInputData(image)
    writer.SetFileName(str(path))
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(value)
    writer.Write()


def read_vtk(kind: str, path: str) -> np.ndarray:
    reader = getattr(use("vtk"), f"vtk{kind}Reader")()
    reader.SetFileName(path)
    reader.Update()
    return use("vtk.util.numpy_support").vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars())


def write_xdmf(path: Path, values: np.ndarray) -> None:
    rows = values.reshape(-1, 4)
    mesh = use("meshio").Mesh(rows[:, :3], [("triangle", [[0, 1, 2]])], {"u": rows[:, 3]})
    use("meshio").xdmf.write(path, mesh, compression=None)


def read_xdmf(path: str) -> list[np.ndarray]:
    mesh = use("meshio").read(path)
    return [mesh.points, mesh.point_data["u"]]


def write_zarr(version: int, path: Path, values: np.ndarray) -> None:
    options = {"compressors": use("numcodecs").Blosc()} if version == 2 else {"shards": (32, 512, 512)}
    use("zarr").create_array(path, data=values, chunks=(1, 256, 512), zarr_format=version, **options)


def write_plotfile(path: Path, values: np.ndarray) -> None:
    """One level, in boxes of 64 cells along each axis."""
    (path / "Level_0").mkdir(parents=True)
    corners = list(itertools.product(*(range(0, size, 64) for size in SHAPE)))
    boxes = [f"(({i},{j},{k}) ({i + 63},{j + 63},{k + 63}) (0,0,0))" for k, j, i in corners]
    places = []
    with (path / "Level_0/Cell_D_00000").open("wb") as file:
        for (k, j, i), box in zip(corners, boxes):
            places.append(f"FabOnDisk: Cell_D_00000 {file.tell()}")
            file.write(f"FAB ((8, (64 11 52 0 1 12 0 1023)),(8, (8 7 6 5 4 3 2 1))){box} 1\n".encode())
            file.write(values[k:k + 64, j:j + 64, i:i + 64].tobytes())
    count = str(len(boxes))
    (path / "Level_0/Cell_H").write_text("\n".join(["1", "1", "1", "0", f"({count} 0", *boxes, ")", count, *places, ""]))
    bounds = [f"{low} {low + 64}" for corner in corners for low in corner[::-1]]
    (path / "Header").write_text("\n".join([
        "HyperCLaw-V1.1", "1", "u", "3", "0", "0", "0 0 0", "512 512 256", "", "((0,0,0) (511,511,255) (0,0,0))", "0",
        "1 1 1", "0", "0", f"0 {count} 0", "0", *bounds, "Level_0/Cell", ""]))


def read_plotfile(path: str) -> list[np.ndarray]:
    use("yt").set_log_level("error")
    dataset = use("yt").load(path)
    return [grid["boxlib", "u"].d for grid in dataset.index.grids]


def write_records(path: Path, values: np.ndarray) -> None:
    with use("scipy.io").FortranFile(path, "w") as file:
        file.write_record(values)


def write_text(path: Path, values: np.ndarray) -> None:
    """A block of 8 MiB, many times over. That is far more than gzip remembers."""
    lines = "".join(("%.16e " * 7 + "%.16e\n") % tuple(row) for row in values.reshape(-1, 8)[:(8 << 20) // 184].tolist())
    path.write_bytes(gzip.compress(lines.encode(), 6) * 64)


@dataclass
class Format:
    name: str
    suffix: str
    write: Callable[[Path, np.ndarray], Any]
    modules: str  # that the reader needs; the first names it
    read: Callable[[str], Any]  # an array, or a list of them
    target: float = 2
    options: str = ""


def read_hdf5(path: str) -> np.ndarray:
    return use("h5py").File(path)["u"][...]


FORMATS = [
    Format("classic NetCDF", "nc", write_netcdf, "cdo", np.load, 3),
    Format("npy", "npy", np.save, "numpy", np.load, 4),
    Format("npz", "npz", np.savez, "numpy", lambda path: np.load(path)["arr_0"]),
    Format("npz, deflated", "npz", np.savez_compressed, "numpy", lambda path: np.load(path)["arr_0"]),
    Format("safetensors", "safetensors", lambda path, values: use("safetensors.numpy").save_file({"u": values}, path),
           "safetensors safetensors.numpy", lambda path: use("safetensors.numpy").load_file(path)["u"]),
    Format("VTK XML, zlib", "vti", partial(write_vtk, "XMLImageData", {"EncodeAppendedData": 0, "CompressionLevel": 1}),
           "vtk vtk.util.numpy_support", partial(read_vtk, "XMLImageData")),
    Format("VTK XML, base64", "vti", partial(write_vtk, "XMLImageData", {"DataMode": 1, "CompressorType": 0}),
           "vtk vtk.util.numpy_support", partial(read_vtk, "XMLImageData")),
    Format("legacy VTK, binary", "vtk", partial(write_vtk, "StructuredPoints", {"FileType": 2}),
           "vtk vtk.util.numpy_support", partial(read_vtk, "StructuredPoints")),
    Format("XDMF with HDF5", "xdmf", write_xdmf, "meshio h5py", read_xdmf),
    Format("Zarr 2, blosc", "zarr", partial(write_zarr, 2), "zarr", lambda path: use("zarr").open(path, mode="r")[...]),
    Format("Zarr 3, sharded zstd", "zarr", partial(write_zarr, 3), "zarr", lambda path: use("zarr").open(path, mode="r")[...]),
    Format("AMReX", "plt", write_plotfile, "yt yt.frontends.amrex.api", read_plotfile),
    Format("raw", "bin", lambda path, values: values.tofile(path), "numpy", np.fromfile, options="--raw f64"),
    Format("Fortran", "dat", write_records, "scipy scipy.io", lambda path: use("scipy.io").FortranFile(path).read_reals(),
           options="--raw fortran:f64"),
    Format("gzipped text", "txt.gz", write_text, "numpy", np.loadtxt),
    *(Format(f"HDF5, {codec.lower()}", "h5", partial(write_hdf5, codec), "h5py hdf5plugin", read_hdf5)
      for codec in ("lzf", "Zstd", "Blosc", "LZ4")),
]


def run_reader(form: Format, paths: list[str]) -> None:
    """Prints the seconds that reading and comparing take."""
    for module in form.modules.split():
        use(module)
    start = time.perf_counter()
    a, b = (arrays if isinstance(arrays, list) else [arrays] for arrays in map(form.read, paths))
    assert all(np.allclose(x, y, rtol=RTOL, atol=0) for x, y in zip(a, b))
    print(time.perf_counter() - start)


def time_reader(form: Format, paths: list[str]) -> Timing:
    command = ["/usr/bin/time", "-f", "%M", sys.executable, __file__, "--only", form.name, "--read", *paths]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return Timing(float(done.stdout.split()[-1]), int(done.stderr.split()[-1]) * 1024 / 1e6)


def write_pair(folder: Path, name: str, write: Callable[[Path, bool], Any]) -> list[str]:
    paths = [folder / f"{side}-{name.replace(' ', '').replace(',', '-')}" for side in "ab"]
    for path, moved in zip(paths, (False, True)):
        if not path.exists():
            # Several of the libraries bring an HDF5 of their own, and cannot share a process.
            writer = multiprocessing.get_context("fork").Process(target=write, args=(path, moved))
            writer.start()
            writer.join()
            assert writer.exitcode == 0
    return [str(path) for path in paths]


def measure(form: Format, fpcompare: str, folder: Path, repeats: int) -> Outcome:
    paths = write_pair(folder, f"{form.name}.{form.suffix}",
                       lambda path, moved: form.write(path, field(0, int(np.prod(SHAPE)), moved).reshape(SHAPE)))
    os.sync()
    ours = [fpcompare, "diff", "--rtol", str(RTOL), *form.options.split(), *paths]
    if form.modules == "cdo":
        mine, theirs = best_times([ours, ["cdo", "-s", f"diffn,abslim={RTOL}", *paths]], repeats)
    else:
        [mine] = best_times([ours], repeats)
        theirs = min((time_reader(form, paths) for _ in range(repeats)), key=lambda timing: timing.seconds)
    return Outcome(form.name, mine, form.modules.split()[0], theirs, form.target)


def measure_ranks(fpcompare: str, mpirun: str, folder: Path, repeats: int) -> Outcome:
    """A series of 16 files, so that the work is well beyond the time that MPI takes to start."""
    [a, b] = write_pair(folder, "ranks.h5", partial(write_array, rows=4096, chunks=(256, 256), compression=1, shuffle=True))
    for side, path in ("a", a), ("b", b):
        (folder / side).mkdir(exist_ok=True)
        for step in range(16):
            if not (folder / side / f"{step}.h5").exists():
                os.link(path, folder / side / f"{step}.h5")
    one = [fpcompare, "diff", "--rtol", str(RTOL), "--threads", "1", str(folder / "a"), str(folder / "b")]
    two = [*shlex.split(mpirun), "-n", "2", *one]
    assert subprocess.check_output(one) == subprocess.check_output(two), "the reports differ"
    shared, alone = best_times([two, one], repeats)
    return Outcome("two ranks, 4 GiB of gzip", shared, "one", alone, 1.7)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fpcompare", default=str(Path(__file__).resolve().parents[2] / "build" / "fpcompare"))
    parser.add_argument("--mpirun", default="mpirun")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", action="append", help="run the case of this name, or `ranks`")
    parser.add_argument("--keep", type=Path, help="keep the files in this folder, and use those that are there")
    parser.add_argument("--read", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    chosen = [form for form in FORMATS if not arguments.only or form.name in arguments.only]
    if arguments.read:
        run_reader(chosen[0], arguments.read)
        return 0
    jobs = [partial(measure, form, arguments.fpcompare) for form in chosen]
    if not arguments.only or "ranks" in arguments.only:
        jobs.append(partial(measure_ranks, arguments.fpcompare, arguments.mpirun))
    met = True
    for job in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            outcome = job(arguments.keep or Path(scratch), arguments.repeats)
        print(describe(outcome), flush=True)
        met &= outcome.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
