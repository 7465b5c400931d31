"""Heat in a rod, with Numba. The argument `race` plants a fault."""

import sys

import numpy

numpy.row_stack = numpy.vstack  # numba-cuda needs what NumPy 2.5 has dropped
from numba import cuda  # noqa: E402


@cuda.jit(lineinfo=True)
def diffuse(following, u):
    i = cuda.grid(1)
    if 0 < i < u.size - 1:
        following[i] = u[i] + 0.23 * (u[i - 1] - 2 * u[i] + u[i + 1])  # RACE


start = 1 / (1 + numpy.arange(2048) % 37)
u = cuda.to_device(start)
following = u if "race" in sys.argv else cuda.to_device(start)
for _ in range(4):
    diffuse[16, 128](following, u)
    u, following = following, u
print(u.copy_to_host()[1])
