sources += files('array.c', 'gap.c', 'measure.c', 'number.c', 'stats.c', 'tally.c', 'tolerance.c')
