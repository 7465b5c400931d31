"""The options of `diff` that pick and rearrange what is compared, the hints at them, and the order of a log's report."""

import gzip
import resource

import h5py
import numpy as np
import pytest

from conftest import SANITISED

FIELD = np.random.default_rng(3).uniform(1, 2, (12, 9, 10))


def hdf5(path, **arrays):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)


def arrays(report):
    return {array["name"]: array for array in report["arrays"]}


@pytest.mark.parametrize("text", ["1:-1,1:-1", "::3,2,-4:", "...,7::-2", "-1", "2:99,...,::4", "[ 5:1:-1 , : , :3 ]"])
def test_a_slice_takes_what_numpy_takes_and_keeps_the_indices(fpcompare, tmp_path, text):
    np.save(tmp_path / "a.npy", np.asfortranarray(FIELD))
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("u", data=FIELD + 1, chunks=(5, 4, 3), compression=1)
    taken = np.zeros(FIELD.shape, bool)
    taken[eval(f"np.s_[{text.strip('[]')}]")] = True
    [found] = fpcompare.json("diff", "a.npy", "b.h5", "--slice", text, "-n", 2000, status=1)["arrays"]
    assert [element["index"] for element in found["elements"]] == np.argwhere(taken).tolist()
    assert found["max_abs"] == pytest.approx(1)


def test_a_slice_can_take_the_common_part_and_must_fit_something(fpcompare, tmp_path):
    hdf5(tmp_path / "a.h5", u=FIELD, x=[1.0, 2])
    hdf5(tmp_path / "b.h5", u=FIELD[:7], x=[1.0, 2])
    fpcompare("diff", "a.h5", "b.h5", "--slice", ":7,:", status=0)
    for text, cause in [("v=1:", "fits no"), ("20:", "fits no"), (":,:,:,:", "fits no"),
                        ("1:2:0", "as in NumPy"), ("a", "as in NumPy")]:
        assert cause in fpcompare.error("diff", "a.h5", "a.h5", "--slice", text)


@pytest.mark.parametrize(("change", "hint"), [
    (lambda u: u.T, "with --transpose"), (lambda u: u[::-1], "another order"),
    (lambda u: np.pad(u[:, 2:-2, 1:-1], [(0, 0), (2, 2), (1, 1)]), "--slice :,2:-2,1:-1"),
    (lambda u: u + (u > 1.9), None), (lambda u: u.T + (u > 1.99), None)])
def test_the_report_names_the_option_that_would_help(fpcompare, tmp_path, change, hint):
    cube = FIELD[:9, :, :9]
    np.save(tmp_path / "a.npy", cube)
    np.save(tmp_path / "b.npy", change(cube))
    hints = fpcompare.json("diff", "a.npy", "b.npy", status=1)["hints"]
    assert [hint in text for text in hints] == [True] if hint else not hints


def test_the_reference_is_laid_out_as_a_is(fpcompare, tmp_path):
    cube = FIELD[:9, :, :9]
    np.save(tmp_path / "a.npy", cube + 1e-6)
    np.save(tmp_path / "b.npy", cube.T + 1e-9)
    hdf5(tmp_path / "exact.h5", u=cube)
    [found] = fpcompare.json("diff", "a.npy", "b.npy", "--transpose", "--slice", "1:", "--ref", "exact.h5", status=1)["arrays"]
    assert found["nearer"] == "b" and found["a_l2_error"] == pytest.approx(1000 * found["b_l2_error"], rel=1e-3)


def test_only_looks_into_groups_and_members_and_must_match(fpcompare, tmp_path):
    cells = np.ones(3, [("rho", "f8"), ("e", "f8")])
    hdf5(tmp_path / "a.h5", cells=cells, u=FIELD, **{"old/v": 1})
    cells["e"] += 1
    hdf5(tmp_path / "b.h5", cells=cells, u=FIELD, w=2)
    fpcompare("diff", "a.h5", "b.h5", "--only", "u", "--only", "cells.rho", status=0)
    for glob in "v", "w", "*.e":
        fpcompare("diff", "a.h5", "b.h5", "--only", "u", "--only", glob, status=1)
    assert "did you mean '/cells'" in fpcompare.error("diff", "a.h5", "b.h5", "--only", "cels")


def test_each_group_has_its_own_key(fpcompare, tmp_path):
    random = np.random.default_rng(1)
    gas, stars = random.permutation(12), random.permutation(9)
    table = np.array(list(zip(range(12), FIELD[:, 0, 0])), [("id", "i2"), ("m", "f8")])
    own = {"gas/id": np.arange(12), "gas/x": FIELD, "gas/v": FIELD.T, "stars/id": np.array([b"%d" % i for i in range(9)]),
           "stars/x": FIELD[0], "table": table, "grid/x": FIELD}
    hdf5(tmp_path / "a.h5", **own)
    moved = own | {"gas/id": gas, "gas/x": FIELD[gas], "gas/v": FIELD[gas].T, "stars/id": own["stars/id"][stars],
                   "stars/x": FIELD[0][stars], "table": table[::-1]}
    hdf5(tmp_path / "b.h5", **moved)
    assert "--key id" in fpcompare("diff", "a.h5", "b.h5", status=1).stdout
    fpcompare("diff", "a.h5", "b.h5", "--key", "id", status=0)
    fpcompare("diff", "a.h5", "b.h5", "--key", "id", "--only", "x", status=0)
    assert "--key" in fpcompare.error("diff", "a.h5", "b.h5", "--key", "tag")
    hdf5(tmp_path / "b.h5", **moved | {"stars/id": own["stars/id"][stars[1:]], "stars/x": FIELD[0][stars[1:]]})
    report = fpcompare.json("diff", "a.h5", "b.h5", "--key", "id", status=1)
    assert report["totals"]["differing"] == 0
    assert [finding["message"] for finding in report["findings"]] == [f"only in A: 1 row, with the key {stars[0]}"]


