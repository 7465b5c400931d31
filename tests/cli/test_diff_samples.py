"""Files from other producers. These tests skip unless $FPCOMPARE_TEST_SAMPLES names a folder of them."""

import csv
import fnmatch
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

SAMPLES = Path(os.environ.get("FPCOMPARE_TEST_SAMPLES", os.devnull)).resolve()
FILES = sorted(path for path in SAMPLES.glob("*/*") if path.suffix != ".bin")
pytestmark = pytest.mark.skipif(not FILES, reason="no samples")

# These need a plugin or a newer HDF5, are flagged as open for writing, or link to a file that is absent.
MAY_FAIL = ["bitshuffle_*", "lz4_*", "test_compressed_chunked_*", "Tables_lzo2_shuffle", "blosc_bigendian",
            "h5diff_attr[12]", "h5diff_dset[12]", "complex_class", "deflate_latest_2x", "test_byteshuffle_*_latest",
            "h5diff_extlink_src", "h5diff_types", "twithub513", "test_file"]
# h5repack would write gigabytes for the first three, and breaks the references in the last one's compounds.
NOT_REPACKED = ["tbigdims", "h5diff_hyper1", "h5diff_hyper2", "h5diff_comp_vl_strs"]


def may_fail(path):
    return any(fnmatch.fnmatch(path.stem, pattern) for pattern in MAY_FAIL)


def label(path):
    return f"{path.parent.name}/{path.name}"


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """Whole folders, since files name their neighbours."""
    return shutil.copytree(SAMPLES, tmp_path_factory.mktemp("samples") / "copy", copy_function=shutil.copyfile)


def test_command_lines_of_h5diff(fpcompare):
    rows = list(csv.reader((SAMPLES / "h5diff-cases.tsv").open(), delimiter="\t"))[1:]
    wrong = []
    for a, b, words, _, wanted, *_ in rows:
        result = fpcompare("diff", *words.format(A=a, B=b).split(), cwd=SAMPLES)
        if result.returncode != int(wanted):
            wrong.append((a, words, result.returncode, result.stderr))
    assert len(rows) > 60 and not wrong


@pytest.mark.parametrize("path", FILES, ids=[label(path) for path in FILES])
def test_a_file_equals_its_copy(fpcompare, copies, path):
    result = fpcompare("diff", path, copies / label(path))
    if result.returncode == 2 and may_fail(path):
        assert result.stderr.count("\n") == 1 and "crashed" not in result.stderr
    else:
        assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.skipif(not shutil.which("h5repack"), reason="no h5repack")
def test_a_file_equals_its_repacked_copy(fpcompare, copies):
    wrong, compared = [], 0
    for path in FILES:
        copy = copies / path.parent.name / f"repacked-{path.name}"
        copy.parent.chmod(0o755)
        if may_fail(path) or path.stem in NOT_REPACKED:
            continue
        repack = ["h5repack", "-f", "SHUF", "-f", "GZIP=1", path, copy]
        if subprocess.run(repack, cwd=path.parent, capture_output=True).returncode == 0:
            compared += 1
            result = fpcompare("diff", path, copy)
            wrong += [result.stdout + result.stderr] * (result.returncode != 0)
    assert compared > 100 and not wrong, "\n".join(wrong)


def change_one_value(path):
    """Flips a bit of the last element of the last dataset of plain numbers. Returns whether there was one."""
    with h5py.File(path, "r+") as file:
        names = []
        file.visit(names.append)
        for name in reversed(names):
            try:
                data = file[name]
                if data.dtype.kind not in "iuf" or not data.size or data.is_virtual or data.external:
                    continue
                last = tuple(extent - 1 for extent in data.shape)
                before = data[last]
                data[last] = before ^ 1 if data.dtype.kind != "f" else 2 if before == 1 else 1
                if not np.array_equal(data[last], before, equal_nan=True):
                    return True
            except (AttributeError, KeyError, OSError, TypeError, ValueError):
                continue
    return False


def test_one_changed_value_is_found(fpcompare, copies):
    changed = 0
    for path in FILES:
        copy = copies / path.parent.name / f"changed-{path.name}"
        copy.parent.chmod(0o755)
        shutil.copyfile(path, copy)
        if may_fail(path) or not change_one_value(copy):
            continue
        changed += 1
        assert fpcompare("diff", path, copy).returncode == 1, path
    assert changed > 80
