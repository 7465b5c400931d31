"""Sums floats into bins with JAX, in an order that changes from run to run."""

import jax.numpy as jnp

values = jnp.tanh(jnp.arange(4096.0) / 999 - 2)
bins = jnp.arange(values.size) % 16
sums = jnp.zeros(16).at[bins].add(values)  # ATOMIC
print(float((sums * sums).sum()))
