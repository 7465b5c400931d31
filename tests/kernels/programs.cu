// Small programs for `run`, `explain` and `record`. The first argument chooses one.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

const int N = 96;

__global__ void scale(double *y, const double *x, double a, double b)
{
    y[threadIdx.x] = a * x[threadIdx.x] + b;
}

__global__ void logistic(double *x)
{
    x[threadIdx.x] = 3.9 * x[threadIdx.x] * (1 - x[threadIdx.x]) + 1e-3 * x[threadIdx.x];
}

__global__ void cancel(double *out, const double *x)
{
    out[threadIdx.x] = (x[threadIdx.x] + 1e12) - 1e12; // loses
}

__global__ void dot(double *result, const double *x, const double *y)
{
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += x[i] * y[i];
    *result = sum;
}

__global__ void laplacian(double *y, const double *x)
{
    int i = threadIdx.x;
    y[i] = 2.01 * x[i] - (i > 0 ? x[i - 1] : 0) - (i < N - 1 ? x[i + 1] : 0);
}

__global__ void combine(double *z, const double *x, double a, const double *y)
{
    z[threadIdx.x] = x[threadIdx.x] + a * y[threadIdx.x];
}

__global__ void advance(double *x, double time, int step)
{
    x[threadIdx.x] = 3.9 * x[threadIdx.x] * (1 - x[threadIdx.x]) + 1e-9 * time * step;
}

__global__ void count(int *numbers)
{
    numbers[threadIdx.x] = threadIdx.x;
}

__global__ void wave(double *x)
{
    x[threadIdx.x] = pow(x[threadIdx.x], 7.3) + floor(x[threadIdx.x]) + fmod(x[threadIdx.x], 1e-12);
}

struct Particle {
    float mass;
    int id;
    double speed[2];
};

__global__ void kick(Particle *particles)
{
    Particle &p = particles[threadIdx.x];
    p = {threadIdx.x / 7.0f, int(threadIdx.x), {threadIdx.x / 3.0, threadIdx.x / 9.0}};
}

__global__ void share_pool(float *heights, double *depths)
{
    heights[threadIdx.x] = threadIdx.x / 3.0f;
    depths[threadIdx.x] = threadIdx.x / 3.0;
}

__global__ void untyped(void *bytes)
{
    double value = threadIdx.x / 3.0;
    memcpy((char *)bytes + 8 * threadIdx.x, &value, 8);
}

double host[N];

void upload(double *to)
{
    for (int i = 0; i < N; i++)
        host[i] = (i + 1) / (N + 2.0);
    cudaMemcpy(to, host, sizeof host, cudaMemcpyHostToDevice);
}

void download(const double *from)
{
    cudaMemcpy(host, from, sizeof host, cudaMemcpyDeviceToHost);
}

double read_dot(double *sum, const double *x, const double *y)
{
    dot<<<1, 1>>>(sum, x, y);
    double value;
    cudaMemcpy(&value, sum, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

void solve(double *x, double *r, double *sum)
{
    double *p, *q;
    cudaMalloc(&p, sizeof host);
    cudaMalloc(&q, sizeof host);
    cudaMemset(x, 0, sizeof host);
    upload(r);
    upload(p);
    for (double residual = read_dot(sum, r, r); residual > 1e-20;) {
        laplacian<<<1, N>>>(q, p);
        double alpha = residual / read_dot(sum, p, q), before = residual;
        combine<<<1, N>>>(x, x, alpha, p);
        combine<<<1, N>>>(r, r, -alpha, q);
        residual = read_dot(sum, r, r);
        combine<<<1, N>>>(p, r, residual / before, p);
    }
    download(x);
}

void lay_out_memory()
{
    Particle *particles;
    char *pool;
    void *bytes;
    cudaMalloc(&particles, N * sizeof *particles);
    cudaMalloc(&pool, 12 * N);
    cudaMalloc(&bytes, 8 * N);
    kick<<<1, N>>>(particles);
    share_pool<<<1, N>>>((float *)pool, (double *)(pool + 4 * N));
    untyped<<<1, N>>>(bytes);
    std::vector<char> room(N * sizeof *particles);
    cudaMemcpy(room.data(), particles, room.size(), cudaMemcpyDeviceToHost);
    cudaMemcpy(room.data(), pool, 12 * N, cudaMemcpyDeviceToHost);
    cudaMemcpy(room.data(), bytes, 8 * N, cudaMemcpyDeviceToHost);
}

int main(int, char **argv)
{
    auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
    if (is("idle"))
        return 0;
    double *x, *y, *sum;
    cudaMalloc(&x, sizeof host);
    cudaMalloc(&y, sizeof host);
    cudaMalloc(&sum, sizeof *sum);
    upload(x);
    if (is("solver"))
        solve(x, y, sum);
    if (is("layout"))
        lay_out_memory();
    if (is("chaos") || is("echo") || is("output")) {
        double time = 0;
        for (int step = 0; step < 90; step++) {
            if (is("output"))
                advance<<<1, N>>>(x, time += 0.1, step);
            else
                logistic<<<1, N>>>(x);
            if (!is("chaos") && step % 10 == 9)
                download(x);
            if (is("echo") && step % 10 == 9)
                cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
        }
        download(x);
    }
    if (is("math")) {
        wave<<<1, N>>>(x);
        download(x);
    }
    if (is("reuse")) {
        scale<<<1, N>>>(y, x, 1.1, 0.3);
        download(y);
        scale<<<1, N>>>(y, x, 2, 0);
        download(y);
    }
    if (is("temporaries")) {
        for (int step = 0; step < 40; step++) {
            double *result;
            cudaMalloc(&result, sizeof(double));
            scale<<<1, 1>>>(result, x + step, 1.1, 0.3);
            cudaMemcpy(host, result, sizeof(double), cudaMemcpyDeviceToHost);
            cudaFree(result);
        }
    }
    if (is("late feedback")) {
        int *numbers, first;
        cudaMalloc(&numbers, N * sizeof(int));
        scale<<<1, N>>>(y, x, 1.1, 0.3);
        scale<<<1, N>>>(x, x, 1, read_dot(sum, y, y));
        count<<<1, N>>>(numbers);
        cudaMemcpy(&first, numbers, sizeof first, cudaMemcpyDeviceToHost);
        download(y);
    }
    if (is("cancel") || is("fails") || is("crashes")) {
        scale<<<1, N>>>(y, x, 1.1, 0.3);
        cancel<<<1, N>>>(x, y);
        download(x);
        printf("done: %g\n", host[0]);
        fflush(stdout);
    }
    if (is("crashes"))
        raise(SIGSEGV);
    return is("fails") ? 3 : 0;
}
