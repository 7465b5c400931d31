// Kernels with planted bugs, for tests/cli/test_mutants.py, which has a CPU program for each. One argument chooses
// the kernel and another the bug, so that a single build serves them all.
enum { SIGN = 1, DROPPED_TERM, BOUND, LITERAL };
enum { N = 256, LONG = 16384 }; // the threads of the one block, and the length of x and y

template <class T> struct Kernels {
    T *out;
    const T *x, *y; // uniform in [0.5, 1.5) and in [-1, 1)
    int bug, i;

    __device__ T sign(T term) { return bug == SIGN ? -term : term; }
    __device__ T term(T term) { return bug == DROPPED_TERM ? T(0) : term; }
    __device__ int bound(int n) { return n - (bug == BOUND); }
    // A literal that was typed with about half the digits that T holds.
    __device__ T literal(double value)
    {
        if (bug != LITERAL)
            return T(value);
        return sizeof(T) == 8 ? T(float(value)) : T(value * (1 + 0x1p-12));
    }
    __device__ void put(T value)
    {
        if (i < bound(N))
            out[i] = value;
    }
    __device__ T *shared()
    {
        __shared__ T room[N];
        return room;
    }
    __device__ T tree(T mine)
    {
        T *part = shared();
        part[i] = mine;
        __syncthreads();
        for (int width = N / 2; width; width /= 2) {
            if (i < width)
                part[i] += part[i + width];
            __syncthreads();
        }
        return part[0];
    }
    __device__ T decades(int k) { return ldexp(T(1), -(k % 32) * 3); }

    __device__ void axpy() { put(literal(0.3) * x[i] + sign(y[i]) + term(y[i + N])); }

    __device__ void horner()
    {
        T p = literal(0.1);
        for (int k = 0; k < bound(8); k++)
            p = p * y[i] + (k == 3 ? sign(x[k]) : k == 5 ? term(x[k]) : x[k]);
        out[i] = p;
    }

    __device__ void laplacian()
    {
        auto u = [&](int k) { return 1 + x[k] / 1024; };
        put((u(i) - u(i + 1) + term(u(i + 2)) - sign(u(i + 1))) * literal(1.7));
    }

    __device__ void lennard_jones()
    {
        T r = i == 0 ? T(0.1) : 2 * x[i], s = literal(1.1) / (r * r), s6 = s * s * s;
        put(s6 * (term(2 * s6) - sign(1)) / r);
    }

    __device__ void planck()
    {
        T f = x[i] * (i + 1) / 8;
        put(f * f * f / (exp(f * literal(0.9)) - term(sign(1))));
    }

    // Only the rarest of its species, 2^-93 of the commonest, has the bugs.
    __device__ void chemistry()
    {
        bug = i % 32 == 31 ? bug : 0;
        T c = x[i] * decades(i);
        for (int k = 0; k < bound(20); k++)
            c = c + sign(decades(i) / 64) - term(literal(0.3) * c);
        out[i] = c;
    }

    // Only the elements that decay furthest have the bugs.
    __device__ void decay()
    {
        bug = i >= N - 8 ? bug : 0;
        T c = x[i], rate = T(i) / (2 * N);
        for (int k = 0; k < bound(60); k++)
            c = c - (k == 50 ? sign(rate * c) : k == 55 ? term(rate * c) : rate * c * literal(1.1));
        out[i] = c;
    }

    // One element is chaotic, and only the calm ones have the bugs.
    __device__ void logistic()
    {
        bug = i ? bug : 0;
        T v = x[i] / 2, rate = i ? literal(1.1) + x[i + N] / 8 : T(3.9);
        for (int k = 0; k < (i ? bound(10) : 200); k++)
            v = rate * v * (1 - term(sign(v)));
        out[i] = v;
    }

    __device__ void oscillator()
    {
        T q = x[i], p = y[i], dt = literal(0.05);
        for (int k = 0; k < bound(100); k++) {
            p = p - dt * (sin(q) + term(sign(p / 16)));
            q = q + dt * p;
        }
        out[i] = q;
    }

    __device__ void heat()
    {
        T *u = shared(), mine = y[i];
        for (int k = 0; k < bound(20); k++) {
            u[i] = mine;
            __syncthreads();
            mine = mine + literal(0.2) * (sign(u[(i + N - 1) % N]) - 2 * mine + term(u[(i + 1) % N]));
            __syncthreads();
        }
        out[i] = mine;
    }

    __device__ void matvec()
    {
        T sum = 0;
        for (int k = 0; k < bound(64); k++)
            sum += k == 7 ? sign(y[i * 64 + k] * x[k]) : k == 9 ? term(y[i * 64 + k] * x[k]) : y[i * 64 + k] * x[k];
        out[i] = sum * literal(0.7);
    }

    __device__ void gravity()
    {
        T force = 0;
        for (int k = 0; k < bound(48); k++) {
            T d = y[k] - sign(y[i]), r2 = d * d + literal(0.01) + term(x[k] / 64);
            force += x[k] * d / (r2 * sqrt(r2));
        }
        out[i] = force;
    }

    // Each of these long sums has its sign and its dropped term in one term of 16,384.
    __device__ T marked(int k, T value) { return k == 777 ? sign(value) : k == 888 ? term(value) : value; }

    __device__ void total()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N)
            sum += marked(k, x[k]);
        out[i] = tree(sum) * literal(0.3);
    }

    __device__ void dot()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N)
            sum += marked(k, x[k] * y[k]);
        out[i] = tree(sum) * literal(0.3);
    }

    __device__ void equal_terms()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N)
            sum += marked(k, literal(0.1));
        out[i] = tree(sum);
    }

    __device__ void count()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N)
            sum += marked(k, x[k] > 1 ? 2 : 1);
        out[i] = tree(sum);
    }

    __device__ void basel()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N)
            sum += marked(k + 775, literal(1.1) / (T(k + 1) * T(k + 1)));
        out[i] = tree(sum);
    }

    // A smooth field that adds up to almost nothing.
    __device__ void wave_sum()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N)
            sum += marked(k, sin(T(k) * T(6.283185307179586 / LONG)) * literal(0.7));
        out[i] = tree(sum);
    }

    __device__ void kahan()
    {
        T sum = 0, lost = 0;
        for (int k = i; k < bound(LONG); k += N) {
            T next_term = marked(k, x[k] * literal(0.3)) - lost, next = sum + next_term;
            lost = (next - sum) - next_term;
            sum = next;
        }
        out[i] = tree(sum);
    }

    // Each thread scales its part, where the CPU program scales the whole.
    __device__ void quadrature()
    {
        T sum = 0;
        for (int k = i; k < bound(LONG); k += N) {
            T at = (k + T(0.5)) / LONG;
            sum += marked(k, 4 / (1 + at * at));
        }
        out[i] = tree(sum * literal(0.3 / LONG));
    }

    // Bins of very unlike sizes, with the bugs in the smallest.
    __device__ void histogram()
    {
        bug = i % 32 == 31 ? bug : 0;
        T *bins = shared();
        bins[i] = 0;
        __syncthreads();
        for (int k = i; k < bound(LONG / 4); k += N)
            atomicAdd(&bins[i % 32], (k == 31 ? sign(x[k]) : k == 63 ? term(x[k]) : x[k]) * literal(0.3) * decades(i));
        __syncthreads();
        out[i] = bins[i % 32];
    }

    __device__ void scan()
    {
        T *part = shared(), mine = i == 100 ? sign(y[i]) : i == 200 ? term(y[i]) : y[i] * literal(0.3);
        for (int width = 1; width < N; width *= 2) {
            part[i] = mine;
            __syncthreads();
            mine += i >= width ? part[i - width] : 0;
            __syncthreads();
        }
        put(mine);
    }

    __device__ void softmax()
    {
        T weight = exp(sign(y[i]) * literal(20.1) - term(x[i]));
        put(weight / tree(weight));
    }

    // Every other element lies on the branch, but for rounding.
    __device__ void threshold()
    {
        T back = x[i] * T(0.1) * 10 + y[i] - y[i];
        put(back > x[i] - i % 2 ? sign(literal(0.3)) + term(x[i + N] * 4) : -x[i + N]);
    }

    __device__ void haversine()
    {
        T a = sin(y[i] / 2), b = sin(y[i + N] / 2);
        put(literal(1.3) * atan2(sqrt(a * a + term(cos(x[i]) * b * b)), log(2 + sign(x[i]))));
    }
};

#define KERNELS(X) \
    X(axpy) X(horner) X(laplacian) X(lennard_jones) X(planck) X(chemistry) X(decay) X(logistic) X(oscillator) X(heat) \
    X(matvec) X(gravity) X(total) X(dot) X(equal_terms) X(count) X(basel) X(wave_sum) X(kahan) X(quadrature) \
    X(histogram) X(scan) X(softmax) X(threshold) X(haversine)

template <class T> __global__ void mutant(T *out, const T *x, const T *y, int which, int bug)
{
    Kernels<T> kernels{out, x, y, bug, int(threadIdx.x)};
    int number = 0;
#define RUN_IF_CHOSEN(name) \
    if (which == number++) \
        kernels.name();
    KERNELS(RUN_IF_CHOSEN)
}
