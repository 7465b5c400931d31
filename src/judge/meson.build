sources += files('device.c', 'expected.c', 'fidelity.c', 'nonfinite.c', 'order.c', 'suspects.c',
  'tolerances.c', 'verdict.c')
