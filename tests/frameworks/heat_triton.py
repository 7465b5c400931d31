"""Heat in a rod, with Triton on PyTorch's tensors. The argument `race` plants a fault."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def diffuse(following, u, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = (i > 0) & (i < n - 1)
    middle = tl.load(u + i)
    sides = tl.load(u + i - 1, mask=inside, other=0.0) + tl.load(u + i + 1, mask=inside, other=0.0)
    tl.store(following + i, tl.where(inside, middle + 0.23 * (sides - 2 * middle), middle))  # RACE


u = 1 / (1 + torch.arange(2048, device="cuda") % 37)
following = u if "race" in sys.argv else torch.zeros_like(u)
for _ in range(4):
    diffuse[(16,)](following, u, u.numel(), BLOCK=128)
    u, following = following, u
print(u.cpu()[1].item())
