"""Sums floats into bins with PyTorch, in an order that changes from run to run."""

import torch

torch.manual_seed(1)
values = torch.randn(64, 64, device="cuda")
values = torch.tanh(values @ values / 8).flatten()
bins = torch.arange(values.numel(), device="cuda") % 16
sums = torch.zeros(16, device="cuda").index_add_(0, bins, values)  # ATOMIC
print((sums * sums).sum().item())
