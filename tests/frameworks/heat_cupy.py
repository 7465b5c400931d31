"""Heat in a rod, with CuPy. The argument `race` plants a fault."""

import sys

import cupy
import numpy

SOURCE = f"""#line {sys._getframe().f_lineno + 1} "{__file__}"
extern "C" __global__ void diffuse(double *next, const double *u, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    next[i] = i > 0 && i < n - 1 ? u[i] + 0.23 * (u[i - 1] - 2 * u[i] + u[i + 1]) : u[i];  // RACE
}}"""
diffuse = cupy.RawKernel(SOURCE, "diffuse", options=("-lineinfo",))
u = cupy.asarray(1 / (1 + numpy.arange(2048) % 37))
following = u if "race" in sys.argv else cupy.empty_like(u)
for _ in range(4):
    diffuse((16,), (128,), (following, u, numpy.int32(u.size)))
    u, following = following, u
print(u.get()[1], float((u * u).sum()))
