// Jacobi sweeps within one cooperative launch.
#include "common.h"

__global__ void relax(float *a, float *b, int sweeps)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int i = grid.thread_rank(), n = grid.size();
    for (int sweep = 0; sweep < sweeps; sweep++) {
        b[i] = 0.3f * (a[(i + n - 101) % n] + a[i] + a[(i + 1) % n]);
        grid.sync();
        float *old = a;
        a = b;
        b = old;
    }
}

int main()
{
    float *a = upload(noise<float>(960, 13)), *b = upload(std::vector<float>(960));
    int sweeps = 12;
    void *arguments[] = {&a, &b, &sweeps};
    for (int launch = 0; launch < 2; launch++)
        CHECK(cudaLaunchCooperativeKernel((void *)relax, 10, 96, arguments));
    show_device("a", a, 960);
    SHOW(cudaLaunchCooperativeKernel((void *)relax, 100000, 96, arguments));
    return 0;
}
