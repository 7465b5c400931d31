__constant__ double rate;

__device__ __forceinline__ double curvature(const double *u, int i)
{
    return u[i - 1] - 2 * u[i] + u[i + 1];
}

extern "C" __global__ void diffuse(double *next, const double *u, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1)
        next[i] = u[i] + rate * curvature(u, i); // STORE
}

extern "C" __global__ void shift(double *out, const double *u)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double neighbour = u[i + 1]; // OVERRUN
    out[i] = 2 * neighbour;
}
