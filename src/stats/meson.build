sources += files('array.c', 'elements.c', 'gap.c', 'measure.c', 'number.c', 'quantile.c',
  'stats.c', 'tally.c', 'tolerance.c')
