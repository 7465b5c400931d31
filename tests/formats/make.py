#!/usr/bin/python3
"""Writes this folder's samples with each format's own library, and the seeds of the fuzzer `formats`.

Needs numpy, h5py, hdf5plugin, netCDF4, zarr 3, safetensors, meshio, vtk and gfortran. Every sample has an array `u`
with the values of `U`: in that shape, or for a mesh without structure as one row.
"""

import os
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import meshio
import netCDF4
import numcodecs
import numpy as np
import safetensors.numpy
import vtk
import zarr
from vtk.util import numpy_support
from zarr import codecs

U = np.arange(60).reshape(3, 4, 5) / 7
POINTS = np.stack(np.unravel_index(np.arange(60), U.shape)[::-1], 1).astype("f4")
TRIANGLES = np.array([[0, 1, 5], [1, 6, 5], [30, 31, 35], [31, 36, 35]])

FORTRAN = """
real(8) :: u(5, 4, 3)
u = reshape([(i / 7d0, i = 0, 59)], shape(u))
open(1, file='out', form='unformatted')
write(1) u
end
"""


def write_netcdf() -> None:
    for name, form in {"1": "CLASSIC", "2": "64BIT_OFFSET", "5": "64BIT_DATA"}.items():
        with netCDF4.Dataset(f"classic{name}.nc", "w", format=f"NETCDF3_{form}") as file:
            for axis, size in zip("tyx", (None, 4, 5)):
                file.createDimension(axis, size)
            file.title = "sample"
            file.createVariable("step", "i2", ("t",))[:] = [1, 2, 3]
            file.createVariable("u", "f8", ("t", "y", "x"), fill_value=-1)[:] = U


def write_hdf5() -> None:
    filters = {"lzf": {"compression": "lzf", "shuffle": True}, "zstd": hdf5plugin.Zstd(), "bzip2": hdf5plugin.BZip2(),
               "lz4": hdf5plugin.LZ4(nbytes=256), "blosc": hdf5plugin.Blosc("zstd", shuffle=2)}
    for name, options in filters.items():
        with h5py.File(f"{name}.h5", "w", libver="earliest") as file:
            file.create_dataset("u", data=U, maxshape=(None,) * 3, chunks=(2, 8, 8), **options)


def write_numpy() -> None:
    np.save("c-order.npy", U)
    np.save("fortran-order.npy", np.asfortranarray(U.astype(">f8")))
    np.savez("stored.npz", step=3, u=U)
    np.savez_compressed("deflated.npz", u=np.asfortranarray(U), names=["a", "\u00e9"],
                        cells=np.zeros(2, np.dtype([("id", "u1"), ("v", "c8", (2,))], align=True)))
    safetensors.numpy.save_file({"half": U.astype("f2"), "u": U}, "model.safetensors", {"format": "np"})


