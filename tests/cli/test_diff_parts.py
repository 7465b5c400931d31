"""`diff` on HDF5 files whose data lies in others: external links, virtual datasets and external storage."""

import os
import resource
import shutil

import h5py
import numpy as np
import pytest

RAMP = np.arange(1, 25) / 7


@pytest.mark.parametrize("way", ["link", "virtual", "storage"])
def test_a_missing_part_is_never_taken_from_the_other_side(fpcompare, tmp_path, way):
    (tmp_path / "b").mkdir()
    with h5py.File(tmp_path / "part.h5", "w") as file:
        file["x"] = RAMP
    for path in ["a.h5", "b/b.h5"]:
        with h5py.File(tmp_path / path, "w") as file:
            if way == "link":
                file["x"] = h5py.ExternalLink("part.h5", "/x")
            elif way == "storage":
                file.create_dataset("x", (24,), "u1", external=[("part.h5", 0, 24)])
            else:
                layout = h5py.VirtualLayout((24,), "f8")
                layout[:] = h5py.VirtualSource("part.h5", "x", (24,))
                file.create_virtual_dataset("x", layout)
    assert "b/b.h5: /x" in fpcompare.error("diff", "a.h5", "b/b.h5")
    os.link(tmp_path / "part.h5", tmp_path / "b/part.h5")
    fpcompare("diff", "a.h5", "b/b.h5", status=0)
    for path in ["part.h5", "b/part.h5"]:
        os.unlink(tmp_path / path)
    assert "part.h5" in fpcompare.error("diff", "a.h5", "b/b.h5")


def write_whole(path, way, parts):
    """A file whose /x has its 24 values in the first of `parts`, or for a virtual one in each."""
    with h5py.File(path, "w") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink(parts[0], "/x")
        else:
            layout = h5py.VirtualLayout((len(parts), 24), "f8")
            for row, part in enumerate(parts):
                layout[row] = h5py.VirtualSource(part, "x", (24,))
            file.create_virtual_dataset("x", layout)


def write_part(path, values):
    with h5py.File(path, "w") as file:
        file["x"] = values


@pytest.mark.parametrize("way", ["link", "virtual"])
@pytest.mark.parametrize("absolute", [False, True])
def test_a_copied_run_is_not_held_against_the_parts_of_the_new_one(fpcompare, tmp_path, way, absolute):
    (tmp_path / "run").mkdir()
    write_part(tmp_path / "run/part.h5", RAMP)
    write_whole(tmp_path / "run/all.h5", way, [f"{tmp_path if absolute else '.'}/run/part.h5"])
    shutil.copytree(tmp_path / "run", tmp_path / "old")
    fpcompare("diff", "run/all.h5", "old/all.h5", status=0)
    write_part(tmp_path / "run/part.h5", RAMP + 1)
    for name in [[], ["/x"]]:
        assert "old/all.h5: /x takes its data from" in fpcompare.error("diff", "run/all.h5", "old/all.h5", *name)


def test_a_part_may_be_shared_on_purpose(fpcompare, tmp_path):
    for folder, values in [("a", RAMP), ("b", RAMP + 1)]:
        (tmp_path / folder).mkdir()
        write_part(tmp_path / folder / "part.h5", values)
        write_whole(tmp_path / folder / "all.h5", "link", ["../a/part.h5"])
    fpcompare("diff", "a/all.h5", "b/all.h5", status=0)


def test_the_storage_of_a_source_is_not_taken_from_the_other_side(fpcompare, tmp_path):
    for folder, values in [("a", RAMP), ("b", RAMP + 1)]:
        (tmp_path / folder).mkdir()
        values.tofile(tmp_path / folder / "raw")
        with h5py.File(tmp_path / folder / "part.h5", "w") as file:
            file.create_dataset("x", (24,), "f8", external=[("raw", 0, 8 * 24)])
        write_whole(tmp_path / folder / "all.h5", "virtual", ["part.h5"])
    assert "takes its data from raw" in fpcompare.error("diff", "all.h5", "../b/all.h5", cwd=tmp_path / "a")
    fpcompare("diff", "a/all.h5", "b/all.h5", env={"HDF5_EXTFILE_PREFIX": "${ORIGIN}"}, status=1)


