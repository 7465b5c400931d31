"""What the stand-in tells `run` about the host: the names of arrays, and uses of memory that come too early."""

import json

import pytest

SOURCE = r"""
#include <cstdio>
#include <cstring>
#include <vector>

struct Particle { float x, y; int kind; };
struct Grid { int size; double *fields[2]; };
class Solver {
  public:
    float *on_heap;
    void start() { cudaMalloc((void **)&this->on_heap, 64); }
};
float *global;
float *make() { float *temporary; cudaMalloc(&temporary, 64); return temporary; }
void make_into(float **where) { cudaMalloc(where, 64); }

template <class T> __global__ void fill(T *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1.1f + threadIdx.x; }
__global__ void place(Particle *p) { p[threadIdx.x] = {1.5f, 2.5f, 3}; }
__global__ void even(float *x) { x[2 * threadIdx.x] = 1; }

template <class T> void use(T *x)
{
    T host[8];
    fill<<<1, 8>>>(x);
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
}

void names()
{
    Grid grid;
    Particle *particles, host[8];
    Solver *solver = new Solver;
    float *first = make(), *second = make(), *through;
    cudaMalloc(&grid.fields[1], 64);
    cudaMalloc(&global, 64);
    cudaMalloc(&particles, sizeof host);
    make_into(&through);
    solver->start();
    for (float *x : {first, second, through, global, solver->on_heap})
        use(x);
    use(grid.fields[1]);
    place<<<1, 8>>>(particles);
    cudaMemcpy(host, particles, sizeof host, cudaMemcpyDeviceToHost);
}

int main(int, char **argv)
{
    auto is = [&](const char *mode) { return strcmp(argv[1], mode) == 0; };
    if (is("names"))
        return names(), 0;
    if (is("unnoticed") || is("asked"))
        even<<<0, 1>>>(global);
    if (is("asked"))
        cudaGetLastError();
    void *arguments[] = {&global};
    if (is("returned") && cudaLaunchKernel((void *)even, 0, 1, arguments) == cudaSuccess)
        return 1;
    const int n = 4096, bytes = n * sizeof(float);
    float *pinned, *device, *managed, sum = 0;
    cudaStream_t stream, other;
    cudaEvent_t event;
    cudaStreamCreate(&stream);
    cudaStreamCreate(&other);
    cudaEventCreate(&event);
    cudaMallocHost(&pinned, 2 * bytes);
    cudaMalloc(&device, bytes);
    cudaMallocManaged(&managed, bytes);
    memset(pinned, 0, 2 * bytes);
    cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, stream); // upload
    pinned[is("overwrite") ? 7 : n + 7] = 1;
    fill<<<n / 256, 256, 0, stream>>>(device);
    cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, stream); // download
    cudaEventRecord(event, stream);
    if (is("other-stream"))
        cudaStreamSynchronize(other);
    if (is("by-event"))
        cudaStreamWaitEvent(other, event), cudaStreamSynchronize(other);
    bool is_early = is("early") || is("other-stream") || is("by-event") || is("never");
    sum += pinned[is_early ? 2000 : n];
    if (is("never"))
        return sum < 0;
    cudaStreamSynchronize(stream);
    sum += pinned[2000];

    if (is("own-elements"))
        even<<<1, 256>>>(managed), sum += managed[1];
    fill<<<n / 256, 256>>>(managed); // managed
    if (is("managed"))
        sum += managed[100];
    cudaDeviceSynchronize();
    return sum + managed[100] < 0;
}
"""
RUN = ["run", "--device", "emulated", "--reference", "dd"]


@pytest.fixture(scope="module", params=["-O0", pytest.param("-O2", marks=pytest.mark.long)])
def built(module_fpcompare, request):
    (module_fpcompare.folder / "p.cu").write_text(SOURCE)
    module_fpcompare("nvcc", request.param, "p.cu", "-o", "p", status=0)
    return module_fpcompare


def report(built, mode, status):
    return json.loads(built(*RUN, "--json", "--", "./p", mode, status=status).stdout)["cases"][0]


def test_arrays_have_their_authors_names(built):
    assert {array["name"] for array in report(built, "names", 0)["arrays"]} == {
        "first", "second", "through", "global", "on_heap", "grid.fields[1]", "particles.x", "particles.y", "particles.kind"}


@pytest.mark.parametrize("mode, line", [("overwrite", "upload"), ("early", "download"), ("other-stream", "download"),
                                        ("never", "download"), ("managed", "managed")])
def test_a_host_that_does_not_wait(built, mode, line):
    (cause,) = [cause for cause in report(built, mode, 1)["causes"] if cause["cause"] == "stream-race"]
    assert any(SOURCE.split("\n")[place["line"] - 1].endswith("// " + line) for place in cause["source"])


@pytest.mark.parametrize("mode", ["sound", "by-event", "own-elements"])
def test_a_host_that_waits(built, mode):
    assert report(built, mode, 0)["verdict"] != "defect"


@pytest.mark.parametrize("mode, causes", [("unnoticed", ["failed-launch"]), ("asked", []), ("returned", [])])
def test_a_refused_launch_is_a_defect_unless_the_program_was_told(built, mode, causes):
    assert [cause["cause"] for cause in report(built, mode, len(causes))["causes"] if cause["defect"]] == causes
