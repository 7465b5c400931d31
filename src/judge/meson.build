sources += files('device.c', 'envelope.c', 'expected.c', 'fidelity.c', 'nonfinite.c', 'order.c',
  'random_rounding.c', 'reordering.c', 'suspects.c', 'tolerances.c', 'verdict.c')