def test_parts_are_found_beside_the_target_of_a_symbolic_link(fpcompare, tmp_path):
    for folder, values in [("a", RAMP), ("b", RAMP + 1)]:
        (tmp_path / folder).mkdir()
        write_part(tmp_path / folder / "part.h5", values)
        write_whole(tmp_path / folder / "all.h5", "virtual", ["part.h5"])
        (tmp_path / f"{folder}.h5").symlink_to(f"{folder}/all.h5")
    assert fpcompare.json("diff", "a.h5", "b.h5", status=1)["totals"]["max_abs"] == pytest.approx(1)


def test_more_sources_than_open_files_are_not_read_as_fill_values(fpcompare, tmp_path):
    parts = [f"{number}.h5" for number in range(40)]
    for part in parts:
        write_part(tmp_path / part, RAMP)
    write_part(tmp_path / "other.h5", RAMP + 1)
    write_whole(tmp_path / "a.h5", "virtual", parts)
    write_whole(tmp_path / "b.h5", "virtual", parts[:-1] + ["other.h5"])
    limit = lambda hard: lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard))
    assert fpcompare.json("diff", "a.h5", "b.h5", preexec_fn=limit(256))["totals"]["differing"] == 24
    assert "ulimit -Hn" in fpcompare.error("diff", "a.h5", "b.h5", preexec_fn=limit(32))


def test_a_long_chain_of_links_is_followed_to_its_data(fpcompare, tmp_path):
    for side, value in [("a", 1.0), ("b", 2.0)]:
        (tmp_path / side).mkdir()
        for step in range(21):
            with h5py.File(tmp_path / side / f"{step}.h5", "w") as file:
                file["x"] = h5py.ExternalLink(f"{step - 1}.h5", "x") if step else value
                file["loop"] = h5py.ExternalLink(f"{step}.h5", "loop")
    fpcompare("diff", "a/20.h5", "b/20.h5", status=1)
    fpcompare("diff", "a/20.h5", "a/20.h5", status=0)


def write_mapping(path, source, selection, source_selection):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(selection, source, b"x", source_selection)
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.IEEE_F64LE, selection, dcpl=creation)


def test_a_source_smaller_than_its_mapping_is_an_error(fpcompare, tmp_path):
    selection = h5py.h5s.create_simple((30,))
    selection.select_hyperslab((0,), (1,), block=(30,))
    write_mapping(tmp_path / "a.h5", b"part.h5", selection, selection)
    with h5py.File(tmp_path / "part.h5", "w") as file:
        file["x"] = file["next"] = RAMP
    assert "lacks part of what is mapped" in fpcompare.error("diff", "a.h5", "a.h5")


def test_a_damaged_source_does_not_end_a_series(fpcompare, tmp_path):
    selection = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    selection.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (24,), (24,))
    write_mapping(tmp_path / "a.h5", b"part%b.h5", selection, h5py.h5s.create_simple((24,)))
    for number in range(3):
        with h5py.File(tmp_path / f"part{number}.h5", "w") as file:
            file["x"] = RAMP
    assert "72 values" in fpcompare("diff", "a.h5", "a.h5", status=0).stdout
    os.truncate(tmp_path / "part1.h5", 900)
    message = fpcompare.error("diff", "a.h5", "a.h5")
    assert "part1.h5" in message or "truncated" in message  # HDF5 2 notices it too


def test_short_storage_is_no_zeros_behind_a_virtual_dataset_or_in_a_case(fpcompare, tmp_path):
    (tmp_path / "in").mkdir()
    with h5py.File(tmp_path / "in/part.h5", "w") as file:
        file.create_dataset("x", (24,), "f8", external=[(str(tmp_path / "in/raw"), 0, RAMP.nbytes)])
        file.create_dataset("near", (24,), "f8", external=[("raw", 0, RAMP.nbytes)])
    write_mapping(tmp_path / "a.h5", b"in/part.h5", *[h5py.h5s.create_simple((24,))] * 2)
    case = fpcompare.own_case("", 'launch("k", {threads = 1}, array("x", "f64", nil, dataset("in/part.h5", "near")))')
    for command in [("diff", "a.h5", "a.h5"), ("list", case)]:
        RAMP.tofile(tmp_path / "in/raw")
        fpcompare(*command, status=0)
        RAMP[:-1].tofile(tmp_path / "in/raw")
        assert "raw, which is cut short" in fpcompare.error(*command)