def write_zarr() -> None:
    forms: dict[str, dict[str, Any]] = {
        "2-blosc": {"zarr_format": 2, "compressors": numcodecs.Blosc(), "order": "F"},
        "2-nested": {"zarr_format": 2, "compressors": numcodecs.LZ4(), "filters": [numcodecs.Shuffle(8)],
                     "chunk_key_encoding": {"name": "v2", "separator": "/"}},
        "3-zstd": {},
        "3-transposed": {"filters": [codecs.TransposeCodec(order=(1, 2, 0))], "serializer": codecs.BytesCodec(endian="big"),
                         "compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
        "3-sharded": {"shards": (4, 4, 6)},
    }
    for name, options in forms.items():
        group = zarr.open_group(f"{name}.zarr", mode="w", zarr_format=options.pop("zarr_format", 3))
        group.create_array("u", data=U, chunks=(2, 4, 3), attributes={"units": "m"}, **options)
    zarr.open_group("3-zstd.zarr").create_array("names", shape=(3,), chunks=(2,), dtype=str)[:2] = ["a", "bc"]


def with_values(dataset: Any) -> Any:
    array = numpy_support.numpy_to_vtk(U.ravel(), deep=True)
    array.SetName("u")
    dataset.GetPointData().SetScalars(array)
    return dataset


def save(kind: str, dataset: Any, name: str, **settings: Any) -> None:
    writer = getattr(vtk, f"vtk{kind}Writer")()
    writer.SetInputData(dataset)
    writer.SetFileName(name)
    for setting, value in settings.items():
        getattr(writer, f"Set{setting}")(value)
    writer.Write()


def write_vtk() -> None:
    image = vtk.vtkImageData()
    image.SetDimensions(5, 4, 3)
    with_values(image)
    ascii_mode, inline, appended = range(3)
    none, zlib, lz4, lzma = range(4)
    save("XMLImageData", image, "image-ascii.vti", DataMode=ascii_mode)
    save("XMLImageData", image, "image-inline.vti", DataMode=inline, CompressorType=none, ByteOrder=0)
    save("XMLImageData", image, "image-zlib.vti", DataMode=appended, CompressorType=zlib, BlockSize=160)
    save("XMLImageData", image, "image-lz4.vti", EncodeAppendedData=0, CompressorType=lz4, BlockSize=128, HeaderType=64)
    save("XMLImageData", image, "image-lzma.vti", DataMode=inline, CompressorType=lzma)
    save("XMLImageData", image, "image-raw.vti", EncodeAppendedData=0, CompressorType=none)
    save("StructuredPoints", image, "image-binary.vtk", FileType=2)
    save("StructuredPoints", image, "image-ascii.vtk")
    os.mkdir("parallel")
    pieces = [(0, 2, 0, 3, 0, 2), (2, 4, 0, 3, 0, 2)]
    for number, extent in enumerate(pieces):
        piece = vtk.vtkImageData()
        piece.DeepCopy(image)
        piece.Crop(extent)
        save("XMLImageData", piece, f"parallel/image_{number}.vti")
    Path("parallel/image.pvti").write_text(
        '<VTKFile type="PImageData"><PImageData WholeExtent="0 4 0 3 0 2" Origin="0 0 0" Spacing="1 1 1">\n'
        + "".join(f'<Piece Extent="{" ".join(map(str, extent))}" Source="image_{number}.vti"/>\n'
                  for number, extent in enumerate(pieces)) + "</PImageData></VTKFile>\n")


def write_meshes() -> None:
    mesh = meshio.Mesh(POINTS, [("triangle", TRIANGLES)], {"u": U.ravel()}, {"owner": [np.arange(4)]})
    meshio.vtu.write("mesh.vtu", mesh)
    meshio.vtk.write("mesh-4.vtk", mesh, fmt_version="4.2")
    meshio.vtk.write("mesh-5.vtk", mesh, binary=False)
    for form in "XML", "Binary", "HDF":
        os.mkdir(f"xdmf-{form.lower()}")
        os.chdir(f"xdmf-{form.lower()}")
        meshio.xdmf.write("mesh.xdmf", mesh, data_format=form, compression=None)
        os.chdir("..")
    for half in 0, 1:
        points, cells = slice(30 * half, 30 * half + 30), slice(2 * half, 2 * half + 2)
        meshio.vtu.write(f"parallel/mesh_{half}.vtu", meshio.Mesh(
            POINTS[points], [("triangle", TRIANGLES[cells] - 30 * half)], {"u": U.ravel()[points]},
            {"owner": [np.arange(4)[cells]]}))
    Path("parallel/mesh.pvtu").write_text('<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid>\n'
                                          '<Piece Source="mesh_0.vtu"/><Piece Source="mesh_1.vtu"/>\n'
                                          "</PUnstructuredGrid></VTKFile>\n")


def write_fortran() -> None:
    forms = {"plain": "", "big": "-fconvert=big-endian", "long": "-frecord-marker=8", "cut": "-fmax-subrecord-length=100"}
    for name, flags in forms.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "w.f90").write_text(FORTRAN)
            subprocess.run(["sh", "-c", f"gfortran {flags} w.f90 && ./a.out"], cwd=folder, check=True)
            shutil.copy(Path(folder, "out"), f"fortran-{name}.dat")


def write_seeds(folder: Path) -> None:
    """A seed is a sample's files, each after a line with its name. The first names what is opened."""
    samples = [[path] for path in Path().iterdir() if path.is_file() and path.suffix not in (".py", ".md", ".h5")]
    samples += [sorted(path for path in tree.rglob("*") if path.is_file()) for tree in Path().iterdir()
                if tree.suffix == ".zarr" or tree.name.startswith("plt")]
    samples += [[main, *sorted(main.parent.glob(f"{main.stem}*[0-9].*"))] for main in Path().glob("*/*")
                if main.suffix in (".pvti", ".pvtu", ".xdmf")]
    folder.mkdir(exist_ok=True)
    for paths in samples:
        is_tree = paths[0].parts[0].endswith(".zarr") or paths[0].parts[0].startswith("plt")
        opened = paths[0].parts[0] if is_tree else str(paths[0])
        (folder / opened.replace("/", "-")).write_bytes(
            opened.encode() + b"".join(f"\n@@{path}\n".encode() + path.read_bytes() for path in paths))


def main() -> None:
    os.chdir(Path(__file__).parent)
    warnings.simplefilter("ignore")
    for path in Path().iterdir():
        if path.is_dir() and not path.name.startswith("plt"):
            shutil.rmtree(path)
    for write in write_netcdf, write_hdf5, write_numpy, write_zarr, write_vtk, write_meshes, write_fortran:
        write()
    write_seeds(Path("../fuzz/seeds/formats"))


main()
