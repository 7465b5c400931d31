"""Inputs past the stated limits, under a cap on memory and time: each must end with one clear line."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

from conftest import PROGRAM

SANITISED = b"__asan_init" in Path(PROGRAM).read_bytes()
needs_a_cap = pytest.mark.skipif(SANITISED, reason="ASan cannot run under a cap on memory")
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
ONE_THREAD = 'launch("k", {grid = 1, block = 1})'


def capped(megabytes=1024, limit=resource.RLIMIT_AS):
    """Options for a run. OpenMP's threads are few, since each takes address space."""
    def cap():
        if not SANITISED:
            resource.setrlimit(limit, (megabytes << 20, megabytes << 20))
    return {"preexec_fn": cap, "timeout": 120, "env": {"OMP_NUM_THREADS": 2}}


def run(folder, script, ptx=".entry k() { ret; }"):
    (folder / "k.ptx").write_text(HEADER + ptx)
    (folder / "c.lua").write_text(f'source "k.ptx" compare(array("x", "f64", {{1}}, 1))\n{script}')
    return "run", "c.lua", "--device", "emulated"


@pytest.mark.parametrize("script, words", [
    ('array("y", "f64", {2^38}, 1)', "use a smaller size"),
    ('launch("k", {grid = 2^31 - 1, block = 1024})', "c.lua:2: a launch of 2.2e+12 threads"),
    ('launch("k", {grid = {2^31 - 1, 65535, 65535}, block = 1024})', "use a smaller grid"),
    ('for i = 1, 5000 do array("a" .. i, "u8", {1}) end', "4096 arrays at most"),
    ("local function f() return 1 + f() end f()", "stack overflow"),
    ("x = " + "(" * 1000 + "1" + ")" * 1000, "overflow"),
    ('x = ("x"):rep(2^30)', "ran out of memory"),
], ids=["array", "grid", "largest grid", "arrays", "recursion", "brackets", "string"])
def test_a_case(fpcompare, tmp_path, monkeypatch, script, words):
    if "arrays" in words:  # Past 2,048 interned names, GLib abandons its old tables of them on purpose.
        monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    assert words in fpcompare.error(*run(tmp_path, script), **capped())


@pytest.mark.parametrize("ptx, words", [
    (".entry k() " + "{" * 100000 + "ret;" + "}" * 100000, "nested more than 200 deep"),
    (".entry k() { .local .b8 a[800000000]; st.local.u8 [a], 1; ret; }", "one of over 1048576 bytes"),
    (".entry k() { .shared .b8 a[800000000]; st.shared.u8 [a], 1; ret; }", "one of over 1048576 bytes"),
    (".func f() { call f; ret; }\n.entry k() { call f; ret; }", "more than 254 calls deep"),
    pytest.param(".global .b8 a[16000000000];\n.entry k() { st.global.u8 [a], 1; ret; }", "not enough memory for a",
                 marks=needs_a_cap),
], ids=["braces", "local", "shared", "calls", "global"])
def test_a_kernel(fpcompare, tmp_path, ptx, words):
    assert words in fpcompare.error(*run(tmp_path, ONE_THREAD, ptx), **capped())


@needs_a_cap
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_RSS])
def test_arrays_are_held_against_the_memory_that_is_allowed(fpcompare, tmp_path, limit):
    command = run(tmp_path, 'array("y", "f64", {2^25}, 1) ' + ONE_THREAD)
    assert "GB of memory and has 1.1 GB" in fpcompare.error(*command, **capped(limit=limit))


def nest(kind, depth):
    inner = h5py.h5t.NATIVE_DOUBLE
    for _ in range(depth):
        outer = h5py.h5t.array_create(inner, (1,)) if kind == "array" else h5py.h5t.create(h5py.h5t.COMPOUND, 8)
        if kind == "compound":
            outer.insert(b"m", 0, inner)
        inner = outer
    return inner


@pytest.mark.parametrize("kind, most, words", [
    ("group", 999, "more than 1,000 groups deep"), ("compound", 256, "nested more than 256 deep"),
    ("array", 16, "more than 16 arrays or rows"),
])
def test_nesting_in_hdf5(fpcompare, tmp_path, kind, most, words):
    for name, depth in [("at.h5", most), ("past.h5", most + 1)]:
        with h5py.File(tmp_path / name, "w", libver="latest") as file:
            if kind == "group":
                file["g/" * depth + "x"] = [1.0, 2.0]
            else:
                h5py.h5d.create(file.id, b"x", nest(kind, depth), h5py.h5s.create_simple((2,)))
    assert fpcompare.json("diff", "at.h5", "at.h5", status=0, **capped())["totals"]["count"] == 2
    assert words in fpcompare.error("diff", "past.h5", "past.h5", **capped())


@needs_a_cap
def test_a_chunk_larger_than_memory(fpcompare, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (2**28,), "f8", chunks=(2**28,), compression=1)
    assert "more memory than there is" in fpcompare.error("diff", "a.h5", "a.h5", **capped())


def test_a_line_past_the_limit(fpcompare, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"x" * (65 << 20))
    assert "a.txt:1: the line is longer than 64 MiB" in fpcompare.error("diff", "a.txt", "a.txt", **capped())


@needs_a_cap
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_RSS], ids=["refused", "granted"])
@pytest.mark.parametrize("field", ["1 ", ";"])
def test_memory_that_runs_out_on_the_way(fpcompare, tmp_path, field, limit):
    (tmp_path / "a.csv").write_text(field * (1 << 24))
    assert "out of memory, with a limit of 0.268 GB" in fpcompare.error("diff", "a.csv", "a.csv", **capped(256, limit))


@needs_a_cap
def test_threads_that_cannot_start_are_no_difference(fpcompare, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"] = [1.0] * 10**5
    options = capped() | {"env": {"OMP_STACKSIZE": "2G"}}
    assert "fewer --threads" in fpcompare("diff", "a.h5", "a.h5", "--threads", 2, status=2, **options).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_earlier_dump_survives_a_stop(fpcompare, tmp_path, stop):
    (tmp_path / "scratch").mkdir()
    fpcompare(*run(tmp_path, ONE_THREAD), "-o", "out/x.h5", status=0)
    before = (tmp_path / "out/x.h5").read_bytes()
    command = [fpcompare.path, *run(tmp_path, 'launch("k", {grid = 2^25, block = 1024})'), "-o", "out/x.h5"]
    with subprocess.Popen(command, cwd=tmp_path, env=fpcompare.environment({"TMPDIR": tmp_path / "scratch"}),
                          stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as job:
        while not list((tmp_path / "scratch").glob("*/*")):
            assert job.poll() is None
            time.sleep(0.01)
        job.send_signal(stop)
        job.communicate(timeout=60)
    assert job.returncode == -stop and os.listdir(tmp_path / "scratch") == []
    assert os.listdir(tmp_path / "out") == ["x.h5"] and (tmp_path / "out/x.h5").read_bytes() == before


def test_a_closed_pipe_leaves_a_whole_dump(fpcompare, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    fpcompare(*run(tmp_path, ONE_THREAD), "-o", "x.h5", stdout=writer, stderr=writer, status=0)
    os.close(writer)
    assert fpcompare.json("report", "x.h5")["cases"][0]["verdict"] == "identical"
