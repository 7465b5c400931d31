sources += files('cost.c', 'excerpt.c', 'recompute.c', 'selection.c', 'spot_checks.c')
