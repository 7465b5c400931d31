sources += files('device.c', 'expected.c', 'fidelity.c', 'nonfinite.c', 'order.c', 'outliers.c',
  'tolerances.c', 'verdict.c')