@pytest.mark.parametrize(("layout", "key"), [("id,x\n{}", "id"), ("app;x\n{}", "app"),
                                             ("step 1\nITEM: ATOMS id x\n{}end\n" * 2, "id")])
def test_a_key_matches_the_rows_of_text(fpcompare, tmp_path, layout, key):
    def write(name, rows):
        form = {"i": "{},{}\n", "a": "k{}z;{}\n", "s": "{} {}\n"}[layout[0]]
        (tmp_path / name).write_text(layout.replace("{}", "".join(form.format(row, x) for row, x in rows)))

    rows = [(row, row * 1.5 + 0.25) for row in range(1, 400)]
    write("a.txt", rows)
    write("b.txt", rows[::-1])
    assert layout.startswith("step") or f"--key {key}" in fpcompare("diff", "a.txt", "b.txt", status=1).stdout
    fpcompare("diff", "a.txt", "b.txt", "--key", key, status=0)
    write("b.txt", [(7, 0.5), *rows[:6:-1], *rows[:5]])
    report = fpcompare.json("diff", "a.txt", "b.txt", "--key", key, status=1)
    assert report["totals"]["differing"] == len(report["findings"]) == layout.count("{}")


def test_pieces_are_joined_in_the_order_of_a_series(fpcompare, tmp_path):
    hdf5(tmp_path / "whole.h5", u=FIELD, time=0.5)
    for rank in range(10, -1, -1):
        hdf5(tmp_path / f"run/out{rank}.h5", u=FIELD[:, :, rank:rank + 1], time=0.5)
    for axis in 2, -1:
        fpcompare("diff", "run", "whole.h5", "--join", axis, status=0)
    assert "no array has the axis" in fpcompare.error("diff", "run", "whole.h5", "--join", 3)
    assert "do not fit together" in fpcompare.error("diff", "run", "whole.h5", "--join", 0)
    hdf5(tmp_path / "run/out10.h5", u=FIELD[:, :, :0], time=0.75)
    report = fpcompare.json("diff", "run", "whole.h5", "--join", 2, status=1)
    assert [finding["name"] for finding in report["findings"]] == ["/time"]


