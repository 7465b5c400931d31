"""`diff` and `hist` on HDF5 files, dumps and folders."""

import tarfile
import xml.etree.ElementTree as ElementTree

import h5py
import numpy as np
import pytest

import dumps
from dumps import stepped

RAMP = np.arange(1, 25) / 7


@pytest.fixture
def pair(tmp_path):
    """Writes a.h5 and b.h5, from two dictionaries or by calling fill(file, is_b)."""
    def write(*contents):
        for side, name in enumerate(["a.h5", "b.h5"]):
            with h5py.File(tmp_path / name, "w") as file:
                contents[0](file, bool(side)) if callable(contents[0]) else file.update(contents[side])
        return "diff", "a.h5", "b.h5"
    return write


def arrays(report):
    return {array["name"]: array for array in report["arrays"]}


def findings(report):
    return {(finding["name"], finding["kind"]) for finding in report["findings"]}


@pytest.mark.parametrize("seed", range(6))
def test_figures_match_numpy_whatever_the_layout_and_threads(fpcompare, pair, seed):
    random = np.random.default_rng(seed)
    shape = [(70001,), (301, 257), (41, 43, 47)][seed % 3]
    b = random.uniform(1.1, 1.9, shape)
    steps = random.integers(-9, 10, shape)
    a = stepped(b, steps)

    def fill(file, is_b):
        chunks = tuple(int(random.integers(extent // 9, extent)) for extent in shape)
        storage = [{}, dict(chunks=chunks), dict(chunks=chunks, compression=1, shuffle=True, fletcher32=True)]
        file.create_dataset("x", data=b if is_b else a, dtype="<>"[is_b] + "f8", **storage[(seed // 2 + is_b) % 3])

    command = *pair(fill), "--ulp", 8, "-n", 3
    report = fpcompare.json(*command, "--threads", 3, status=1)
    assert report == fpcompare.json(*command, "--threads", 1)
    x = arrays(report)["/x"]
    assert (x["differing"], x["failing"], x["max_ulp"]) == ((steps != 0).sum(), (abs(steps) == 9).sum(), 9)
    assert x["histogram"] == list(np.histogram(abs(steps), [0, 1, 2, 3, 5, 9, 17])[0])
    assert [element["index"] for element in x["elements"]] == np.argwhere(abs(steps) == 9)[:3].tolist()
    assert x["worst"]["index"] == x["elements"][0]["index"] and x["worst"]["a"] == a[tuple(x["worst"]["index"])]
    assert x["bias_ulp"] == pytest.approx(steps.mean(), rel=1e-12)
    assert x["l2_error"] == pytest.approx(np.linalg.norm(a - b) / np.linalg.norm(b), rel=1e-9, abs=0)


def test_terabytes_of_fill_values_take_no_time(fpcompare, pair):
    def fill(file, is_b):
        data = file.create_dataset("x", (10**6, 10**6), "f8", chunks=(100, 100), fillvalue=1)
        data[999999, 5] = 2 + is_b
        file.create_dataset("y", (10**12,), "i4", fillvalue=is_b)

    found = arrays(fpcompare.json(*pair(fill), status=1, timeout=60))
    assert (found["/x"]["count"], found["/x"]["differing"], found["/x"]["worst"]["index"]) == (10**12, 1, [999999, 5])
    assert found["/y"]["differing"] == 10**12


def test_nested_members_arrays_and_rows(fpcompare, pair):
    kind = np.dtype([("gas", [("rho", "f8"), ("v", "f4", (3,))]), ("tag", "S4")])

    def fill(file, is_b):
        cells = np.ones(3000, kind)
        cells["gas"]["v"][2500, 1] += is_b * 2**-22
        cells["tag"][7] = b"ab" if is_b else b"a\x1b"
        file["x"] = cells
        rows = file.create_dataset("rows", (3,), h5py.vlen_dtype("f8"))
        rows[0], rows[1], rows[2] = RAMP[:2], stepped(RAMP, is_b * 3 * (np.arange(24) == 20)), RAMP[:3 + is_b]

    found = arrays(fpcompare.json(*pair(fill), status=1))
    assert found["/x.gas.rho"]["differing"] == 0
    assert (found["/x.gas.v"]["max_ulp"], found["/x.gas.v"]["worst"]["index"]) == (2, [2500, 1])
    assert found["/x.tag"]["elements"][0]["index"] == [7]
    assert (found["/rows"]["max_ulp"], found["/rows"]["worst"]["index"], found["/rows"]["other_mismatch"]) == (3, [1], 1)
    fpcompare(*pair(fill), "--ulp", "/x=2", "--exclude", "*.tag", "--exclude", "rows", status=0)


def custom_float(file, bits, exponent_bits, patterns):
    kind = h5py.h5t.IEEE_F32LE.copy()
    mantissa = bits - 1 - exponent_bits
    kind.set_fields(bits - 1, mantissa, exponent_bits, 0, mantissa)
    kind.set_size(bits // 8)
    kind.set_ebias(2 ** (exponent_bits - 1) - 1)
    data = h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple((len(patterns),)))
    data.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array(patterns, f"u{bits // 8}"), mtype=kind)


@pytest.mark.parametrize("bits, exponent_bits, a, b, values", [
    (16, 8, 0x3F80, 0x3F83, (1, 1.0234375)),  # bfloat16
    (8, 4, 0x7B, 0x7E, (352, 448)),  # E4M3, whose top binade holds numbers
])
def test_each_format_has_its_own_spacing(fpcompare, pair, bits, exponent_bits, a, b, values):
    command = pair(lambda file, is_b: custom_float(file, bits, exponent_bits, [b if is_b else a]))
    x = arrays(fpcompare.json(*command, status=1))["/x"]
    assert (x["max_ulp"], x["max_abs"]) == (3, values[1] - values[0])


def test_long_doubles_and_mixed_integers(fpcompare, pair):
    one = np.ones(1, np.longdouble)
    found = arrays(fpcompare.json(*pair(
        {"wide": one, "mixed": np.array([-1, 2**63 - 1]), "overflow": np.array([1e39])},
        {"wide": np.nextafter(one, 2), "mixed": np.array([2**64 - 1, 2**63 - 1], "u8"),
         "overflow": np.array([3e38], "f4")}), status=1))
    assert found["/wide"]["max_ulp"] == 1
    assert (found["/mixed"]["differing"], found["/mixed"]["max_abs"]) == (1, 2.0**64)
    assert found["/overflow"]["nonfinite_mismatch"] == 1 and "rounded to f32" in found["/overflow"]["note"]


def test_strings_and_enums_compare_by_meaning(fpcompare, pair):
    def enum(values, **labels):
        return np.array(values, h5py.enum_dtype(labels, basetype="i1"))

    fpcompare(*pair({"s": np.bytes_("gas"), "e": enum([0, 1], OFF=0, ON=1)},
                    {"s": "gas", "e": enum([1, 0], OFF=1, ON=0)}), status=0)
    fpcompare(*pair({"e": enum([0], OFF=0, ON=1)}, {"e": enum([0], OFF=1, ON=0)}), "--atol", 9, status=1)


def test_attributes(fpcompare, pair):
    def fill(file, is_b):
        file["x"] = RAMP
        file["x"].attrs.update(scale_factor=0.01 * (1 + is_b), time=stepped(RAMP[:1], is_b), NAME="ab"[is_b])
        file.attrs["_NCProperties"] = "ab"[is_b]

    report = fpcompare.json(*pair(fill), "--atol", 1, status=1)
    assert {found["name"] for found in report["attributes"] if found["failing"]} == {"/x@scale_factor", "/x@NAME"}
    fpcompare(*pair(fill), "--ulp", 1, "--ignore-attribute", "scale*", "--ignore-attribute", "/x@NAME", status=0)


def test_no_tolerance_excuses_a_fill_value_and_none_spoils_the_norm(fpcompare, pair):
    def fill(file, is_b):
        file["x"] = np.array([1e30, 1e30 if is_b else 2, 4 + is_b])
        file["x"].attrs["_FillValue"] = 1e30

    x = arrays(fpcompare.json(*pair(fill), "--atol", "1e99", status=1))["/x"]
    assert (x["count"], x["differing"], x["failing"], x["max_norm_error"]) == (3, 2, 1, 0.2)


def test_a_fill_value_declared_on_one_side_marks_both(fpcompare, pair):
    def fill(file, is_b):
        file["x"], file["y"] = np.array([-999.0, 1]), np.array([9.969209968386869e36, 1], "f4")
        if is_b:
            file["x"].attrs["_FillValue"], file.attrs["_NCProperties"] = -999.0, "version=2"

    fpcompare(*pair(fill), "--ignore-attribute", "_FillValue", status=0)


def test_references_compare_by_what_they_lead_to(fpcompare, pair):
    def cells(change):
        def fill(file, is_b):
            names = "ba" if is_b else "ab"
            for index, name in enumerate(names):
                file[f"#refs#/{name}"] = RAMP + index + change * is_b * index
                file[f"#refs#/{name}"].attrs["H5PATH"] = name
            file["cell"] = np.array([file[f"#refs#/{name}"].ref for name in names], h5py.ref_dtype)
        return fill

    def aims(file, is_b):
        file["x"] = file["y"] = RAMP
        file.attrs["object"] = file["xy"[is_b]].ref
        file.attrs["region"] = file["x"].regionref[:3 + is_b]

    fpcompare(*pair(cells(0)), status=0)
    assert arrays(fpcompare.json(*pair(cells(1)), status=1))["/cell[1]"]["differing"] == 24
    assert findings(fpcompare.json(*pair(aims), status=1)) == {("/@object[0]", "reference"), ("/@region[0]", "reference")}


def test_links(fpcompare, pair):
    command = pair({"x": RAMP, "y": RAMP, "l": h5py.SoftLink("/x"), "lost": h5py.SoftLink("/none")},
                   {"x": RAMP, "y": RAMP, "l": h5py.SoftLink("/y"), "lost": h5py.SoftLink("/none")})
    assert findings(fpcompare.json(*command, status=1)) == {("/l", "link")}
    fpcompare(*command, "--follow-symlinks", status=0)
    assert "/lost" in fpcompare.error(*command, "--follow-symlinks", "--no-dangling-links")
    assert "gone.h5" in fpcompare.error(*pair(*[{"l": h5py.ExternalLink("gone.h5", "/x")}] * 2))


def test_an_archive_is_not_taken_for_its_first_file(fpcompare, pair, tmp_path):
    pair({"x": RAMP}, {"x": RAMP + 1})
    for name in "ab":
        with tarfile.open(tmp_path / f"{name}.tar", "w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(tmp_path / "a.h5", "first.h5")
            archive.add(tmp_path / f"{name}.h5", "second.h5")
    assert "tar archive" in fpcompare.error("diff", "a.tar", "b.tar")


def test_equal_counts_of_unlike_units_are_unlike_dates(fpcompare, pair):
    dates = [np.array([5], unit).astype(h5py.opaque_dtype(np.dtype(unit))) for unit in ["M8[s]", "M8[ms]"]]
    assert findings(fpcompare.json(*pair({"t": dates[0]}, {"t": dates[1]}), status=1)) == {("/t", "type")}
    fpcompare(*pair({"t": dates[0]}, {"t": dates[0]}), status=0)


def test_strings_that_were_never_written_take_no_time(fpcompare, pair):
    def fill(file, is_b):
        file.create_dataset("x", (2**40,), h5py.string_dtype(), chunks=(1024,))[2**39] = "ab"[is_b]
    x = arrays(fpcompare.json(*pair(fill), status=1, timeout=60))["/x"]
    assert (x["count"], x["differing"]) == (2**40, 1)


@pytest.mark.parametrize("content, cause", [
    (None, "No such file"), (b"", "empty"), (b"CDF\1" + bytes(20), "cut short"), (b"1 2 3\n", "not an HDF5"),
    (b"MATLAB 5.0 MAT-file", "-v7.3"), (b"\x89HDF\r\n\x1a\n" + b"\xff" * 900, "damaged"), (-1, "cut short")])
def test_a_bad_file_is_named_with_its_cause(fpcompare, pair, tmp_path, content, cause):
    command, path = pair({"x": RAMP}, {"x": RAMP}), tmp_path / "b.h5"
    whole = path.read_bytes()
    path.unlink() if content is None else path.write_bytes(whole[:-1] if content == -1 else content)
    message = fpcompare.error(*command)
    assert "b.h5" in message and cause in message


@pytest.mark.parametrize("storage, cause", [({"fletcher32": True}, "bad checksum"), ({"compression": 1}, "damaged")])
def test_a_damaged_chunk_is_an_error(fpcompare, pair, tmp_path, storage, cause):
    def fill(file, _):
        stored = file.create_dataset("x", data=RAMP, **storage).id
        mask, chunk = stored.read_direct_chunk((0,))
        stored.write_direct_chunk((0,), chunk[:9] + bytes([chunk[9] ^ 1]) + chunk[10:], mask)

    assert cause in fpcompare.error(*pair(fill))


def test_a_file_being_written_is_refused_and_inputs_stay_untouched(fpcompare, pair, tmp_path):
    command = pair({"x": RAMP}, {"x": RAMP})
    with h5py.File(tmp_path / "b.h5", "r+"):
        assert "writing" in fpcompare.error(*command)
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in sorted(tmp_path.iterdir())]
    fpcompare(*command, status=0)
    fpcompare.error(*command, "--junit", "a.h5")
    assert before == [(path.read_bytes(), path.stat().st_mtime_ns) for path in sorted(tmp_path.iterdir())]


def test_names_and_strings_stay_text(fpcompare, pair, tmp_path):
    odd = '\x1b[2J"<\n'
    command = pair({odd: "\x1b]0;x\x07", b"\xff": 1, "only" + odd: 1}, {odd: "plain", b"\xff": 2})
    assert "\x1b" not in fpcompare(*command, "-v", "--junit", "out.xml", status=1).stdout
    assert "\x1b" not in fpcompare("hist", "a.h5", "b.h5", status=1).stdout
    assert "/" + odd in arrays(fpcompare.json(*command))
    assert len(ElementTree.parse(tmp_path / "out.xml").findall(".//failure")) == 3


def test_output_is_bounded_and_the_worst_comes_first(fpcompare, pair):
    def fill(file, is_b):
        for index in range(900):
            file[f"x{index}"] = stepped(RAMP, is_b * (1000 if index == 111 else 1))
            file[f"only{is_b}{index}"] = 0

    output = fpcompare(*pair(fill), status=1).stdout
    assert len(output.splitlines()) < 70 and "880 more" in output and "1,780 more" in output
    assert output.split("\n/x")[1].startswith("111 ")


def test_the_reference_is_not_rounded_to_the_narrower_side(fpcompare, pair, tmp_path):
    with h5py.File(tmp_path / "exact.h5", "w") as file:
        file["x"] = RAMP
    single = RAMP.astype("f4")
    near = np.where(np.arange(24) == 0, (single[0].astype("f8") + np.nextafter(single[0], np.float32(0))) / 2 - 1e-12, RAMP)
    command = *pair({"x": single}, {"x": near}), "--ref", "exact.h5"
    assert arrays(fpcompare.json(*command, status=1))["/x"]["nearer"] == "b"
    assert "B is nearer the reference" in fpcompare(*command).stdout


def test_two_dumps(fpcompare, tmp_path):
    dumps.write(tmp_path / "a.h5", {"u": dumps.sides(device=1, cpu=7)})
    dumps.write(tmp_path / "b.h5", {"u": dumps.sides(device=4)}, fma=0, parameters=["n=65"])
    report = fpcompare.json("diff", "a.h5", "b.h5", status=1)
    assert [(found["name"], found["max_ulp"], found["nearer"]) for found in report["arrays"]] == [("/device/u", 3, "a")]
    assert report["settings"] == [{"name": "--set n", "a": "64", "b": "65"}, {"name": "fma", "a": "on", "b": "off"}]
    fpcompare("diff", "a.h5", "b.h5", "--ulp", "u=3", status=0)
    assert "'v'" in fpcompare.error("diff", "a.h5", "b.h5", "--ulp", "v=3")
    dumps.write(tmp_path / "b.h5", {"u": dumps.sides(device=4)}, order_dependent=1)
    assert "nearer" not in fpcompare.json("diff", "a.h5", "b.h5")["arrays"][0]


def test_folders_show_where_the_runs_part(fpcompare, tmp_path):
    for side in "ab":
        (tmp_path / side / "logs").mkdir(parents=True)
        (tmp_path / side / "logs" / "plot.png").write_bytes(b"\x89PNG\0")
        (tmp_path / side / "logs" / "loop").symlink_to("..")
        for step in range(7, 13):
            with h5py.File(tmp_path / side / f"step{step}.h5", "w") as file:
                file["u"] = stepped(RAMP, (side == "b") * max(step - 8, 0) ** 2)
    (tmp_path / "a" / "notes.txt").touch()
    output = " ".join(fpcompare("diff", "a", "b", "--ulp", 5, status=1).stdout.split())
    (tmp_path / "a" / "notes.txt").unlink()
    assert "first part at step9.h5, and beyond the tolerance at step11.h5" in output
    fpcompare("diff", "a", "b", "--ulp", 16, status=0)
    (tmp_path / "b" / "step12.h5").unlink()
    assert findings(fpcompare.json("diff", "a", "b", "--ulp", 16, status=1)) == {("step12.h5", "only-in-a")}
    (tmp_path / "b" / "logs" / "plot.png").write_bytes(b"\x89PNG\0\0")
    assert "plot.png" in fpcompare.error("diff", "a", "b")


def test_hist_of_two_files(fpcompare, pair):
    def fill(file, is_b):
        steps = np.zeros((320, 400), int)
        steps[300:310, 2] = 3 * is_b
        file.create_dataset("g/u", data=stepped(np.ones(steps.shape), steps), chunks=(64, 50))
        file["g/v"] = RAMP

    pair(fill)
    bars = fpcompare("hist", "a.h5", "b.h5", "u", status=1).stdout
    assert ["3", "-", "4", "10"] in [line.split()[:4] for line in bars.splitlines()] and "/g/v" not in bars
    rows = fpcompare("hist", "a.h5", "b.h5", "u", "--map", status=1).stdout.splitlines()
    assert [row[:6] for row in rows if "│" in row and "█" in row] == ["300 │█"]
    for names in [["w"], ["u", "w"], ["w", "u"]]:
        assert "has no array 'w'" in fpcompare.error("hist", "a.h5", "b.h5", *names)
    with h5py.File(fpcompare.folder / "a.h5", "a") as file:
        file["lonely"] = 1.0
    assert "has no array 'w'" in fpcompare.error("hist", "a.h5", "b.h5", "u", "w")
    fpcompare("hist", "a.h5", "b.h5", "u", "lonely", status=1)


@pytest.mark.parametrize("fill, other", [(np.int16(-9999), np.uint8(0)), (np.float64(1e300), np.float32("inf"))])
def test_a_fill_value_that_a_type_cannot_hold_is_not_its_nearest(fpcompare, tmp_path, fill, other):
    for name, value in [("a.h5", fill), ("b.h5", other)]:
        with h5py.File(tmp_path / name, "w") as file:
            file["x"] = [value]
            file["x"].attrs["_FillValue"] = fill
    fpcompare("diff", "a.h5", "b.h5", status=1)


def test_a_file_that_crashes_hdf5_ends_every_command_with_a_message(fpcompare, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs["format"] = "text"
    data = bytearray((tmp_path / "a.h5").read_bytes())
    data[data.index(b"format") - 3] = 0xFF  # the size of the attribute's type
    (tmp_path / "a.h5").write_bytes(data)
    for command in [("report", "a.h5"), ("hist", "a.h5"), ("diff", "a.h5", "a.h5")]:
        assert "a.h5" in fpcompare.error(*command)
