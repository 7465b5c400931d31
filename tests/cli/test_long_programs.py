"""Programs that run for long: their recordings lie on disk, and outlast a run that fpcompare has to stop."""

import resource

import h5py
import numpy as np
import pytest
from conftest import SANITISED

SOURCE = r"""
#include <cstdlib>
#include <vector>
__global__ void add(unsigned *sum, const unsigned *data, unsigned at) { *sum += data[at % 1024] + at; }
int main(int, char **argv)
{
    int turns = atoi(argv[1]), uploads = atoi(argv[2]);
    std::vector<unsigned> host(1 << 20);
    unsigned *sum, *data;
    cudaMalloc(&sum, 4);
    cudaMalloc(&data, 4 << 20);
    cudaMemset(sum, 0, 4);
    cudaMemset(data, 0, 4 << 20);
    for (int turn = 0; turn < turns; turn++) {
        host[turn % 1024] = 7 * turn;
        if (turn < uploads)
            cudaMemcpy(data, host.data(), 4 << 20, cudaMemcpyHostToDevice);
        add<<<1, 1>>>(sum, data, turn);
    }
    cudaMemcpy(host.data(), sum, 4, cudaMemcpyDeviceToHost);
    cudaIpcMemHandle_t handle;
    return argv[3] ? cudaIpcGetMemHandle(&handle, sum) : 0;
}
"""
EMULATED = ["--device", "emulated", "--threads", "1"]


@pytest.fixture(scope="module")
def built(module_fpcompare):
    (module_fpcompare.folder / "p.cu").write_text(SOURCE)
    module_fpcompare("nvcc", "p.cu", "-o", "p", status=0)
    return module_fpcompare


def sum_in(dump):
    with h5py.File(dump) as file:
        return int(file["cpu/sum"][0])


def within(megabytes):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))}


def expected_sum(turns, uploads):
    turn = np.arange(turns)
    return int((turn + 7 * (turn % 1024) * (turn % 1024 < uploads)).sum() % 2**32)


@pytest.mark.skipif(SANITISED, reason="AddressSanitizer cannot start under a limit on memory")
@pytest.mark.parametrize("turns, uploads", [(80, 80), (200_000, 0)])
def test_a_long_run_is_recorded_and_replayed_in_little_memory(built, turns, uploads):
    """The limit counts the heap and the stacks, and not the pages of files."""
    built("record", *EMULATED, "-o", "r.h5", "--", "./p", 1, 0, status=0)  # nvcc needs more, so its work is cached first
    built("record", *EMULATED, "-o", "r.h5", "--", "./p", turns, uploads, status=0, **within(128))
    built("run", *EMULATED, "-o", "d.h5", "r.h5", status=0, **within(160))
    assert sum_in(built.folder / "d.h5") == expected_sum(turns, uploads)


def test_what_the_disk_has_no_room_for_stays_in_memory(built):
    small_files = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))
    built("run", *EMULATED, "-o", "d.h5", "--", "./p", 12, 12, status=0, preexec_fn=small_files)
    assert sum_in(built.folder / "d.h5") == expected_sum(12, 12)


@pytest.mark.parametrize("command, kept", [("record", "kept.h5"), ("run", "kept.h5.recording.h5")])
def test_a_run_that_fpcompare_stops_is_kept(built, command, kept):
    stopped = built(command, *EMULATED, "-o", "kept.h5", "--", "./p", 5, 5, "lack", status=2)
    assert "cudaIpcGetMemHandle" in stopped.stderr
    replayed = built("run", *EMULATED, "-o", "d.h5", kept, status=2)
    (built.folder / kept).unlink()
    assert "cudaIpcGetMemHandle" in replayed.stderr and sum_in(built.folder / "d.h5") == expected_sum(5, 5)
