sources += files('cost.c', 'excerpt.c', 'selection.c', 'spot_checks.c')
