"""`diff` under mpirun."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest

MPIRUN = shutil.which("mpirun.openmpi")
pytestmark = pytest.mark.skipif(not MPIRUN, reason="no Open MPI")
# Open MPI keeps its memory to the end, and its loopback transport is all that one machine needs.
ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1, "LSAN_OPTIONS": "detect_leaks=0",
               "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_mpi_yield_when_idle": 1}


def mpirun(fpcompare, ranks, *command):
    return subprocess.run([MPIRUN, "--oversubscribe", "-n", str(ranks), *map(str, command)], cwd=fpcompare.folder, text=True,
                          env=fpcompare.environment(ENVIRONMENT), capture_output=True, timeout=120)


@pytest.fixture
def runs(tmp_path):
    """Two folders with a large file to be shared, and small ones to be handed out."""
    random = np.random.default_rng(2)
    field = random.uniform(1, 2, (300, 1000))
    for side in 0, 1:
        folder = tmp_path / "ab"[side]
        folder.mkdir()
        with h5py.File(folder / "large.h5", "w") as file:
            file.create_dataset("u", data=field + side * random.normal(0, 1e-9, field.shape), chunks=(30, 300))
        for step in range(20):
            np.savez(folder / f"step{step}.npz", **{f"v{step}": field[step, ::1 - 2 * side * (step > 9)]})
        (folder / "run.log").write_text(f"energy {1 + side}\nwall time {side}\n")


@pytest.mark.parametrize("arguments", [["a", "b", "-v", "--rtol", "v19=1e-3", "--rtol", "v18=1"], ["a", "b", "--json"],
                                       ["a/run.log", "b/run.log"]])
def test_ranks_print_the_report_of_one_process(fpcompare, runs, arguments):
    done = mpirun(fpcompare, 3, fpcompare.path, "diff", *arguments)
    assert (done.returncode, done.stdout) == (1, fpcompare("diff", *arguments, status=1).stdout)


def test_a_rank_that_fails_ends_the_job_with_its_cause(fpcompare, runs, tmp_path):
    # Each rank finds another file under one name, as on nodes with disks of their own.
    script = 'exec 9<"$1"; [ "$OMPI_COMM_WORLD_RANK" = 0 ] || exec 9<"$2"; exec "$0" diff a/large.h5 /dev/fd/9'
    (tmp_path / "cut.h5").write_bytes((tmp_path / "b/large.h5").read_bytes()[:9999])
    done = mpirun(fpcompare, 2, "sh", "-c", script, fpcompare.path, "b/large.h5", "cut.h5")
    assert done.returncode == 2 and "rank 1: /dev/fd/9: cut short" in done.stderr and not done.stdout


def test_ranks_with_files_of_their_own_work_alone(fpcompare, runs):
    script = 'exec "$0" diff a/step$OMPI_COMM_WORLD_RANK.npz b/step$OMPI_COMM_WORLD_RANK.npz'
    done = mpirun(fpcompare, 2, "sh", "-c", script, fpcompare.path)
    assert done.returncode == 0 and done.stdout.count("Equal") == 2