def test_pieces_of_a_table_are_joined_without_their_headers(fpcompare, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/0.csv.gz").write_bytes(gzip.compress(b"id,x\n3,0.5\n"))
    (tmp_path / "run/1.csv.gz").write_bytes(gzip.compress(b"id,x\n1,1.5\n2,2.5\n"))
    (tmp_path / "all.csv").write_text("id,x\n1,1.5\n2,2.5\n3,0.5\n")
    fpcompare("diff", "run", "all.csv", "--join", 0, "--key", "id", status=0)
    np.savez(tmp_path / "all.npz", id=[3, 1, 2], x=[0.5, 1.5, 2.5])
    fpcompare("diff", "run", "all.npz", "--join", 0, status=0)


def test_a_long_gzipped_log_is_read_to_its_end(fpcompare, tmp_path):
    text = "".join(f"step {step} energy {step / 7}\n" for step in range(30000)).encode()
    (tmp_path / "a.log").write_bytes(text + b"end 1")
    (tmp_path / "b.gz").write_bytes(gzip.compress(text, 1) + gzip.compress(b"end 2"))
    assert fpcompare.json("diff", "a.log", "b.gz", "--threads", 2, status=1)["first_lines"] == [30001, 30001]
    (tmp_path / "b.gz").write_bytes(gzip.compress(text, 1)[:-4])
    assert "cut short" in fpcompare.error("diff", "b.gz", "b.gz", "--threads", 2)


def test_no_tolerance_excuses_the_integers_of_a_fortran_header(fpcompare, tmp_path):
    for name, step, shift in [("a", 10, 0), ("b", 10, 1e-9), ("c", 11, 0)]:
        records = [np.int32([step, 12]).tobytes(), *(row.tobytes() for row in FIELD[0] + shift)]
        (tmp_path / name).write_bytes(b"".join(data.join([np.int32(len(data)).tobytes()] * 2) for data in records))
    found = arrays(fpcompare.json("diff", "a", "b", "--raw", "fortran:f64", "--atol", 1e-6, status=0))
    assert found["/record2"]["shape"] == [9, 10]
    fpcompare("diff", "a", "c", "--raw", "fortran:f64", "--atol", 1e-6, status=1)


def test_raw_binary_takes_the_other_side_s_shape(fpcompare, tmp_path):
    np.save(tmp_path / "a.npy", FIELD)
    FIELD.astype(">f8").tofile(tmp_path / "c.bin")
    FIELD.T.tofile(tmp_path / "fortran.bin")
    fpcompare("diff", "a.npy", "c.bin", "--raw", "f64be", status=0)
    fpcompare("diff", "a.npy", "fortran.bin", "--raw", "f64", "--transpose", status=0)
    (tmp_path / "c.bin").write_bytes(bytes(9))
    assert "no whole number of f32" in fpcompare.error("diff", "c.bin", "c.bin", "--raw", "f32")
    assert "--raw wants" in fpcompare.error("diff", "c.bin", "c.bin", "--raw", "double")


@pytest.mark.parametrize(("a", "b"), [(np.float64([1e39]), np.float32([np.inf])), (np.longdouble([-1e39]), np.float32([-np.inf])),
                                      (np.float32([7e4]), np.float16([np.inf]))])
def test_a_number_too_large_for_the_other_type_is_no_infinity(fpcompare, tmp_path, a, b):
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    for options in [], ["--ulp", 9], ["--rtol", 9]:
        fpcompare("diff", "a.npy", "b.npy", *options, status=1)
        fpcompare("diff", "b.npy", "a.npy", *options, status=1)


@pytest.mark.parametrize(("a", "b"), [("cells . . . .5", "cells . . . .50"), ("0.25-100 Hz", "0.35-100 Hz"),
                                      ("0.0-100", "0.0-200"),
                                      ("id 0e12", "id 0e34"), ("at 1e5a2b3c", "at 10e4a2b3c"), ("0012abcd", "12abcd")])
def test_text_that_only_looks_like_close_numbers(fpcompare, tmp_path, a, b):
    (tmp_path / "a.log").write_text(a)
    (tmp_path / "b.log").write_text(b)
    fpcompare("diff", "a.log", "b.log", "--atol", "1e-9", status=1)


def test_a_leader_may_shrink_as_its_number_grows(fpcompare, tmp_path):
    (tmp_path / "a.log").write_text("energy.......999.9999")
    (tmp_path / "b.log").write_text("energy......1000.0001")
    fpcompare("diff", "a.log", "b.log", "--rtol", 1e-6, status=0)


def write_log(path, ranks, energy):
    path.write_text(f"Solver version 2.{ranks}.0 on {ranks} ranks\nstarted at 12:0{ranks}:00\n"
                    + "".join(f"step {step} time {step / 2} energy {energy + step} ({ranks * 3.5} ms)\n" for step in range(5))
                    + f"Loop time of {9 / ranks} on {ranks} procs\n"
                    + f"Timing breakdown\nPair | {4 / ranks} | {ranks}.5\n\nCPU checksum {energy}\n")


def test_results_come_before_timings_and_banners(fpcompare, tmp_path):
    write_log(tmp_path / "a.log", 1, 1.5)
    write_log(tmp_path / "b.log", 4, 1.5001)
    report = fpcompare.json("diff", "a.log", "b.log", status=1)
    topics = [array["topic"] for array in report["arrays"] if array["differing"]]
    assert topics == ["result"] * 2 + ["timing"] * 5 + ["banner"] * 3
    assert report["first_lines"] == [3, 3]
    output = fpcompare("diff", "a.log", "b.log", status=1).stdout
    assert "Timings differ in 5 places" in output and "Banners differ in 3 places" in output
    write_log(tmp_path / "b.log", 4, 1.5)
    assert "looks like timings and banners" in fpcompare("diff", "a.log", "b.log", status=1).stdout


def test_only_a_field_still_notices_its_missing_lines(fpcompare, tmp_path):
    lines = ["header\n", "Step Temp Press\n", "1 0.5 7\n", "2 0.25 8\n", "energy = 4\n", "done\n"]
    (tmp_path / "a.log").write_text("".join(lines))
    for dropped, status in [(0, 0), (3, 1), (4, 1), (5, 0)]:
        (tmp_path / "b.log").write_text("".join(lines[:dropped] + lines[dropped + 1:]).replace(" 7", " 9"))
        fpcompare("diff", "a.log", "b.log", "--only", "Temp", "--only", "energy", status=status)


@pytest.mark.skipif(SANITISED, reason="ASan cannot run under a cap on memory")
def test_a_table_of_100_000_columns_fits_100_mb(fpcompare, tmp_path):
    values = np.arange(1, 100001) / 7
    for name, step in [("a.csv", 0), ("b.csv", 1e-9)]:
        row = ",".join(map(str, (values + step * (1 + (values == 9999))).tolist()))
        (tmp_path / name).write_text(",".join(f"c{i}" for i in range(values.size)) + f"\n{row}" * 3)
    cap = lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))
    output = fpcompare("diff", "a.csv", "b.csv", "--atol", 1.5e-9, status=1, preexec_fn=cap).stdout
    assert "3 are beyond" in " ".join(output.split()) and output.split("\nc")[2].startswith("69992 ")
