"""A CPU program for each kernel of tests/kernels/mutants.cu, in several correct variants."""

import numpy as np

N, LONG = 256, 16384


class Programs:
    """The programs in one type. `order` is that of short sums; `fused` and `libm_ulps` vary the arithmetic. Long sums
    are plain loops, but for the order "pairwise". The order "nudged" is no correct variant: it moves each step of a
    short sum by 1 ULP, to show what rounding would do there even where it happens to be exact."""

    def __init__(self, x, y, real, order="forward", fused=False, libm_ulps=0):
        self.constant = lambda value: real(x.dtype.type(value))
        self.x, self.y, self.real = x.astype(real), y.astype(real), real
        self.order, self.fused, self.libm_ulps = order, fused, libm_ulps
        self.i = np.arange(N)
        self.decades = np.ldexp(real(1), -(self.i % 32) * 3)
        self.random = np.random.default_rng(1)

    def add(self, *terms):
        terms = {"backward": terms[::-1], "pairwise": terms[::2] + terms[1::2]}.get(self.order, terms)
        total = terms[0]
        for term in terms[1:]:
            total = np.nextafter(total + term, self.real(np.inf)) if self.order == "nudged" else total + term
        return total

    def total_of(self, terms):
        """Along the last axis."""
        if self.order == "pairwise":
            return np.ascontiguousarray(terms).sum(axis=-1)
        return np.cumsum(terms[..., ::-1] if self.order == "backward" else terms, axis=-1)[..., -1]

    def fma(self, a, b, c):
        return (np.longdouble(1) * a * b + c).astype(self.real) if self.fused else a * b + c

    def libm(self, function, *operands):
        exact = function(*(np.longdouble(1) * operand for operand in operands))
        error = self.random.uniform(-1, 1, exact.shape) * self.libm_ulps * np.spacing(exact.astype(self.real))
        return (exact + error).astype(self.real)

    def axpy(self):
        if self.fused:
            return self.fma(self.constant(0.3), self.x[:N], self.y[:N]) + self.y[N:2 * N]
        return self.add(self.constant(0.3) * self.x[:N], self.y[:N], self.y[N:2 * N])

    def horner(self):
        p = np.full(N, self.constant(0.1))
        for k in range(8):
            p = self.fma(p, self.y[:N], self.x[k])
        return p

    def laplacian(self):
        u = 1 + self.x / 1024
        return self.add(u[:N], -u[1:N + 1], u[2:N + 2], -u[1:N + 1]) * self.constant(1.7)

    def lennard_jones(self):
        r = np.where(self.i == 0, self.constant(0.1), 2 * self.x[:N])
        s = self.constant(1.1) / (r * r)
        s6 = s * s * s
        return s6 * (2 * s6 - 1) / r

    def planck(self):
        f = self.x[:N] * (self.i + 1).astype(self.real) / 8
        return f * f * f / (self.libm(np.exp, f * self.constant(0.9)) - 1)

    def chemistry(self):
        c = self.x[:N] * self.decades
        for _ in range(20):
            c = self.add(c, self.decades / 64, -(self.constant(0.3) * c))
        return c

    def decay(self):
        c, rate = self.x[:N], self.i.astype(self.real) / (2 * N)
        for k in range(60):
            c = self.fma(-rate, c, c) if k in (50, 55) else self.fma(-rate * c, self.constant(1.1), c)
        return c

    def logistic(self):
        v = self.x[:N] / 2
        rate = np.where(self.i == 0, self.constant(3.9), self.constant(1.1) + self.x[N:2 * N] / 8)
        for k in range(200):
            v = np.where((self.i == 0) | (k < 10), rate * v * (1 - v), v)
        return v

    def oscillator(self):
        q, p, dt = self.x[:N], self.y[:N], self.constant(0.05)
        for _ in range(100):
            p = self.fma(-dt, self.libm(np.sin, q) + p / 16, p)
            q = self.fma(dt, p, q)
        return q

    def heat(self):
        u = self.y[:N]
        for _ in range(20):
            u = self.fma(self.constant(0.2), self.add(np.roll(u, 1), -2 * u, np.roll(u, -1)), u)
        return u

    def matvec(self):
        rows = self.y.reshape(N, 64)
        if not self.fused:
            return self.total_of(rows * self.x[:64]) * self.constant(0.7)
        total = np.zeros(N, self.real)
        for k in range(64):
            total = self.fma(rows[:, k], self.x[k], total)
        return total * self.constant(0.7)

    def gravity(self):
        d = self.y[:48] - self.y[:N, None]
        r2 = self.add(d * d, self.constant(0.01), self.x[:48] / 64)
        return self.total_of(self.x[:48] * d / (r2 * np.sqrt(r2)))

    def total(self):
        return np.full(N, self.total_of(self.x) * self.constant(0.3))

    def dot(self):
        return np.full(N, self.total_of(self.x * self.y) * self.constant(0.3))

    def equal_terms(self):
        return np.full(N, self.total_of(np.full(LONG, self.constant(0.1))))

    def count(self):
        return np.full(N, self.total_of((1 + (self.x > 1)).astype(self.real)))

    def basel(self):
        k = np.arange(1, LONG + 1).astype(self.real)
        return np.full(N, self.total_of(self.constant(1.1) / (k * k)))

    def wave_sum(self):
        phase = np.arange(LONG).astype(self.real) * self.constant(6.283185307179586 / LONG)
        return np.full(N, self.total_of(self.libm(np.sin, phase) * self.constant(0.7)))

    def kahan(self):
        return np.full(N, self.total_of(self.x * self.constant(0.3)))

    def quadrature(self):
        at = (np.arange(LONG) + 0.5).astype(self.real) / LONG
        return np.full(N, self.total_of(4 / self.fma(at, at, 1)) * self.constant(0.3 / LONG))

    def histogram(self):
        bins = self.total_of(self.x[:LONG // 4].reshape(-1, 32).T * self.constant(0.3) * self.decades[:32, None])
        return bins[self.i % 32]

    def scan(self):
        terms = np.where((self.i == 100) | (self.i == 200), self.y[:N], self.y[:N] * self.constant(0.3))
        return self.total_of(np.tril(np.tile(terms, (N, 1))))

    def softmax(self):
        weights = self.libm(np.exp, self.fma(self.y[:N], self.constant(20.1), -self.x[:N]))
        return weights / self.total_of(weights)

    def threshold(self):
        x, y = self.x[:N], self.y[:N]
        back = self.fma(x * self.constant(0.1), 10, y) - y if self.fused else self.add(x * self.constant(0.1) * 10, y, -y)
        return np.where(back > x - (self.i % 2).astype(self.real), self.constant(0.3) + self.x[N:2 * N] * 4, -self.x[N:2 * N])

    def haversine(self):
        a, b = self.libm(np.sin, self.y[:N] / 2), self.libm(np.sin, self.y[N:2 * N] / 2)
        across = np.sqrt(self.fma(a, a, self.libm(np.cos, self.x[:N]) * b * b))
        return self.constant(1.3) * self.libm(np.arctan2, across, self.libm(np.log, 2 + self.x[:N]))
