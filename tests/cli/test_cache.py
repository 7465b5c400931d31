"""The cache of builds. A stale hit is a wrong answer, so each test changes one input and looks at the result."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import pytest

CASE = 'source "src/k.cu"\nlaunch("k", {grid = 1, block = 1}, array("x", "i32", 1))\n'
KERNEL = "__global__ void k(int *x) { x[0] = VALUE; }\n"


class Project:
    """A case whose kernel stores VALUE, with a cache of its own, and an nvcc that counts its calls."""

    def __init__(self, fpcompare, nvcc):
        self.fpcompare, self.folder, self.nvcc = fpcompare, fpcompare.folder, nvcc
        self.cache = self.folder / "cache" / "fpcompare"
        self.env = {"XDG_CACHE_HOME": self.folder / "cache", "FPCOMPARE_NVCC": self.folder / "bin" / "nvcc",
                    "FPCOMPARE_CACHE_MB": None}
        self.write({"c.lua": CASE, "calls": ""})
        self.wrap_nvcc()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def script(self, name, text):
        self.write({name: f"#!/bin/sh\n{text}\n"})
        (self.folder / name).chmod(0o755)

    def wrap_nvcc(self, flags="", then=":"):
        # Each run would otherwise spend most of its time on CUDA's headers.
        bare = "-D__CUDA_RUNTIME_H__ -include crt/host_defines.h -include vector_types.h"
        self.script("bin/nvcc", f'echo >>"{self.folder}/calls"\n"{self.nvcc}" "$@" {bare} {flags} && {then}')

    def calls(self):
        return len((self.folder / "calls").read_text())

    def value(self, *options, case="c.lua", dump="out.h5", **env):
        self.fpcompare("run", case, "--device", "emulated", "--reference", "none", "--no-cpu", "-o", dump, *options,
                       env=self.env | env, status=0)
        with h5py.File(self.folder / dump) as file:
            return file["device/x"][0]

    def cached_value(self, *options, **env):
        """The value of a run that must not call nvcc."""
        before = self.calls()
        value = self.value(*options, **env)
        assert self.calls() == before
        return value

    def kept_value(self, *options, **env):
        """The value of a run that must leave its build in the cache."""
        value = self.value(*options, **env)
        assert self.cached_value(*options, **env) == value
        return value


@pytest.fixture
def project(fpcompare, nvcc):
    return Project(fpcompare, nvcc)


def rewrite_unseen(path, text):
    """Changes a file and keeps its size and time, as `cp -p` or `rsync` may."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_a_copy_in_another_folder_is_a_hit_until_a_header_changes(project):
    project.write({"src/k.cu": '#include "a.h"\n' + KERNEL, "src/a.h": '#define NAME "../b.h"\n#include NAME\n',
                   "b.h": "#define VALUE 1\n"})
    assert project.kept_value() == 1
    shutil.copytree(project.folder / "src", project.folder / "a/copy" / "src")
    project.write({"a/copy/c.lua": CASE, "a/copy/b.h": "#define VALUE 1\n"})
    assert project.cached_value(case="a/copy/c.lua") == 1
    rewrite_unseen(project.folder / "a/copy" / "b.h", "#define VALUE 2\n")
    assert project.value(case="a/copy/c.lua") == 2
    assert project.cached_value() == 1


def test_a_header_that_newly_shadows_another_is_seen(project):
    project.write({"src/k.cu": '#include "lib/v.h"\n' + KERNEL, "last/lib/v.h": "#define VALUE 1\n", "first/x": ""})
    options = ["-I", "first", "-I", "last"]
    flags = {"NVCC_PREPEND_FLAGS": f"-I{project.folder}/later"}
    assert project.kept_value(*options, **flags) == 1
    for value, folder in enumerate(["first", "later", "src"], 2):
        project.write({f"{folder}/lib/v.h": f"#define VALUE {value}\n"})
        assert project.kept_value(*options, **flags) == value
    (project.folder / "src/lib/v.h").unlink()
    assert project.value(*options, **flags) == 3


def test_a_header_that_shadows_the_systems_or_was_only_asked_for_is_seen(project):
    project.write({"inc/x": "", "src/k.cu": """
        #include <float.h>
        #if __has_include("extra/more.h")
        #define VALUE 0
        #else
        #define VALUE FLT_DIG
        #endif\n""" + KERNEL})
    assert project.kept_value("-I", "inc") == 6
    project.write({"inc/float.h": "#define FLT_DIG 7\n"})
    assert project.kept_value("-I", "inc") == 7
    project.write({"inc/extra/more.h": ""})
    assert project.value("-I", "inc") == 0


