// One kernel of each kind that the benchmark times; the stencil is the built-in `lbm`.

// Cloud-in-cell deposit on a square grid.
__global__ void deposit(double *grid, const double *x, const double *y, const double *charge, int side, int n)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= n)
        return;
    int i = (int)x[p], j = (int)y[p];
    double right = x[p] - i, up = y[p] - j, low = charge[p] * (1 - up), high = charge[p] * up;
    atomicAdd(&grid[j * side + i], low * (1 - right));
    atomicAdd(&grid[j * side + i + 1], low * right);
    atomicAdd(&grid[(j + 1) * side + i], high * (1 - right));
    atomicAdd(&grid[(j + 1) * side + i + 1], high * right);
}

// The squared distance between x and a multiple of y: a grid-stride loop, then a tree in shared memory.
__global__ void distance(double *partial, const double *x, const double *y, double scale, int n)
{
    __shared__ double sums[256];
    double sum = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
        double gap = x[i] - scale * y[i];
        sum += gap * gap;
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    for (int half = 128; half > 0; half /= 2) {
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        partial[blockIdx.x] += sums[0];
}

// Softened gravity, all pairs. Positions and accelerations are stored as [axis][body].
__global__ void attract(double *a, const double *r, const double *mass, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    double x = r[i], y = r[n + i], z = r[2 * n + i], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        double dx = r[j] - x, dy = r[n + j] - y, dz = r[2 * n + j] - z;
        double squared = dx * dx + dy * dy + dz * dz + 0.01, pull = mass[j] / (squared * sqrt(squared));
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    a[i] = ax;
    a[n + i] = ay;
    a[2 * n + i] = az;
}

// C = A B in tiles of 16, which divides n.
__global__ void multiply(double *c, const double *a, const double *b, int n)
{
    __shared__ double left[16][16], right[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, column = blockIdx.x * 16 + tx;
    double sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[ty][tx] = a[row * n + start + tx];
        right[ty][tx] = b[(start + ty) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// A sparse matrix in compressed rows of unlike lengths, times a vector.
__global__ void apply_sparse(double *y, const int *starts, const int *columns, const double *values, const double *x, int n)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n)
        return;
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[row] = sum;
}

// A damped wave.
__global__ void wave(double *out, const double *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = exp(-x[i]) * sin(3 * x[i]) + log(1 + x[i]);
}
