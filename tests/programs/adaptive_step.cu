// A pendulum whose host halves and doubles the step, with math functions on the device.
#include "common.h"

__device__ double2 slope(double2 s, double t)
{
    return {s.y, -sin(s.x) - 0.1 * s.y + exp(-t) * cosf(3 * t)};
}

__global__ void try_step(const double2 *state, double2 *next, double t, double h, int *worst)
{
    double2 s = state[threadIdx.x], a = slope(s, t), b = slope({s.x + h * a.x, s.y + h * a.y}, t + h);
    next[threadIdx.x] = {s.x + h * (a.x + b.x) / 2, s.y + h * (a.y + b.y) / 2};
    atomicMax(worst, __float_as_int(h * hypot(b.x - a.x, b.y - a.y)));
}

int main()
{
    double2 *state = (double2 *)upload(noise<double>(40, 12)), *next = (double2 *)upload(std::vector<double>(40));
    float *worst = upload(std::vector<float>(1));
    int taken = 0, refused = 0;
    for (double t = 0, h = 1; t < 3;) {
        CHECK(cudaMemset(worst, 0, sizeof *worst));
        try_step<<<1, 20>>>(state, next, t, h, (int *)worst);
        bool is_good = download(worst, 1)[0] < 2e-3f;
        if (is_good)
            std::swap(state, next);
        t += is_good ? h : 0;
        h *= is_good ? 1.1 : 0.5;
        ++(is_good ? taken : refused);
    }
    printf("%d steps taken, %d refused\n", taken, refused);
    show_device("state", (double *)state, 40);
    return 0;
}
