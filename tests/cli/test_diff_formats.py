"""`diff` and `dataset()` on each format of arrays. tests/formats holds samples from the formats' own libraries."""

import json
import resource
import shutil
import struct
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from conftest import SANITISED

netCDF4 = pytest.importorskip("netCDF4")

SAMPLES = Path(__file__).resolve().parents[1] / "formats"
U = np.arange(60).reshape(3, 4, 5) / 7
PATTERNS = ["*.nc", "*.h5", "*.np[yz]", "*.safetensors", "*.zarr", "*.vt?", "*/*.pvt?", "*/*.xdmf", "*.dat"]
NAMES = sorted(str(path.relative_to(SAMPLES)) for pattern in PATTERNS for path in SAMPLES.glob(pattern))


def arrays(report):
    return {array["name"]: array for array in report["arrays"]}


def netcdf(path, form="NETCDF4", **variables):
    """Each variable is its values, its axes, and its attributes. The axis t is unlimited."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        for name, (values, axes, attributes) in variables.items():
            for axis, size in zip(axes, values.shape):
                if axis not in file.dimensions:
                    file.createDimension(axis, None if axis == "t" else size)
            variable = file.createVariable(name, values.dtype, tuple(axes), fill_value=attributes.get("_FillValue"))
            variable.set_auto_maskandscale(False)
            variable.setncatts({key: value for key, value in attributes.items() if key != "_FillValue"})
            variable[:] = values


@pytest.mark.parametrize("name", NAMES)
def test_a_sample_holds_its_values_in_their_places(fpcompare, tmp_path, name):
    changed = U.copy()
    changed[1, 2, 3] += 0.5
    is_mesh = "mesh" in name
    np.save(tmp_path / "u.npy", changed.ravel() if is_mesh else changed)
    options = ["--raw", "fortran:f64"] if name.endswith(".dat") else []
    # VTK writes 11 digits into a legacy file.
    options += ["--rtol", "1e-10"] if name == "image-ascii.vtk" else []
    report = fpcompare.json("diff", "u.npy", SAMPLES / name, "u", *options, status=1, env={"HDF5_PLUGIN_PATH": "none"})
    [found] = report["arrays"]
    assert (found["count"], found["failing"], found["worst"]["index"]) == (60, 1, [33] if is_mesh else [1, 2, 3])
    assert found["max_abs"] == pytest.approx(0.5)
    fpcompare("diff", SAMPLES / name, SAMPLES / name, *options, status=0)


@pytest.mark.parametrize(("a", "b", "count"), [
    ("mesh.vtu", "mesh-4.vtk", 6), ("mesh-4.vtk", "mesh-5.vtk", 6), ("mesh.vtu", "parallel/mesh.pvtu", 6),
    ("image-binary.vtk", "parallel/image.pvti", 1), ("xdmf-xml/mesh.xdmf", "xdmf-binary/mesh.xdmf", 4),
    ("xdmf-hdf/mesh.xdmf", "xdmf-binary/mesh.xdmf", 4), ("classic1.nc", "classic5.nc", 2),
    ("2-blosc.zarr", "3-sharded.zarr", 1), ("plt-coarse-boxes", "plt-fine-boxes", 4)])
def test_one_dataset_stored_in_two_ways(fpcompare, a, b, count):
    assert len(fpcompare.json("diff", SAMPLES / a, SAMPLES / b, status=0)["arrays"]) == count


def test_a_plotfile_is_indexed_by_cell_and_counts_only_refined_cells(fpcompare, tmp_path):
    copy = shutil.copytree(SAMPLES / "plt-fine-boxes", tmp_path / "plt")
    data = copy / "Level_1/Cell_D_00000"
    data.write_bytes(data.read_bytes().replace(struct.pack("<d", 1654), struct.pack("<d", 1654.5)))
    found = arrays(fpcompare.json("diff", SAMPLES / "plt-coarse-boxes", "plt", status=1))["/Level_1/rho"]
    assert (found["count"], found["differing"], found["worst"]["index"]) == (64, 1, [6, 5, 4])


def test_a_case_reads_every_format(fpcompare):
    chosen = ["classic2.nc", "fortran-order.npy", "deflated.npz", "model.safetensors", "3-sharded.zarr", "lzf.h5",
              "parallel/image.pvti", "mesh-4.vtk", "xdmf-hdf/mesh.xdmf"]
    np.savetxt(fpcompare.folder / "u.txt.gz", U.reshape(12, 5))
    sources = [(SAMPLES / name, "u") for name in chosen] + [(SAMPLES / "fortran-big.dat", "fortran:f64"), ("u.txt.gz", "u")]
    script = "".join(f'local x = array("x{i}", "f64", {{60}}, dataset("{path}", "{name}"))\nlaunch("keep", {{threads = 60}}, x)\n'
                     f'expect(x, dataset("{SAMPLES / "c-order.npy"}", "u"))\n' for i, (path, name) in enumerate(sources))
    case = fpcompare.own_case("__global__ void keep(double *x) { if (threadIdx.x < 60) x[threadIdx.x] *= gridDim.x; }", script)
    fpcompare("run", case, "--device", "emulated", "--ulp", 0, status=0)
    fpcompare.own_case("", f'array("x", "f64", nil, dataset("{SAMPLES / "deflated.npz"}", "nams"))')
    assert "did you mean '/names'" in fpcompare.error("list", case)


def test_classic_netcdf_equals_netcdf_4(fpcompare, tmp_path):
    variables = {"u": (U.astype("f4"), "tyx", {"units": "m", "empty": "", "levels": [1, 2], "one": 0.5}),
                 "y": (np.arange(4.0), "y", {}), "x": (np.arange(4, dtype="i1"), "y", {}),
                 "label": (np.frombuffer(b"abc" * 4, "S1").reshape(4, 3), "yn", {}), "dt": (np.array(0.1), "", {})}
    netcdf(tmp_path / "a.nc", "NETCDF3_CLASSIC", **variables)
    for form in "NETCDF4", "NETCDF4_CLASSIC":
        netcdf(tmp_path / "b.nc", form, **variables)
        assert len(fpcompare.json("diff", "a.nc", "b.nc", status=0)["arrays"]) == 5
    netcdf(tmp_path / "b.nc", **variables | {"y": (np.arange(4.0), "y", {"units": "km"})})
    assert [finding["name"] for finding in fpcompare.json("diff", "a.nc", "b.nc", status=1)["findings"]] == ["/y@units"]


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_the_conventions_of_netcdf(fpcompare, tmp_path, form):
    counts = np.array([[-1, 2, 3], [-56, 5, 6]], "i1")
    packing = {"scale_factor": 0.5, "add_offset": 100.0, "_Unsigned": "true", "_FillValue": -1}
    values = np.array([[np.nan, 101, 101.5], [200, 102.5, 103]])
    netcdf(tmp_path / "a.nc", form, u=(counts, "yx", packing))
    for marker in np.nan, -999:
        netcdf(tmp_path / "b.nc", u=(np.nan_to_num(values.T, nan=marker), "xy", {"missing_value": marker}))
        fpcompare("diff", "a.nc", "b.nc", status=0)
    netcdf(tmp_path / "b.nc", u=(np.nan_to_num(values, nan=227.5), "yx", {}))
    fpcompare("diff", "a.nc", "b.nc", "--atol", 1e9, status=1)


def test_types_of_numpy_equal_those_of_h5py(fpcompare, tmp_path):
    cells = np.ones(3, np.dtype([("id", "u1"), ("v", ">f4", (2,)), ("tag", "S3")], align=True))
    data = {"flag": np.array([True, False]), "z": np.array([1 + 2j], "c8"), "cells": cells, "half": U.astype("f2"),
            "wide": np.ones(2, np.longdouble) / 3, "none": np.zeros((0, 3)), "scalar": np.array(3)}
    np.savez(tmp_path / "a.npz", name=np.array(["\u00e9", "ab"]), **data)
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.update(data, name=["\u00e9", "ab"])
        file.attrs["writer"] = "h5py"
    assert "left out: /@writer" in fpcompare("diff", "a.npz", "b.h5", status=0).stdout
    np.savez(tmp_path / "a.npz", name=np.array(["e", "ab"]), **data)
    fpcompare("diff", "a.npz", "b.h5", status=1)
    np.save(tmp_path / "one.npy", U)
    assert "name the one of b.h5" in fpcompare.error("diff", "one.npy", "b.h5")


def test_pickled_objects_pass_only_if_their_bytes_are_equal(fpcompare, tmp_path):
    np.savez(tmp_path / "a.npz", u=U, settings={"dt": 0.1})
    np.savez(tmp_path / "b.npz", u=U, settings={"dt": 0.2})
    fpcompare("diff", "a.npz", "a.npz", status=0)
    assert "/settings holds pickled" in fpcompare.error("diff", "a.npz", "b.npz", "--atol", 1)


def test_what_follows_the_first_array_of_an_npy_file_counts(fpcompare, tmp_path):
    for side in 0, 1:
        with open(tmp_path / f"{side}.npy", "wb") as file:
            np.save(file, U)
            np.save(file, U + side)
    assert arrays(fpcompare.json("diff", "0.npy", "1.npy", status=1))["/array2"]["differing"] == 60


def test_a_compressed_array_can_be_read_against_its_order(fpcompare, tmp_path):
    values = np.arange(1100 * 1500.0).reshape(1100, 1500) % 9
    np.savez_compressed(tmp_path / "a.npz", u=np.asfortranarray(values))
    values[1050, 7] = 10
    np.savez(tmp_path / "b.npz", u=values)
    [found] = fpcompare.json("diff", "a.npz", "b.npz", status=1)["arrays"]
    assert (found["differing"], found["worst"]["index"]) == (1, [1050, 7])


def test_a_filter_is_also_read_behind_a_virtual_dataset(fpcompare, tmp_path):
    np.save(tmp_path / "u.npy", U)
    for name in "zstd", "lzf", "lz4", "blosc":
        layout = h5py.VirtualLayout(U.shape, "f8")
        layout[:] = h5py.VirtualSource(shutil.copy(SAMPLES / f"{name}.h5", tmp_path), "u", U.shape)
        with h5py.File(tmp_path / "all.h5", "w") as file:
            file.create_virtual_dataset("u", layout)
        fpcompare("diff", "u.npy", "all.h5", env={"HDF5_PLUGIN_PATH": "none"}, status=0)


@pytest.mark.parametrize("name", ["classic2.nc", "c-order.npy", "deflated.npz", "model.safetensors", "mesh.vtu", "image-raw.vti",
                                  "image-ascii.vtk", "mesh-4.vtk", "xdmf-xml/mesh.xdmf", "fortran-plain.dat"])
def test_a_file_that_is_cut_short_does_not_equal_itself(fpcompare, tmp_path, name):
    whole, path = (SAMPLES / name).read_bytes(), tmp_path / Path(name).name
    path.write_bytes(whole[:len(whole) * 9 // 10])
    assert path.name in fpcompare.error("diff", path, path, "--raw", "fortran:f64")


@pytest.mark.parametrize(("main", "part"), [("parallel/mesh.pvtu", "parallel/mesh_1.vtu"),
                                            ("xdmf-hdf/mesh.xdmf", "xdmf-hdf/mesh.h5"),
                                            ("plt-fine-boxes", "plt-fine-boxes/Level_1/Cell_D_00000"),
                                            ("2-blosc.zarr", "2-blosc.zarr/u/.zarray")])
def test_a_lost_part_is_an_error_even_on_both_sides(fpcompare, tmp_path, main, part):
    top = Path(main).parts[0]
    shutil.copytree(SAMPLES / top, tmp_path / "run" / top)
    (tmp_path / "run" / part).unlink()
    fpcompare.error("diff", f"run/{main}", f"run/{main}")
    fpcompare.error("diff", "run", "run")


def test_collections_are_followed_to_their_data(fpcompare, tmp_path):
    for side, sample in [("a", "image-zlib.vti"), ("b", "mesh.vtu")]:
        (tmp_path / side).mkdir()
        shutil.copy(SAMPLES / sample, tmp_path / side / "0.vtx")
        (tmp_path / side / "all.pvd").write_text('<VTKFile type="Collection"><Collection><DataSet timestep="0.5" file="0.vtx"/>'
                                                 "</Collection></VTKFile>")
        (tmp_path / side / "all.series").write_text('{"file-series-version": "1.0", "files": [{"name": "0.vtx", "time": 0}]}')
    for name in "all.pvd", "all.series":
        fpcompare("diff", f"a/{name}", f"b/{name}", status=1)
        assert list(arrays(fpcompare.json("diff", f"a/{name}", f"a/{name}", status=0))) == ["/0/PointData/u"]
    shutil.copy(tmp_path / "a/all.pvd", tmp_path / "a/0.vtx")
    assert "loop" in fpcompare.error("diff", "a/all.pvd", "a/all.pvd")


def test_runs_that_name_one_file_by_its_absolute_path_are_not_equal(fpcompare, tmp_path):
    shutil.copytree(SAMPLES / "parallel", tmp_path / "scratch")
    text = (SAMPLES / "parallel/mesh.pvtu").read_text().replace('Source="', f'Source="{tmp_path}/scratch/')
    for side in "ab":
        (tmp_path / side).mkdir()
        (tmp_path / side / "mesh.pvtu").write_text(text)
    assert "nothing was compared" in fpcompare.error("diff", "a/mesh.pvtu", "b/mesh.pvtu")
    shutil.copy(SAMPLES / "mesh.vtu", tmp_path / "a/mesh_1.vtu")
    assert "differs from the copy" in fpcompare.error("diff", "a/mesh.pvtu", "b/mesh.pvtu")


@pytest.mark.parametrize(("start", "name"), [(b"GRIB\0\0\0\2", "GRIB"), (b"PAR1\x15\0", "Parquet"), (b"SIMPLE  =      T", "FITS"),
                                             (b"\x1f\x8b\x08\0", "cut short"), (np.float32([1.1, 2.3, 3.7]).tobytes(), "--raw")])
def test_what_is_not_read_is_named(fpcompare, tmp_path, start, name):
    (tmp_path / "file").write_bytes(start)
    assert name in fpcompare.error("diff", "file", "file")


def npy_header(shape):
    text = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text


def write_absurd(folder):
    """Writes files whose headers claim terabytes and more, and returns their names."""
    huge, classic = 10**13, (SAMPLES / "classic1.nc").read_bytes()
    tensor = json.dumps({"u": {"dtype": "F64", "shape": [huge], "data_offsets": [0, 8 * huge]}}).encode()
    raw, blocks = (SAMPLES / "image-raw.vti").read_bytes(), (SAMPLES / "image-lz4.vti").read_bytes()
    after = lambda data, claim: data[:data.rindex(b"   _") + 4] + claim + data[data.rindex(b"   _") + 4 + len(claim):]
    files = {
        "shape.npy": npy_header((huge,)), "overflow.npy": npy_header((huge, huge)),
        "header.npy": b"\x93NUMPY\2\0\xff\xff\xff\xff{",
        "records.nc": classic[:4] + b"\x7f\xff\xff\xff" + classic[8:],
        "dimensions.nc": classic[:12] + b"\x7f\xff\xff\xff" + classic[16:],
        "shape.safetensors": struct.pack("<Q", len(tensor)) + tensor, "header.safetensors": struct.pack("<Q", huge) + tensor,
        "length.vti": after(raw, b"\xff" * 4), "blocks.vti": after(blocks, struct.pack("<Q", huge)),
        "block.vti": after(blocks, struct.pack("<QQ", 4, huge)), "extent.vti": raw.replace(b'"0 4 0 3', b'"0 400000 0 3000000'),
        "points.vtk": f"# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS {huge} float\n1 2 3".encode(),
        "item.xmf": f'<Xdmf><DataItem Format="Binary" Dimensions="{huge}">item.xmf</DataItem></Xdmf>'.encode(),
        "record.dat": b"\xff\xff\xff\x7f" + bytes(99),
        "chunk.zarr/.zarray": json.dumps({"zarr_format": 2, "shape": [huge], "chunks": [huge], "dtype": "<f8"}).encode(),
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    with zipfile.ZipFile(folder / "member.npz", "w") as archive:
        archive.writestr("u.npy", npy_header((huge,)))
    for name, old, new in [("box.plt", "(7,7,7)", "(7,7000000,7000000)"), ("count.plt", "(1 0", f"({huge} 0")]:
        header = shutil.copytree(SAMPLES / "plt-coarse-boxes", folder / name) / "Level_0/Cell_H"
        header.write_text(header.read_text().replace(old, new))
    return [name.split("/")[0] for name in files] + ["member.npz", "box.plt", "count.plt"]


def test_a_header_that_claims_absurd_sizes_is_refused_at_once(fpcompare, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
        if not SANITISED:
            resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    for name in write_absurd(tmp_path):
        message = fpcompare.error("diff", name, name, "--raw", "fortran:f64", "--threads", 1, preexec_fn=cap)
        assert name in message and "memory" not in message, message


def test_chunks_that_were_never_written_take_no_time(fpcompare, tmp_path):
    for side in 0, 1:
        (tmp_path / f"{side}.zarr").mkdir()
        (tmp_path / f"{side}.zarr/.zarray").write_text(json.dumps(
            {"zarr_format": 2, "shape": [10**7, 10**7], "chunks": [2, 2], "dtype": "<f4", "fill_value": "NaN"}))
        np.float32([1, 2, 3, 4 + side]).tofile(tmp_path / f"{side}.zarr/4000000.7")
    [found] = fpcompare.json("diff", "0.zarr", "1.zarr", status=1, timeout=60)["arrays"]
    assert (found["count"], found["differing"], found["worst"]["index"]) == (10**14, 1, [8000001, 15])