def test_macros_flags_and_the_environment_are_part_of_the_key(project):
    project.write({"src/k.cu": "#include <v.h>\n" + KERNEL, "a/v.h": "#define VALUE (10 + STEP)\n",
                   "b/v.h": "#define VALUE (20 + STEP + __CUDA_ARCH__)\n", "options": "-DSTEP=3\n"})
    a, b = project.folder / "a", project.folder / "b"
    assert project.kept_value("-DSTEP=1", CPATH=a) == 11
    assert project.value("-DSTEP=2", CPATH=a) == 12
    assert project.value("-DSTEP=1", CPATH=b) == 921
    assert project.value("-DSTEP=1", "--arch", "sm_80", CPATH=b) == 821
    rewrite_unseen(a / "v.h", "#define VALUE (30 + STEP)\n")
    assert project.value("-DSTEP=1", CPATH=a) == 31
    from_file = {"CPATH": a, "NVCC_APPEND_FLAGS": f"--options-file {project.folder}/options"}
    assert project.kept_value(**from_file) == 33
    project.write({"options": "-DSTEP=4\n"})
    assert project.value(**from_file) == 34


def test_another_compiler_is_another_build(project):
    project.write({"src/k.cu": "#ifndef HOST\n#define HOST 0\n#endif\n#define VALUE (HOST + TOOLKIT)\n" + KERNEL})
    path = {"PATH": f"{project.folder}/host:{os.environ['PATH']}"}
    project.wrap_nvcc("-DTOOLKIT=${LEVEL:-1}")
    assert project.kept_value(**path) == 1
    assert project.value(LEVEL=2, **path) == 2
    project.wrap_nvcc("-DTOOLKIT=3")
    assert project.kept_value(**path) == 3
    for host in [10, 20]:
        project.script("host/gcc", f'exec {shutil.which("gcc")} -DHOST={host} "$@"')
        assert project.kept_value(**path) == 3 + host


def test_a_header_that_is_saved_during_the_build_is_not_taken_for_the_one_read(project):
    project.write({"src/k.cu": '#include "v.h"\n' + KERNEL, "src/v.h": "#define VALUE 1\n"})
    project.wrap_nvcc(then=f'echo "#define VALUE 2" >"{project.folder}/src/v.h"')
    assert [project.value(), project.value()] == [1, 2]


@pytest.mark.parametrize("text", ["#define VALUE __TIME__[7]\n",
                                  '#define NAME "v.h"\n#if !__has_include(NAME)\n#define VALUE 1\n#endif\n'])
def test_a_source_whose_inputs_cannot_be_known_is_not_kept(project, text):
    project.write({"src/k.cu": text + KERNEL})
    project.value()
    assert not project.cache.exists()


def test_runs_at_once_damage_and_limits_do_no_harm(project):
    project.write({"src/k.cu": KERNEL})
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda i: project.value(f"-DVALUE={i % 2}", dump=f"{i}.h5"), range(4))) == [0, 1, 0, 1]
    assert project.cached_value("-DVALUE=1") == 1
    for entry in project.cache.iterdir():
        entry.write_bytes(entry.read_bytes().replace(b", 1;", b", 7;"))
    assert project.kept_value("-DVALUE=1") == 1

    def size():
        return sum(entry.stat().st_size for entry in project.cache.iterdir())

    limit = size()
    project.write({"cache/fpcompare/notes": ""})
    assert project.kept_value("-DVALUE=5", FPCOMPARE_CACHE_MB=limit * 1.1e-6) == 5
    assert size() <= limit * 1.1 and (project.cache / "notes").exists()
    assert project.cached_value("-DVALUE=1") == 1
    before = project.calls()
    assert project.value("-DVALUE=5", FPCOMPARE_CACHE_MB=0) == 5 and project.calls() == before + 1
    assert project.value("-DVALUE=5", XDG_CACHE_HOME=Path(os.devnull)) == 5


def test_binding_openmps_threads_does_not_pin_the_compiler(project):
    project.write({"src/k.cu": KERNEL})
    project.wrap_nvcc("-DVALUE=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)")
    assert project.value(OMP_PROC_BIND="true") == len(os.sched_getaffinity(0))
