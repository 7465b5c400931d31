sources += files(
  'explain.c', 'device_runs.c', 'evidence.c', 'lines.c', 'summary.c',
  'atomic_order.c', 'block_sweep.c', 'block_size.c', 'contraction.c', 'flushing.c', 'math_library.c', 'tensor_cores.c',
  'conditioning.c', 'lost_digits.c', 'divergence.c', 'probe.c', 'ranking.c', 'leads.c', 'mutation.c')
